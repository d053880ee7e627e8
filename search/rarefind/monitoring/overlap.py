"""Recognise a study's own rows among new ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.monitoring.rates import Rate

_FEWEST_TWINS = 0.001


@dataclass(frozen=True)
class Recognised:
    """For each new row, where the study has one like it."""

    trained_on: Array
    in_holdout: Array
    twins: Array  # One code for each set of identical new rows.
    twin_share: Rate  # Of training rows, those equal to another. As many fresh rows would be.

    def take(self, rows: Array) -> Recognised:
        return Recognised(
            self.trained_on[rows], self.in_holdout[rows], self.twins[rows], self.twin_share
        )

    @property
    def by_chance(self) -> bool:
        found = Rate(float(self.trained_on.mean()), len(self.trained_on))
        if self.twin_share.value < _FEWEST_TWINS:
            return not self.trained_on.any()
        return not found.exceeds(self.twin_share, odds_ratio=1.25, risk=0.001)


def row_keys(values: Array, *exact: Sequence[str] | Array) -> Array:
    """A hash of each encoded row, in single precision: a file may have lost the last digits.

    `exact` are more columns, such as texts, which count in full.
    """
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32) + np.float32(0)  # Adding turns -0 into 0.
    rounded[np.isnan(rounded)] = np.inf
    frame = pd.DataFrame(rounded, copy=False).assign(**{f"+{n}": c for n, c in enumerate(exact)})
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def recognise(new: Array, training: Array, holdout: Array) -> Recognised:
    """From the keys of each set of rows."""
    keys = pd.Series(new)
    trained_on = keys.isin(training).to_numpy()
    twins = pd.Series(training).duplicated(keep=False)
    return Recognised(
        trained_on,
        keys.isin(holdout).to_numpy() & ~trained_on,
        keys.factorize()[0],
        Rate(twins.mean(), len(twins)),
    )
