"""The compact form of a text column: a linear model's scores, and the most telling words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.features.fitted import Feature, Inputs
from rarefind.features.text.encoder import count_blocks
from rarefind.features.text.ngrams import word_spans
from rarefind.features.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CHARACTERS_EXPLAINED = 2000


@dataclass(frozen=True)
class Wording:
    """What one fold learnt of one column."""

    column: str
    kinds: list[str]  # Of n-gram, with words first.
    vocabularies: list[Vocabulary]  # One for each kind.
    classes: list[str]
    weights: Array  # N-grams by classes. Of two classes only the second has a score.
    biases: Array
    keywords: Array  # Places among the n-grams. A tree can combine these with other columns.

    def apply(self, blocks: Mapping[str, csr_array]) -> Array:
        ngrams = tf_idf(self.vocabularies, blocks)
        return np.hstack([self._scores(ngrams), has_keywords(ngrams, self.keywords)])

    def features(self) -> list[Feature]:
        scored = self.classes[-len(self.biases) :]
        names = [f"how much {self.column!r} reads like {label!r}" for label in scored]
        names += [f"a telling word in {self.column!r}"] * len(self.keywords)
        return [Feature(name, (self.column,)) for name in names]

    def word_effects(self, text: str, label: int) -> dict[str, float]:
        """For each word, how far the score of a class falls if the text loses that word."""
        text = text[:_CHARACTERS_EXPLAINED]
        spans: dict[str, list[tuple[int, int]]] = {}
        for start, end in word_spans(text):
            spans.setdefault(text[start:end].casefold(), []).append((start, end))
        texts = [text, *(_without(text, own) for own in spans.values())]
        blocks = count_blocks(self.column, self.kinds, texts)
        scores = self._scores(tf_idf(self.vocabularies, blocks))
        own = scores[:, label] if len(self.classes) > 2 else scores[:, 0] * (1 if label else -1)
        words = [text[start:end] for (start, end), *_ in spans.values()]
        return dict(zip(words, (own[0] - own[1:]).tolist(), strict=True))

    def _scores(self, ngrams: csr_array) -> Array:
        return ngrams @ self._full_weights + self.biases

    @cached_property
    def _full_weights(self) -> Array:
        """They are stored at half precision, which sparse products do not take."""
        return self.weights.astype(np.float32)


@dataclass(frozen=True)
class TextFeatures:
    wordings: list[Wording]

    def apply(self, inputs: Inputs) -> Array:
        return np.hstack([wording.apply(inputs.blocks) for wording in self.wordings])

    def features(self) -> list[Feature]:
        return [feature for wording in self.wordings for feature in wording.features()]

    def telling_words(self, column: str, text: str, label: int, most: int = 5) -> list[str]:
        """The words of a text that count most towards the class at this place, strongest first."""
        (wording,) = (each for each in self.wordings if each.column == column)
        effects = wording.word_effects(text, label)
        ranked = sorted(effects, key=lambda word: -effects[word])[:most]
        return [word for word in ranked if effects[word] > max(effects[ranked[0]] / 5, 0)]


def tf_idf(vocabularies: Sequence[Vocabulary], blocks: Mapping[str, csr_array]) -> csr_array:
    """The kinds of n-gram side by side, each with an equal share of a row's length."""
    from scipy.sparse import hstack

    parts = [vocabulary.tf_idf(blocks[vocabulary.block]) for vocabulary in vocabularies]
    if len(parts) == 1:
        return parts[0]
    joined = hstack(parts, format="csr")
    joined.data /= np.float32(len(parts) ** 0.5)
    return joined


def has_keywords(ngrams: csr_array, keywords: Array) -> Array:
    return (ngrams[:, keywords].toarray() > 0).astype(np.float32)


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return text
