"""Metrics of ranking, from how one class and the rest are spread along a score."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.counts import share


def rank_cells(scores: Array, cuts: Array) -> Array:
    """Odd cells hold the scores equal to a cut, and even cells those between two cuts."""
    below = np.searchsorted(cuts, scores)
    return 2 * below + (np.concatenate([cuts, [np.inf]])[below] == scores)


def thinned(cuts: Array, most: int) -> Array:
    return cuts if len(cuts) <= most else cuts[np.linspace(0, len(cuts) - 1, most).astype(int)]


@dataclass(frozen=True)
class Ranks:
    """Row weight per cell, from the lowest scores to the highest."""

    own: Array
    others: Array

    def metric(self, name: str) -> Array:
        total = self.own.sum(axis=-1)
        if name == "roc_auc":
            beaten = np.cumsum(self.others, axis=-1) - self.others / 2
            return share((self.own * beaten).sum(axis=-1), total * self.others.sum(axis=-1))
        found, mistaken = self.at_or_above()
        return share((self.own * share(found, found + mistaken)).sum(axis=-1), total)

    def at_or_above(self) -> tuple[Array, Array]:
        own, others = (np.cumsum(part[..., ::-1], axis=-1) for part in (self.own, self.others))
        return own[..., ::-1], others[..., ::-1]
