"""The kinds of column: choose one for a training column, encode a table, rebuild a stored one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns.base import Column, Sample, are_strays
from rarefind.data.columns.category import CategoryColumn
from rarefind.data.columns.clock import DurationColumn, TimeColumn
from rarefind.data.columns.date import DateColumn
from rarefind.data.columns.number import NumberColumn
from rarefind.data.columns.text import TextColumn
from rarefind.data.numbers import could_be_number
from rarefind.errors import listed, plural
from rarefind.readers.conventions import Conventions
from rarefind.readers.raw_table import RawTable, as_raw

# A column is of the first kind that fits it. Anything fits a category.
KINDS: tuple[type[Column], ...] = (
    DateColumn,
    NumberColumn,
    TimeColumn,
    DurationColumn,
    TextColumn,
    CategoryColumn,
)


def infer_column(sample: Sample, kind: type[Column] | None = None) -> tuple[Column, Array]:
    """The column, of the given kind or else of the one that fits, and its cells encoded."""
    if not kind and isinstance(sample.cells.dtype, pd.CategoricalDtype):
        kind = CategoryColumn
    sample = replace(sample, is_declared=bool(kind))
    for candidate in [kind] if kind else KINDS:
        noted = len(sample.notes)
        if (column := candidate.fit(sample)) is None:
            continue
        # What the column's own cells have shown counts for more than the rest of their table.
        values, odd = column.read(sample.cells, _own_conventions(column, sample))
        if not odd or kind or are_strays(len(odd), len(pd.unique(values))):
            break
        del sample.notes[noted:]
    assert column is not None
    if odd and not isinstance(column, CategoryColumn):
        column = replace(column, missing_words=sorted(odd)[:100])
        sample.notes.append(
            f"In the {column.kind}s of {sample.name!r}, {listed(odd)} is read as missing "
            f"({plural(odd.total(), 'cell')}). Use --categorical if the column holds codes."
        )
    if isinstance(column, CategoryColumn) and not kind and not sample.notes:
        sample.notes.extend(_drowned_numbers(sample, column.levels))
    return column, values


def _own_conventions(column: Column, sample: Sample) -> Conventions:
    decimal = getattr(column, "decimal", None)
    return replace(sample.conventions, decimal=decimal, own_decimals={}, date_order=None)


def _drowned_numbers(sample: Sample, levels: list[str]) -> list[str]:
    if len(levels) <= 100 or np.mean([could_be_number(word) for word in levels[::10]]) <= 0.75:
        return []
    words = sample.count(lambda value: not could_be_number(str(value)))
    return [
        f"{sample.name!r} is mostly numbers, but has words in {plural(words, 'cell')} and is read "
        "as a category. Use --numeric to read the words as missing."
    ]


def encode(table: RawTable | pd.DataFrame, columns: Sequence[Column]) -> Array:
    """Rows by columns. NaN is missing, as is any cell that is not of its column's kind."""
    raw = as_raw(table)
    values = np.empty((len(raw.frame), len(columns)), order="F")
    for at, cells in enumerate(raw.select([column.name for column in columns])):
        values[:, at] = columns[at].encode(cells, raw.conventions)
    return values


def stored_column(kind: str, **parts: Any) -> Column:
    """The column with these fields, in any format."""
    if "words" in parts:
        return _column_of_format_3(kind, **parts)
    return next(each for each in KINDS if each.kind == kind)(**parts)


def _column_of_format_3(kind: str, name: str, words: list[str], **numeric: Any) -> Column:
    """Up to format 3, `words` held levels, or date formats and stray words. `12%` was 12."""
    if kind == "category":
        return CategoryColumn(name, words)
    if kind == "number":
        return NumberColumn(name, **numeric, whole_percent=100.0, missing_words=words)
    orders = [
        "dmy" if form.index("%d") < form.index("%m") else "mdy"
        for form in words
        if "%d" in form and "%m" in form and not form.startswith("%Y")
    ]
    strays = [word for word in words if "%" not in word]
    return DateColumn(name, next(iter(orders), None), 1969, 2068, missing_words=strays)
