"""Leave out the columns of a fold that tell the classes apart least."""

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import CategoryColumn
from rarefind.data.table import Table
from rarefind.features.screening import chances_of_noise

_MOST_RANKED_LEVELS = 3  # Centre and spread say all about three levels, in any order.


def screenable(table: Table) -> Array:
    return np.flatnonzero(
        [
            not isinstance(c, CategoryColumn) or len(c.levels) <= _MOST_RANKED_LEVELS
            for c in table.columns
        ]
    )


def column_chances(table: Table, rows: Array) -> Array:
    """For each `screenable` column, as judged on these rows."""
    return chances_of_noise(table.values, rows, table.labels)[screenable(table)]


def weakest(table: Table, chances: Array, kept: int) -> Array:
    return screenable(table)[np.argsort(chances, kind="stable")[kept:]]
