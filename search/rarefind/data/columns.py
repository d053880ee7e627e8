"""Feature columns: the type each had in training, and its cells as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.dates import date_formats, parse_dates
from rarefind.data.numbers import decimal_mark, parse_numbers
from rarefind.data.values import (
    MISSING_WORDS,
    as_number_text,
    as_text,
    distinct,
)
from rarefind.errors import InputError, listed

UNSEEN = -1.0
_MOST_STRAY_WORDS = 20


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "date", "category"]
    # A category's levels, a date's format, or the words that stand for a missing number.
    words: list[str] = field(default_factory=list)
    decimal: str = "."
    unit: str = ""

    def encode(self, cells: pd.Series, decimal: str | None = None) -> Array:
        """Numbers, days or level positions. NaN is missing. `decimal` is the table's, if known."""
        if self.kind == "category":
            codes, values = distinct(cells)
            return np.array([*(self._level(as_text(value)) for value in values), np.nan])[codes]
        if self.kind == "date":
            numbers, words = parse_dates(cells, self.words)
        else:
            read = parse_numbers(cells, decimal or self.decimal, self.unit)
            numbers, words = read.values, read.words
        if strays := [word for word in words if word not in self.words]:
            row = int(np.argmax(cells.map(as_text).to_numpy() == strays[0])) + 1
            form = "2024-01-31" if self.kind == "date" else self.unit and f"5 {self.unit}"
            hint = form and f" (expected the likes of {form})"
            raise InputError(
                f"Column {self.name!r} holds {self.kind}s, but row {row} has {strays[0]!r}{hint}."
            )
        return np.where(np.isinf(numbers), np.nan, numbers)

    def _level(self, word: str) -> float:
        if word in self._levels:
            return self._levels[word]
        if word.lower() in MISSING_WORDS:
            return np.nan
        return self._respelt_levels.get(as_number_text(word), UNSEEN)

    @cached_property
    def _levels(self) -> dict[str, float]:
        return {word: float(index) for index, word in enumerate(self.words)}

    @cached_property
    def _respelt_levels(self) -> dict[str, float]:
        return {as_number_text(word): index for word, index in self._levels.items()}


def infer_column(
    name: str, cells: pd.Series, decimal: str | None, *, categorical: bool = False
) -> Column:
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    if not (categorical or declared or pd.api.types.infer_dtype(cells) == "boolean"):
        if pd.api.types.is_datetime64_any_dtype(cells.dtype):
            return Column(name, "date")
        read = parse_numbers(cells, decimal or ".")
        strays, numbers = len(read.words), len(pd.unique(read.values)) if read.words else 0
        if not strays or (numbers > 10 and strays <= min(max(3, numbers / 10), _MOST_STRAY_WORDS)):
            return Column(name, "number", sorted(read.words), read.decimal, read.unit)
        if (formats := date_formats(cells)) is not None:
            return Column(name, "date", formats)
    levels = {as_text(value) for value in distinct(cells)[1]}
    return Column(name, "category", sorted(w for w in levels if w.lower() not in MISSING_WORDS))


def matched(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The named columns. Case matters only where it tells two apart."""
    folded = {column.casefold(): column for column in frame.columns}
    found = [name if name in frame.columns else folded.get(name.casefold()) for name in names]
    if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"The data lacks columns that the model was trained on: {listed(missing)}."
        )
    return frame[found].set_axis(list(names), axis=1)


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> Array:
    decimal, frame = decimal_mark(frame), matched(frame, [column.name for column in columns])
    values = np.empty((len(frame), len(columns)), order="F")
    for index, column in enumerate(columns):
        values[:, index] = column.encode(frame[column.name], decimal)
    return values


def encode_amounts(frame: pd.DataFrame, name: str, role: str) -> Array:
    """A column of weights or costs, which must be known and not negative in every row."""
    amounts = parse_numbers(
        cells := matched(frame, [name])[name], decimal_mark(frame) or "."
    ).values
    if len(bad := np.flatnonzero(~((amounts >= 0) & np.isfinite(amounts)))):
        raise InputError(
            f"The {role} column {name!r} needs a number of 0 or more in every row, "
            f"but row {frame.index[bad[0]] + 1} has {as_text(cells.iloc[bad[0]])!r}."
        )
    return amounts
