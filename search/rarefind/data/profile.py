"""What a model's columns looked like in training, small enough to store with it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.class_sample import at_most_per_class
from rarefind.data.columns import CategoryColumn
from rarefind.data.table import Table

DECILES = np.linspace(0.1, 0.9, 9)

_CELLS_SAMPLED = 1_000_000
_FEWEST_SAMPLED, _MOST_SAMPLED = 300, 20_000
_LEAST_IMPORTANCE = 0.02  # As a share of that of all columns.


@dataclass(frozen=True)
class Profile:
    """Each array has a row for each column. A size is the absolute value of a number but 0."""

    missing: Array  # The share of cells.
    zeros: Array  # The share of its values, in the class that has most.
    lowest: Array
    highest: Array
    sizes: Array  # At the `DECILES`.
    class_sizes: Array  # The smallest and the largest of the classes' median sizes.
    novelty: Array  # The share of cells whose level is in no other: how often a new one is due.
    grows: Array  # It rose or fell with time or row order, so later rows will leave its range.
    is_leaned_on: Array


def profile_of(table: Table, importance: Mapping[str, float]) -> Profile:
    own, labels = table.values[: table.own_rows], table.labels[: table.own_rows]
    most = int(np.clip(_CELLS_SAMPLED // (own.shape[1] + 1), _FEWEST_SAMPLED, _MOST_SAMPLED))
    in_order = np.arange(len(own)) if table.times is None else np.argsort(table.times[: len(own)])
    sample = own[in_order[:: -(-len(own) // most)]]
    of_classes = at_most_per_class(in_order, labels, max(most // len(table.classes), 20))
    chosen, classes = pd.DataFrame(own[of_classes]), labels[of_classes]
    medians = chosen.abs().where(chosen != 0).groupby(classes).median()
    zeros = (chosen == 0).astype(float).where(chosen.notna()).groupby(classes).mean()
    early, late = (quantiles(half, DECILES) for half in np.array_split(sample, 2))
    rises = np.array([importance.get(column.name, 0.0) for column in table.columns]).clip(0)
    return Profile(
        missing=np.isnan(own).mean(axis=0),
        zeros=zeros.max().to_numpy(),
        lowest=np.fmin.reduce(own),
        highest=np.fmax.reduce(own),
        sizes=size_deciles(sample),
        class_sizes=np.column_stack([medians.min(), medians.max()]),
        novelty=np.array(
            [
                _novelty(values) if isinstance(column, CategoryColumn) else 0.0
                for column, values in zip(table.columns, own.T, strict=True)
            ]
        ),
        grows=(late[:, 1] > early[:, -2]) | (late[:, -2] < early[:, 1]),
        is_leaned_on=rises > _LEAST_IMPORTANCE * rises.sum(),
    )


def size_deciles(values: Array) -> Array:
    return quantiles(_sizes(values), DECILES)


def quantiles(values: Array, shares: Array) -> Array:
    """A row for each column, leaving out its gaps. NumPy's `nanquantile` is slow on many."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    return np.take_along_axis(ordered, np.outer(last, shares).round().astype(int), axis=1)


def _sizes(values: Array) -> Array:
    return np.where(values == 0, np.nan, np.abs(values))


def _novelty(levels: Array) -> float:
    """Good and Turing's estimate."""
    counts = np.bincount(levels[levels >= 0].astype(int))
    return float((counts == 1).sum() / max(int(counts.sum()), 1))
