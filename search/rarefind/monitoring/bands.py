"""Cut a column into the subgroups that a report names: its levels, or bands of its numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    DurationColumn,
    Sample,
    TextColumn,
    TimeColumn,
    infer_column,
)
from rarefind.errors import plural
from rarefind.readers.cells import find_name
from rarefind.readers.raw_table import RawTable

MISSING, OTHERS = "(missing)", "(others)"
_MOST_PLAIN_NUMBERS = 20
_BANDS = 5
_MOST_LEVELS = 60


@dataclass(frozen=True)
class Subgroups:
    names: list[str]
    codes: Array  # Each row's position in `names`.


def subgroups_in(
    raw: RawTable, by: Sequence[str], trained: Sequence[Column]
) -> dict[str, Subgroups]:
    """Of each column in `by`. One that is among the `trained` keeps its kind."""
    known, found = {column.name: column for column in trained}, {}
    for asked in by:
        name = find_name(list(raw.frame.columns), asked, "column in `by`:")
        cells, column = raw.cells(name), known.get(name)
        sample = Sample(name, cells, raw.conventions, is_kept=True)
        if not column:
            found[name] = subgroups_of(*infer_column(sample))
            continue
        values = column.encode(cells, raw.conventions)
        if isinstance(column, CategoryColumn):  # Found afresh, so that new levels have names.
            column, levels = infer_column(sample, CategoryColumn)
            values = np.where(np.isnan(values), np.nan, levels)
        found[name] = subgroups_of(column, values)
    return found


def subgroups_of(column: Column, values: Array) -> Subgroups:
    """`values` are the column's cells, encoded."""
    known = ~np.isnan(values)
    if isinstance(column, CategoryColumn):
        names, codes = _levels(column, values[known].astype(int))
    else:
        names, codes = _bands(column, values[known])
    every = np.full(len(values), len(names))
    every[known] = codes
    return Subgroups([*names, MISSING], every)


def _shown(column: Column, value: float, digits: int = 4) -> str:
    """A number as a person would write it, or a date or a time."""
    if isinstance(column, TextColumn):
        return plural(round(value), "character")
    if isinstance(column, DurationColumn):
        return str(pd.Timedelta(seconds=round(value, digits - 4))).removeprefix("0 days ")
    if isinstance(column, DateColumn | TimeColumn):
        moment = pd.Timestamp(round(value * 86400), unit="s")
        day, time = moment.isoformat().split("T")
        if isinstance(column, TimeColumn):
            return time if digits > 4 else time[:5]
        return f"{day} {time}" if digits > 4 else day
    if abs(value) < 1e15 and (abs(value) >= 10**digits or value == round(value)):
        return np.format_float_positional(value, digits - 4, trim="-")
    return f"{value:.{digits}g}"


def _levels(column: CategoryColumn, levels: Array) -> tuple[list[str], Array]:
    sizes = np.bincount(levels, minlength=len(column.levels))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LEVELS])
    codes = np.full(len(sizes), len(kept))
    codes[kept] = np.arange(len(kept))
    return [*(column.levels[level] for level in kept), OTHERS], codes[levels]


def _bands(column: Column, values: Array) -> tuple[list[str], Array]:
    """Few numbers stand for themselves. Many are cut into bands of about equal size."""
    distinct = np.unique(values)
    if len(distinct) <= _MOST_PLAIN_NUMBERS:
        return as_written(column, distinct), np.searchsorted(distinct, values)
    # A value that most rows share, such as 0, has a band to itself, and the rest are cut again.
    sizes = np.bincount(np.searchsorted(distinct, values))
    is_crowded = sizes > len(values) / 2
    rest = values[~np.isin(values, distinct[is_crowded])]
    bands = _BANDS - int(is_crowded.any())
    starts = np.quantile(rest, np.arange(1, bands) / bands, method="higher")
    starts = np.union1d(starts, distinct[is_crowded | np.append(False, is_crowded[:-1])])
    starts = np.union1d(starts, distinct[0])
    ends = [*distinct[np.searchsorted(distinct, starts[1:]) - 1], distinct[-1]]
    edges = np.union1d(starts, ends)
    text = dict(zip(edges, as_written(column, edges), strict=True))
    names = [
        text[start] if start == end else f"{text[start]} to {text[end]}"
        for start, end in zip(starts, ends, strict=True)
    ]
    return names, np.searchsorted(starts, values, side="right") - 1


def as_written(column: Column, values: Array) -> list[str]:
    """Sorted values, with the fewest digits at which no two read the same."""
    for digits in range(4, 18):
        texts = [_shown(column, value, digits) for value in values]
        if all(first != second for first, second in pairwise(texts)):
            break
    return texts
