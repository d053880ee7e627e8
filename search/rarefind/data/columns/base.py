"""What every kind of column does: recognise its cells in training, and read them ever after."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.numbers import plain_numbers
from rarefind.readers.cells import as_text, distinct, is_missing
from rarefind.readers.conventions import Conventions

OPEN = Conventions()
_MOST_STRAY_WORDS = 20
_VALUES_TRIED = 200


class Reading(NamedTuple):
    values: Array  # NaN is missing.
    odd: Counter[str]  # The cells that the column has no meaning for.


@dataclass(frozen=True)
class Sample:
    """The cells of a training column, and the notes on what was made of them."""

    name: str
    cells: pd.Series
    conventions: Conventions
    is_declared: bool = False  # The user has named its kind.
    is_kept: bool = False  # The user wants it as it stands.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def numbers(self) -> Array | None:
        """The cells, if they are all bare numbers with a decimal point, or gaps."""
        return plain_numbers(self.cells, ".")

    @cached_property
    def counted(self) -> list[tuple[object, int]]:
        """Each distinct value, marks for a missing one included, with its number of cells."""
        positions, values = distinct(self.cells)
        return list(zip(values, np.bincount(positions + 1)[1:].tolist(), strict=True))

    @cached_property
    def values(self) -> list[object]:
        """The distinct values that are not missing."""
        return [value for value, _ in self.counted if not is_missing(value)]

    def count(self, fits: Callable[[object], object]) -> int:
        return sum(cells for value, cells in self.counted if fits(value))

    def mostly(self, fits: Callable[[object], object]) -> bool:
        """A look at the first values, which spares a column of another kind the full attempt."""
        misfits = sum(not fits(value) for value in self.values[:_VALUES_TRIED])
        return bool(self.values) and are_strays(misfits, len(self.values) - misfits + 1)


def are_strays(strays: int, values: int) -> bool:
    """Whether so few distinct words among so many values leave a column its kind."""
    return not strays or (values > 10 and strays <= min(max(3, values / 10), _MOST_STRAY_WORDS))


@dataclass(frozen=True)
class Column(ABC):
    """A kind is a subclass with `fit` and `parse`, listed in `KINDS`. Its fields are stored."""

    kind: ClassVar[str]  # Its name for users, and in a study's manifest.
    odd_value: ClassVar[float] = nan  # What a cell becomes that `parse` has no meaning for.

    name: str
    # Stray words that training read as missing, and which therefore surprise no one later.
    missing_words: list[str] = field(default_factory=list, kw_only=True)

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample) -> Self | None:
        """The column, if the cells are of this kind."""

    @abstractmethod
    def parse(self, value: object, written: Conventions) -> float | None:
        """The meaning of one cell, with no pandas. None if it has none of this kind."""

    def at_once(self, cells: pd.Series, written: Conventions) -> Array | None:
        """What `parse` would give for every cell, where there is a quicker way to it."""
        return None

    def read_value(self, value: object, written: Conventions = OPEN) -> float | None:
        """NaN for a missing cell, and None for an odd one."""
        parsed = None if is_missing(value, marks=False) else self.parse(value, written)
        if parsed is None and (is_missing(value) or as_text(value) in self.missing_words):
            return nan
        return parsed

    def read_one(self, value: object, written: Conventions) -> float | None:
        """`read_value` as `read` would apply it to a table of one row."""
        return self.read_value(value, written)

    def encode_value(self, value: object) -> float:
        parsed = self.read_value(value)
        return self.odd_value if parsed is None else parsed

    def read(self, cells: pd.Series, written: Conventions = OPEN) -> Reading:
        odd = Counter[str]()
        if (quick := self.at_once(cells, written)) is not None:
            return Reading(quick, odd)
        positions, values = distinct(cells)
        parsed = [self.read_value(value, written) for value in values]
        if None in parsed:
            counts = np.bincount(positions + 1)[1:]
            for at in [at for at, number in enumerate(parsed) if number is None]:
                odd[as_text(values[at])] += int(counts[at])
                parsed[at] = self.odd_value
        return Reading(np.array([*parsed, nan], float)[positions], odd)

    def encode(self, cells: pd.Series, written: Conventions = OPEN) -> Array:
        return self.read(cells, written).values
