"""Feature columns: the type each had in training, and its cells as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.dates import date_formats, parse_dates
from rarefind.data.values import (
    MISSING_WORDS,
    as_number_text,
    as_text,
    distinct,
    parse_numbers,
)
from rarefind.errors import InputError, listed

UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "date", "category"]
    # A category's levels, a date's format, or the words that stand for a missing number.
    words: list[str] = field(default_factory=list)

    def encode(self, cells: pd.Series) -> Array:
        """Numbers, days or level positions. NaN is missing."""
        if self.kind == "category":
            codes, values = distinct(cells)
            return np.array([*(self._level(as_text(value)) for value in values), np.nan])[codes]
        numbers, words = (
            parse_dates(cells, self.words) if self.kind == "date" else parse_numbers(cells)
        )
        if strays := [word for word in words if word not in self.words]:
            row = int(np.argmax(cells.map(as_text).to_numpy() == strays[0])) + 1
            hint = " (write it as 2024-01-31)" if self.kind == "date" else ""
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


def infer_column(name: str, cells: pd.Series, *, categorical: bool = False) -> Column:
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    if not (categorical or declared or pd.api.types.infer_dtype(cells) == "boolean"):
        if pd.api.types.is_datetime64_any_dtype(cells.dtype):
            return Column(name, "date")
        numbers, words = parse_numbers(cells)
        if not words or (len(words) <= 3 and len(pd.unique(numbers)) > 10):
            return Column(name, "number", sorted(words))
        if (formats := date_formats(cells)) is not None:
            return Column(name, "date", formats)
    levels = {as_text(value) for value in distinct(cells)[1]}
    return Column(name, "category", sorted(w for w in levels if w.lower() not in MISSING_WORDS))


def matched(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The named columns, found by name. A table without names is matched by position."""
    if list(frame.columns) == [str(i) for i in range(len(names))] and "0" not in names:
        return frame.set_axis(list(names), axis=1)
    folded = {column.casefold(): column for column in frame.columns}
    found = [name if name in frame.columns else folded.get(name.casefold()) for name in names]
    if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(
            f"The data lacks columns that the model was trained on: {listed(missing)}."
        )
    return frame[found].set_axis(list(names), axis=1)


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> Array:
    frame = matched(frame, [column.name for column in columns])
    values = np.empty((len(frame), len(columns)), order="F")
    for index, column in enumerate(columns):
        values[:, index] = column.encode(frame[column.name])
    return values


def encode_amounts(frame: pd.DataFrame, name: str, role: str) -> Array:
    """A column of weights or costs, which must be known and not negative in every row."""
    amounts = Column(name, "number").encode(matched(frame, [name])[name])
    if len(bad := np.flatnonzero(~(amounts >= 0))):
        raise InputError(
            f"The {role} column {name!r} needs a number of 0 or more in every row, "
            f"but row {frame.index[bad[0]] + 1} has {amounts[bad[0]]}."
        )
    return amounts
