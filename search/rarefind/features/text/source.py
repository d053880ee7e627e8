"""Free text as a feature source: n-grams are counted once, and each fold makes them compact."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import USE, Options, key_of
from rarefind.config.parameter import Parameter
from rarefind.config.settings import Settings
from rarefind.config.space import Component
from rarefind.data.table import Table
from rarefind.features.source import FeatureSource, FoldRows, StudyContext, optional
from rarefind.features.text.encoder import TextEncoder, block_name
from rarefind.features.text.fitting import PARTS, fit_wording
from rarefind.features.text.ngrams import CHARACTERS, READ, WORDS, count_ngrams
from rarefind.features.text.vocabulary import Vocabulary
from rarefind.features.text.wording import TextFeatures, Wording

_CHARACTERS = ("none", "short", "all")
_CHOICES = {USE: (True, False), "characters": _CHARACTERS}
_SHORT = 150  # The mean length of a column's texts.
# A character makes two runs of characters, and about a third of a word or pair.
_NGRAMS_PER_CHARACTER = {WORDS: 0.35, CHARACTERS: 2.0}
_MOST_NGRAMS_AT_FIRST, _MOST_NGRAMS_TRIED = 4e6, 2e7
_SECONDS_PER_NGRAM, _SECONDS_PER_NGRAM_AND_FIT = 8e-8, 4e-8


class TextSource(FeatureSource):
    name = "text"
    title = "words in the text"
    stored = (TextEncoder, TextFeatures, Wording, Vocabulary)

    @classmethod
    def check(cls, given: Component) -> None:
        owner = "features.text"
        given.require_names(owner, {"C", "keywords", *_CHOICES}, _CHOICES)
        given.require_numbers(owner, "C", lambda c: c > 0, "a number above 0")
        given.require_numbers(
            owner, "keywords", lambda n: isinstance(n, int) and n >= 0, "a whole number from 0"
        )

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        if not table.texts:
            return None
        has_other_columns = len(table.columns) > len(table.texts) or table.image_column
        usual = {
            USE: [True, False] if has_other_columns else [True],
            "characters": _affordable_characters(table),
            "keywords": 30,
            "C": 0.25,
        }
        if is_grid and not given.parameters:  # Its texts are the table's, like any other column.
            return optional(Component({USE: Parameter((True,))}), usual, is_grid=True)
        return optional(given, usual, is_grid=is_grid)

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[TextFeatures, Array]:
        own = {"penalty_c": options["C"], "keywords": options["keywords"]}
        fitted = [
            fold.memo(key_of(column, kinds, own), partial(fit_wording, fold, column, kinds, **own))
            for column, kinds in _kinds(fold.table, options["characters"]).items()
        ]
        wordings, features = zip(*fitted, strict=True)
        return TextFeatures(list(wordings)), np.hstack(features)

    def __init__(self, searched: Component, context: StudyContext) -> None:
        super().__init__(searched, context)
        self._table = context.table
        self._counts = cache(lambda column, kind: count_ngrams(self._table.texts[column], kind))
        self._ngrams = cache(partial(_ngram_count, self._table))

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        return {
            block_name(column, kind): partial(self._counts, column, kind)
            for column, kinds in _kinds(self._table, options["characters"]).items()
            for kind in kinds
        }

    def width(self, options: Options) -> int:
        return len(self._table.texts) * (self._scores + options["keywords"])

    def seconds(self, options: Options, rows: float) -> float:
        ngrams = self._ngrams(options["characters"]) * rows / len(self._table.labels)
        fits = (PARTS - 1) * self._scores  # Each as large as one on all rows.
        return ngrams * (_SECONDS_PER_NGRAM + _SECONDS_PER_NGRAM_AND_FIT * fits)

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> TextEncoder:
        widest = max((options["characters"] for options in used), key=_CHARACTERS.index)
        return TextEncoder(_kinds(self._table, widest))

    @property
    def _scores(self) -> int:
        classes = len(self._table.classes)
        return classes if classes > 2 else 1


def _lengths(table: Table) -> dict[str, Array]:
    """Of each column's texts, with NaN where there is none."""
    columns = zip(table.columns, table.values.T, strict=True)
    return {column.name: values for column, values in columns if column.name in table.texts}


def _kinds(table: Table, characters: str) -> dict[str, list[str]]:
    """Each column's kinds of n-gram. A short text has too few words to go by those alone."""
    kinds = {}
    for column, lengths in _lengths(table).items():
        is_short = np.nansum(lengths) <= _SHORT * np.count_nonzero(lengths > 0)
        is_spelt = characters == "all" or (characters == "short" and is_short)
        kinds[column] = [WORDS, CHARACTERS] if is_spelt else [WORDS]
    return kinds


def _ngram_count(table: Table, characters: str) -> float:
    """About how many the whole table has."""
    lengths = _lengths(table)
    return sum(
        _NGRAMS_PER_CHARACTER[kind] * np.nansum(lengths[column].clip(max=READ[kind]))
        for column, kinds in _kinds(table, characters).items()
        for kind in kinds
    )


def _affordable_characters(table: Table) -> list[str]:
    """The choices that differ on this table and fit in memory, from the one to start with."""
    counts = {choice: _ngram_count(table, choice) for choice in _CHARACTERS}
    choices = ["short" if counts["none"] < counts["short"] <= _MOST_NGRAMS_AT_FIRST else "none"]
    for choice in ("short", "all"):
        if counts[choices[-1]] < counts[choice] <= _MOST_NGRAMS_TRIED:
            choices.append(choice)
    return choices
