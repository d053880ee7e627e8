"""Notice a table of events that is being treated as one of unrelated rows."""

import shlex

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import CategoryColumn, Column, DateColumn, NumberColumn
from rarefind.data.identifiers import is_named_as_an_id
from rarefind.data.table import Table
from rarefind.errors import listed

_FEWEST_IDS, _FEWEST_UNNAMED_IDS = 3, 50
_LEAST_REPEATS = 0.2  # The share of rows whose id has come before.
_MOST_SUGGESTED, _MOST_COLUMNS = 2, 300


def entity_hints(table: Table) -> list[str]:
    dates = [column.name for column in table.columns if isinstance(column, DateColumn)]
    if table.events is not None or table.groups is not None or not (table.time_column or dates):
        return []
    own = table.values[: table.own_rows, :_MOST_COLUMNS].T
    counts = {c.name: _ids(c, values) for c, values in zip(table.columns, own, strict=False)}
    ranked = sorted(
        filter(counts.get, counts), key=lambda n: (not is_named_as_an_id(n), -counts[n])
    )
    if not (names := ranked[:_MOST_SUGGESTED]):
        return []
    flags = [] if table.time_column else [f"--time-column {shlex.quote(dates[0])}"]
    flags += [f"--entity {shlex.quote(name)}" for name in names]
    return [
        f"Ids repeat over time in {listed(names)}. If the same ones will come again when you "
        f"predict, their history can be features: add {' '.join(flags)}, and --label-delay if "
        "earlier labels will be known."
    ]


def _ids(column: Column, values: Array) -> int:
    """How many ids the column has. 0 unless it holds ids, and they repeat."""
    values, is_named = values[~np.isnan(values)], is_named_as_an_id(column.name)
    is_whole = isinstance(column, NumberColumn) and not (values % 1).any()
    if not (isinstance(column, CategoryColumn) or (is_named and is_whole)):
        return 0
    count = len(pd.unique(values))
    fewest = _FEWEST_IDS if is_named else _FEWEST_UNNAMED_IDS
    return count if fewest <= count <= (1 - _LEAST_REPEATS) * len(values) else 0
