"""More training rows from a feature source: real rows in another form, such as a turned image."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.configuration import Config
from rarefind.features.catalog import SOURCES
from rarefind.features.fitted import Inputs, Transform, widened
from rarefind.methods.resamplers.rows import Rows


@dataclass(frozen=True)
class Variants:
    X: Array
    numbers: Array  # Of the rows of the table that they vary.

    def added_to(self, rows: Rows, numbers: Array, labels: Array) -> Rows:
        """`numbers` and `labels` are of the rows before resampling. Only those may be varied."""
        origin = pd.Index(numbers).get_indexer(pd.Index(self.numbers))
        X, origin = self.X[origin >= 0], origin[origin >= 0]
        return Rows(
            np.vstack([rows.X, X]),
            np.append(rows.y, labels[origin]),
            np.append(rows.origin, origin),
            np.append(rows.partner, origin),
            np.append(rows.synthetic, np.ones(len(origin), bool)),
            rows.nominal,
        )


def variants_of(
    config: Config, inputs: Inputs, transforms: list[Transform], values: Array
) -> tuple[Array, Array] | None:
    """Rows like the fold's `values`, and the place of the one that each varies."""
    for name, options in config.used_features.items():
        if found := SOURCES[name].variants(inputs, options):
            places, varied = found
            before, after = (widened(each, transforms) for each in (inputs.take(places), varied))
            # What stays the same keeps its training value, which does not show the row's label.
            return np.where(before == after, values[places], after), places
    return None
