"""Decide from a training column's cells whether it holds numbers, dates or categories."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import Column
from rarefind.data.conventions import Conventions
from rarefind.data.dates import could_be_date, date_formats, parse_dates
from rarefind.data.numbers import (
    Numbers,
    could_be_number,
    decimal_lean,
    parse_numbers,
    plain_numbers,
    require_clear_mark,
)
from rarefind.readers.cells import MISSING_WORDS, as_text, as_truth, distinct, is_boolean

_MOST_STRAY_WORDS = 20
_DOUBTED_MARKS = {";": ".,", "\t": ",", "|": ","}  # By the delimiter.


def infer_column(
    name: str, cells: pd.Series, table: Conventions, *, categorical: bool = False
) -> tuple[Column, Array]:
    """The column, and its cells encoded."""
    if pd.api.types.is_datetime64_any_dtype(cells.dtype) and not categorical:
        return Column(name, "date"), parse_dates(cells)[0]
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    is_open = not (categorical or declared or pd.api.types.infer_dtype(cells) == "boolean")
    decimal = table.decimal_in(name) or "."
    if is_open and (plain := plain_numbers(cells, decimal)) is not None:
        return _number_column(name, cells, Numbers(plain, [], decimal), table)
    texts = dict.fromkeys(map(as_text, distinct(cells)[1]))
    words = [word for word in texts if word.lower() not in MISSING_WORDS]
    if is_open and _mostly(words, could_be_number):
        read = parse_numbers(cells, decimal)
        if _are_strays(len(read.words), len(pd.unique(read.values))):
            return _number_column(name, cells, read, table)
    if is_open and _mostly(words, could_be_date):
        strays = [word for word in words if not could_be_date(word) and word != "NaT"]
        formats = date_formats(cells, table.date_order)
        if formats is not None and _are_strays(len(strays), len(words)) and "%" not in str(strays):
            return Column(name, "date", formats + sorted(strays)), parse_dates(cells, formats)[0]
    column = Column(name, "category", _levels(words))
    return column, column.encode(cells)


def read_numbers(cells: pd.Series, table: Conventions) -> Numbers:
    """A column that is known to hold numbers."""
    _require_known_mark(cells, table)
    return parse_numbers(cells, table.decimal_in(cells.name) or ".")


def looks_numeric(levels: list[str]) -> bool:
    """Whether a category is one only because of too many stray words among its numbers."""
    return len(levels) > 100 and sum(map(could_be_number, levels[::10])) > 0.75 * len(levels) / 10


def _mostly(words: list[str], fits: Callable[[str], object]) -> bool:
    """A look at the first words, which spares a column of text the full attempt."""
    misfits = sum(not fits(word) for word in words[:200])
    return _are_strays(misfits, len(words) - misfits + 1)


def _are_strays(strays: int, values: int) -> bool:
    return not strays or (values > 10 and strays <= min(max(3, values / 10), _MOST_STRAY_WORDS))


def _number_column(
    name: str, cells: pd.Series, read: Numbers, table: Conventions
) -> tuple[Column, Array]:
    _require_known_mark(cells, table)
    values = np.where(np.isinf(read.values), np.nan, read.values)
    gaps = np.isnan(values)
    column = Column(
        name,
        "number",
        sorted(read.words),
        read.decimal,
        read.unit,
        is_flag=bool(((values == 0) | (values == 1) | gaps).all()),
        was_empty=bool(gaps.all()),
    )
    return column, values


def _require_known_mark(cells: pd.Series, table: Conventions) -> None:
    if table.decimal or not (doubted := _DOUBTED_MARKS.get(table.delimiter or "")):
        return
    marked = cells[cells.str.contains("[.,]")]
    if len(marked) and not decimal_lean("\n".join(marked.str.strip())):
        require_clear_mark(marked, doubted)


def _levels(words: list[str]) -> list[str]:
    """Sorted. `Yes`, `yes` and `TRUE` are one level, which comes after that of `no`."""
    if not is_boolean(words):
        return sorted(words)
    spellings = {str(as_truth(word)): word for word in sorted(words)}
    return [spellings[truth] for truth in sorted(spellings)]
