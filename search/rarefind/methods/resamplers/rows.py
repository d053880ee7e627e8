"""Training rows on their way through resampling."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.arrays import Array, Memo, no_memo
from rarefind.methods.one_hot import one_hot

Grown = tuple[Array, Array, Array]  # New rows, with their origins and partners.


@dataclass(frozen=True)
class Rows:
    X: Array
    y: Array  # Class numbers from 0.
    origin: Array  # The input row that each was copied or grown from.
    partner: Array  # The other input row behind it, or -1 where it owes something to them all.
    synthetic: Array
    nominal: Sequence[int] = ()
    memo: Memo = no_memo

    @classmethod
    def given(cls, X: Array, y: Array, nominal: Sequence[int] = (), memo: Memo = no_memo) -> Rows:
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

    def take(self, index: Array) -> Rows:
        X, y, origin, partner, synthetic = (
            part[index] for part in (self.X, self.y, self.origin, self.partner, self.synthetic)
        )
        return Rows(X, y, origin, partner, synthetic, self.nominal)

    def with_grown(self, grown: Sequence[Grown]) -> Rows:
        """These rows as they were given, and the new ones."""
        parts = zip((self.X, self.origin, self.partner), *grown, strict=True)
        X, origin, partner = map(np.concatenate, parts)
        return Rows(
            X, self.y[origin], origin, partner, np.arange(len(X)) >= len(self.X), self.nominal
        )

    def neighbours(self, label: int, count: int, *, own_class: bool) -> Array:
        """For each row of a class, its nearest other rows: up to `count`, and itself if alone."""

        def search() -> Array:
            from sklearn.neighbors import NearestNeighbors

            asked = self.of(label)
            among = asked if own_class else np.arange(len(self.y))
            if len(among) == 1:
                return asked[:, None]
            index = NearestNeighbors(n_neighbors=min(count + 1, len(among)), algorithm="brute")
            found = among[index.fit(self.space[among]).kneighbors(self.space[asked])[1]]
            itself_last = np.argsort(found == asked[:, None], axis=1, kind="stable")
            return np.take_along_axis(found, itself_last, axis=1)[:, :-1]

        return self.memo(("neighbours", label, count, own_class), search)
