"""Categories and codes. The stored meaning of a cell is its level's position."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns.base import Column, Sample
from rarefind.errors import listed, plural
from rarefind.readers.cells import (
    as_number_text,
    as_text,
    as_truth,
    distinct,
    folded,
    has_lost_digits,
    is_boolean,
    is_missing,
)
from rarefind.readers.conventions import Conventions
from rarefind.readers.printed import unprinted

UNSEEN = -1.0
_LATIN_CODE_PAGES = ("cp1250", "iso8859-2", "cp1254", "cp1257", "iso8859-15", "mac-roman", "cp850")


def code_of(value: object) -> str:
    """A cell as an exact code, whatever its type, case or spacing. A missing one is ""."""
    return "" if is_missing(value) else folded(as_text(value))


def codes(cells: pd.Series) -> Array:
    """`code_of` for every cell."""
    positions, values = distinct(cells)
    return np.array([*map(code_of, values), ""], dtype=object)[positions]


@dataclass(frozen=True)
class CategoryColumn(Column):
    kind = "category"
    odd_value = UNSEEN

    levels: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        words = _words(sample)
        if is_boolean(words):  # `Yes`, `yes` and `TRUE` are one level, after that of `no`.
            spellings = {str(as_truth(word)): word for word in sorted(words)}
            return cls(sample.name, [spellings[truth] for truth in sorted(spellings)])
        levels: dict[str, str] = {}
        for word in sorted(words, key=lambda word: (-words[word], word)):
            levels.setdefault(word if sample.is_kept else folded(word), word)
        if respelt := sorted(words.keys() - levels.values()):
            sample.notes.append(
                f"In {sample.name!r}, spellings that differ only in case or spaces are one level: "
                f"{respelt[0]!r} is read as {levels[folded(respelt[0])]!r}, and so on in "
                f"{plural(sum(words[word] for word in respelt), 'cell')}. "
                "Use --keep to hold them apart."
            )
        if rounded := [value for value in sample.values if has_lost_digits(value)]:
            sample.notes.append(
                f"{sample.name!r} is a category, but {sample.count(has_lost_digits):,} of its "
                f"codes came as floats that have lost their last digits, such as "
                f"{listed(rounded[:1])}. Give them as text, or leave them out with --drop."
            )
        return cls(sample.name, sorted(levels.values()))

    def parse(self, value: object, written: Conventions) -> float | None:
        if has_lost_digits(value):
            return self._by_float.get(as_text(value))
        word = as_text(value)
        if word in self._by_word:
            return self._by_word[word]
        if (key := folded(word)) in self._by_folded:
            return self._by_folded[key]
        if not word.isascii() and (respelt := self._with_other_accents(word)) is not None:
            return respelt
        if self._are_rounded and word.isdecimal() and has_lost_digits(float(word)):
            return self._by_float.get(as_text(float(word)))
        return self._by_respelling.get(self._respelt(word))

    def _with_other_accents(self, word: str) -> float | None:
        """The level, where either it or the word has passed for Windows-1252."""
        found = (self._by_word[each] for each in _garbled(word) if each in self._by_word)
        return self._by_garbling.get(word, next(found, None))

    def _respelt(self, word: str) -> str:
        """What is left of a level once some program has printed it, or taken it for a number."""
        word = as_text(unprinted(word))
        return (self._is_boolean and as_truth(word)) or as_number_text(word)

    @cached_property
    def _is_boolean(self) -> bool:
        return is_boolean(self.levels)

    @cached_property
    def _are_rounded(self) -> bool:
        """Whether long codes had passed through floats before training."""
        return all(word == self.levels[int(at)] for word, at in self._by_float.items())

    @cached_property
    def _by_word(self) -> dict[str, float]:
        return {word: float(at) for at, word in enumerate(self.levels)}

    @cached_property
    def _by_folded(self) -> dict[str, float]:
        return {folded(word): at for word, at in self._by_word.items()}

    @cached_property
    def _by_garbling(self) -> dict[str, float]:
        return {garbled: at for word, at in self._by_word.items() for garbled in _garbled(word)}

    @cached_property
    def _by_respelling(self) -> dict[str, float]:
        return self._where_unique(self.levels, self._respelt)

    @cached_property
    def _by_float(self) -> dict[str, float]:
        digits = [word for word in self.levels if word.removeprefix("-").isdecimal()]
        return self._where_unique(digits, lambda word: as_text(float(word)))

    def _where_unique(self, words: Iterable[str], key: Callable[[str], str]) -> dict[str, float]:
        keys = {word: key(word) for word in words}
        counts = Counter(keys.values())
        return {key: self._by_word[word] for word, key in keys.items() if counts[key] == 1}


def _garbled(word: str) -> list[str]:
    """How Windows-1252 shows a word of another Latin code page: `Poznań` as `Poznañ`."""
    pages = () if word.isascii() else _LATIN_CODE_PAGES
    shown = (word.encode(page, "replace").decode("cp1252", "replace") for page in pages)
    return [each for each in shown if each.count("?") == word.count("?")]


def _words(sample: Sample) -> Counter[str]:
    """The spellings that are levels, with their numbers of cells."""
    words, marks = Counter[str](), Counter[str]()
    for value, cells in sample.counted:
        is_gap = is_missing(value, marks=not sample.is_declared)
        (marks if is_gap else words)[as_text(value)] += cells
    # `none` beside `mild`, and `NA` beside `US`, are levels if gaps are written in another way.
    is_among_initials = all(len(word) == 2 and word.isupper() for word in words)
    meant = [
        word for word in marks if word.lower() == "none" or (word == "NA" and is_among_initials)
    ]
    if (len(meant) < len(marks) or sample.cells.hasnans) and not is_boolean(words):
        words.update({word: marks[word] for word in meant})
    return words
