"""What all resamplers share, and those that need no neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_X_y

from rarefind.arrays import Array, Memo, no_memo
from rarefind.methods.one_hot import one_hot
from rarefind.methods.ratios import oversampled, undersampled

T = TypeVar("T")
Grown = tuple[Array, Array, Array]  # New rows, with their origins and partners.


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Write a scikit-learn constructor from the annotated fields."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@dataclass(frozen=True)
class Rows:
    """Training rows on their way through resampling."""

    X: Array
    y: Array  # Class numbers from 0.
    origin: Array  # The input row that each was copied or grown from.
    partner: Array  # The other input row behind it, or -1 where it owes something to them all.
    synthetic: Array
    nominal: Sequence[int] = ()
    memo: Memo = no_memo

    @classmethod
    def given(cls, X: Array, y: Array, nominal: Sequence[int] = (), memo: Memo = no_memo) -> "Rows":
        return cls(
            X, y, np.arange(len(y)), np.arange(len(y)), np.zeros(len(y), bool), nominal, memo
        )

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.y)

    @cached_property
    def space(self) -> Array:
        """The rows as points. A differing category counts like one deviation of a number."""
        if not len(self.nominal):
            return self.X
        numbers = np.delete(self.X, list(self.nominal), axis=1)
        step = float(np.median(numbers.std(axis=0))) if numbers.size else 1.0
        blocks = [numbers]
        for codes in self.X.T[list(self.nominal)]:
            block = one_hot(codes, *np.unique(codes, return_counts=True))
            blocks.append(block * ((step or 1.0) / min(block.shape[1], 2) ** 0.5))
        return np.hstack(blocks, dtype=self.X.dtype)

    def of(self, label: int) -> Array:
        return np.flatnonzero(self.y == label)

    def take(self, index: Array) -> "Rows":
        X, y, origin, partner, synthetic = (
            part[index] for part in (self.X, self.y, self.origin, self.partner, self.synthetic)
        )
        return Rows(X, y, origin, partner, synthetic, self.nominal)

    def with_grown(self, grown: Sequence[Grown]) -> "Rows":
        """These rows as they were given, and the new ones."""
        parts = zip((self.X, self.origin, self.partner), *grown, strict=True)
        X, origin, partner = map(np.concatenate, parts)
        return Rows(
            X, self.y[origin], origin, partner, np.arange(len(X)) >= len(self.X), self.nominal
        )

    def neighbours(self, label: int, count: int, *, own_class: bool) -> Array:
        """For each row of a class, its nearest other rows: up to `count`, and itself if alone."""

        def search() -> Array:
            asked = self.of(label)
            among = asked if own_class else np.arange(len(self.y))
            if len(among) == 1:
                return asked[:, None]
            index = NearestNeighbors(n_neighbors=min(count + 1, len(among)), algorithm="brute")
            found = among[index.fit(self.space[among]).kneighbors(self.space[asked])[1]]
            itself_last = np.argsort(found == asked[:, None], axis=1, kind="stable")
            return np.take_along_axis(found, itself_last, axis=1)[:, :-1]

        return self.memo(("neighbours", label, count, own_class), search)


@estimator
class Resampler(BaseEstimator):
    """Works in an imbalanced-learn pipeline. `categorical_features` lists columns of codes.

    After `fit_resample`, `sample_indices_` gives the input row behind each output row.
    """

    categorical_features: Sequence[int] | None = None
    random_state: int | None = None

    def fit_resample(self, X: Any, y: Any) -> tuple[Array, Array]:
        X, y = check_X_y(X, y, dtype=[np.float64, np.float32])
        classes, codes = np.unique(y, return_inverse=True)
        nominal = [] if self.categorical_features is None else list(self.categorical_features)
        rows = self.resample(Rows.given(X, codes, nominal))
        self.sample_indices_ = rows.origin
        return rows.X, classes[rows.y]

    def resample(self, rows: Rows) -> Rows:
        raise NotImplementedError


@estimator
class RandomOverSampler(Resampler):
    """Repeat random rows of each rare class."""

    ratio: float = 1.0

    def resample(self, rows: Rows) -> Rows:
        rng = np.random.default_rng(self.random_state)
        wanted = oversampled(rows.counts, self.ratio) - rows.counts
        copies = [rng.choice(rows.of(label), count) for label, count in enumerate(wanted) if count]
        return rows.with_grown([(rows.X[seeds], seeds, seeds) for seeds in copies])


@estimator
class RandomUnderSampler(Resampler):
    """Keep a random part of each large class."""

    ratio: float = 1.0

    def resample(self, rows: Rows) -> Rows:
        rng = np.random.default_rng(self.random_state)
        sizes = undersampled(rows.counts, self.ratio)
        kept = [rng.permutation(rows.of(label))[:size] for label, size in enumerate(sizes)]
        return rows.take(np.sort(np.concatenate(kept)))
