"""Free text. Its length stands among the table's numbers, and its words make features."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import pandas as pd

from rarefind.data.columns.base import Column, Sample
from rarefind.data.identifiers import is_named_as_an_id
from rarefind.readers.cells import as_text, distinct, is_missing
from rarefind.readers.conventions import Conventions

_VALUES_TRIED = 500
_FEWEST_VALUES, _MOST_LEVELS = 10, 50
_LEAST_VARIETY = 0.1  # Distinct values per cell. Phrases that repeat more are a category.
_WORDS_IN_A_PHRASE, _WORDS_IN_A_SENTENCE, _WORDS_IN_A_HEADLINE = 2.5, 5, 7
# Scripts with no spaces, by how many characters make a word: kana and Chinese, then Thai, Lao,
# Tibetan, Burmese and Khmer.
_UNSPACED = {
    2: re.compile("[\u3040-\u30ff\u3400-\u9fff]"),
    6: re.compile("[\u0e00-\u109f\u1780-\u17ff]"),
}
_NAME_OF_TEXT = re.compile(
    r"(?i)title|subject|summary|headline|comment|descr|note|message|text|remark|review|query"
)
_LETTER = re.compile(r"[^\W\d_]")


def text_of(value: object) -> str:
    return "" if is_missing(value) else as_text(value)


def texts_of(cells: pd.Series) -> list[str]:
    """`text_of` for every cell."""
    positions, values = distinct(cells)
    texts = [*map(text_of, values), ""]
    return [texts[at] for at in positions.tolist()]


@dataclass(frozen=True)
class TextColumn(Column):
    kind = "text"

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        return cls(sample.name) if sample.is_declared or _is_free_text(sample) else None

    def parse(self, value: object, written: Conventions) -> float | None:
        return len(text_of(value).replace("\r\n", "\n")) or None  # A file may change line ends.


def _is_free_text(sample: Sample) -> bool:
    """Several words that vary from row to row, and are not a name or an address."""
    values = sample.values
    if len(values) < _FEWEST_VALUES:
        return False
    variety = len(values) / sample.count(lambda value: not is_missing(value))
    if len(values) <= _MOST_LEVELS and variety < 0.5:
        return False
    texts = [as_text(value)[:1000] for value in values[:: -(-len(values) // _VALUES_TRIED)]]
    words = [[word for word in text.split() if _LETTER.search(word)] for text in texts]
    length = fmean(max(len(own), _unspaced_words(t)) for own, t in zip(words, texts, strict=True))
    if variety >= _LEAST_VARIETY and length >= 1.5 and _NAME_OF_TEXT.search(sample.name):
        return True
    if length < _WORDS_IN_A_PHRASE:
        return False
    every_word = [word for own in words for word in own]
    if length < _WORDS_IN_A_HEADLINE and _share(every_word, str.istitle) > 0.7:
        return False
    if length >= _WORDS_IN_A_SENTENCE:
        return True
    are_codes = _share(every_word, lambda word: len(word) < 2 or re.search(r"\d", word)) > 0.3
    return variety >= _LEAST_VARIETY and not are_codes and not is_named_as_an_id(sample.name)


def _unspaced_words(text: str) -> float:
    return sum(len(script.findall(text)) / each for each, script in _UNSPACED.items())


def _share(words: list[str], fits: Callable[[str], object]) -> float:
    return sum(bool(fits(word)) for word in words) / max(len(words), 1)
