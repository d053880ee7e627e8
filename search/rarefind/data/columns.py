"""Feature columns: the type each had in training, and its cells as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.conventions import Conventions, conventions_of
from rarefind.data.dates import date_formats, formats_in_order, order_of, parse_dates
from rarefind.data.numbers import numbers_as, other_mark, require_clear_mark
from rarefind.errors import InputError, listed
from rarefind.readers.cells import (
    MISSING_WORDS,
    as_number_text,
    as_text,
    as_truth,
    distinct,
    folded,
    is_boolean,
)

UNSEEN = -1.0
_OPEN = Conventions()
_USUAL_DECIMAL = {",": ".", ";": ","}  # By the delimiter.


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "date", "category"]
    # A category's levels, or a date's formats and the words that stand for a missing value.
    words: list[str] = field(default_factory=list)
    decimal: str = "."
    unit: str = ""
    is_flag: bool = False  # Numbers that were all 0 or 1, which may come as `no` and `yes`.
    was_empty: bool = False  # Then nothing was learnt from it, and words in it do no harm.

    @property
    def formats(self) -> list[str]:
        return [word for word in self.words if "%" in word] if self.kind == "date" else []

    @property
    def missing_words(self) -> list[str]:
        return [] if self.kind == "category" else self.words[len(self.formats) :]

    def encode(self, cells: pd.Series, table: Conventions = _OPEN) -> Array:
        """Numbers, days or level positions. NaN is missing."""
        if self.kind == "category":
            codes, values = distinct(cells)
            return np.array([*(self._level(as_text(value)) for value in values), np.nan])[codes]
        numbers, words = (self._days if self.kind == "date" else self._numbers)(cells, table)
        strays = [word for word in words if word not in self.words]
        if strays and not self.was_empty:
            raise self._refusal(cells, strays[0])
        return np.where(np.isinf(numbers), np.nan, numbers)

    def _numbers(self, cells: pd.Series, table: Conventions) -> tuple[Array, list[str]]:
        decimal = table.decimal_in(cells.name)
        if not decimal and _USUAL_DECIMAL.get(table.delimiter or "") == other_mark(self.decimal):
            require_clear_mark(cells, other_mark(self.decimal))
        read = numbers_as(cells, decimal or self.decimal, self.unit)
        if self.is_flag and (truths := {w: t for w in read.words if (t := as_truth(w))}):
            spelt = cells.map(as_text, na_action="ignore").astype("str").replace(truths)
            read = numbers_as(spelt, read.decimal, self.unit)
        return read.values, read.words

    def _days(self, cells: pd.Series, table: Conventions) -> tuple[Array, list[str]]:
        """Another file may have another format. Its order is that of training unless it shows."""
        order = table.date_order or next(filter(None, map(order_of, self.formats)), None)
        formats = [form for form in self.formats if order_of(form) in (order, None)]
        days, words = parse_dates(cells, formats)
        if not set(words) - set(self.words):
            return days, words
        more = formats_in_order(words, order) if order else date_formats(cells, None)
        return parse_dates(cells, [*formats, *(more or ())])

    def _refusal(self, cells: pd.Series, word: str) -> InputError:
        at = int(np.argmax(cells.map(as_text).to_numpy() == word))
        row = (cells.index[at] if pd.api.types.is_integer_dtype(cells.index) else at) + 1
        hint = self.unit and f" (expected the likes of 5 {self.unit})"
        if self.kind == "date":
            hint = " (expected the likes of 2024-01-31; see also --date-order)"
        elif any(not numbers_as(pd.Series([word]), mark, self.unit).words for mark in ".,"):
            hint = " (with another decimal mark than the rows above; see --decimal)"
        return InputError(
            f"Column {self.name!r} holds {self.kind}s, but row {row} has {word!r}{hint}."
        )

    def _level(self, word: str) -> float:
        if word in self._levels:
            return self._levels[word]
        if word.lower() in MISSING_WORDS:
            return np.nan
        return self._respelt_levels.get(self._respelt(word), UNSEEN)

    def _respelt(self, word: str) -> str:
        return (self._is_boolean and as_truth(word)) or as_number_text(word)

    @cached_property
    def _is_boolean(self) -> bool:
        return is_boolean(self.words)

    @cached_property
    def _levels(self) -> dict[str, float]:
        return {word: float(index) for index, word in enumerate(self.words)}

    @cached_property
    def _respelt_levels(self) -> dict[str, float]:
        return {self._respelt(word): index for word, index in self._levels.items()}


def matching(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """Each name as the frame spells it. Case matters only where it tells two columns apart."""
    exact = set(frame.columns)
    loose = {folded(column): column for column in exact - set(names)}
    found = {name: name if name in exact else loose.get(folded(name), "") for name in names}
    if missing := [name for name in names if found[name] not in exact]:
        raise InputError(
            f"The data lacks columns that the model was trained on: {listed(missing)}."
        )
    return found


def matched(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return frame[list(matching(frame, names).values())].set_axis(list(names), axis=1)


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> Array:
    table, spelt = conventions_of(frame), matching(frame, [column.name for column in columns])
    values = np.empty((len(frame), len(columns)), order="F")
    for index, column in enumerate(columns):
        values[:, index] = column.encode(frame[spelt[column.name]], table)
    return values


def encode_amounts(
    frame: pd.DataFrame, name: str, role: str, columns: Sequence[Column] = ()
) -> Array:
    """A column of weights or costs, which must be known and not negative in every row.

    If it is among `columns`, it keeps the decimal mark that it had in training.
    """
    cells = frame[matching(frame, [name])[name]]
    trained = next((column.decimal for column in columns if column.name == name), ".")
    amounts = numbers_as(
        cells, conventions_of(frame).decimal_in(cells.name) or trained, None
    ).values
    if len(bad := np.flatnonzero(~((amounts >= 0) & np.isfinite(amounts)))):
        raise InputError(
            f"The {role} column {name!r} needs a number of 0 or more in every row, "
            f"but row {frame.index[bad[0]] + 1} has {as_text(cells.iloc[bad[0]])!r}."
        )
    return amounts
