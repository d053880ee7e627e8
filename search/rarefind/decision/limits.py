"""Floors and caps on a decision rule, and how sure one can be that they hold."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.counts import Counts, share
from rarefind.decision.truth import Truth


@dataclass(frozen=True)
class Limit:
    """Every limit is a floor on a proportion; a cap is a floor on the rows left unflagged."""

    kind: Literal["precision", "recall", "fpr", "alerts"]
    label: int  # For a cap, the common class.
    level: float

    @property
    def is_cap(self) -> bool:
        return self.kind in ("fpr", "alerts")

    def stated(self, proportion: Array | float) -> Array | float:
        """A proportion in the user's terms, and back."""
        return 1 - proportion if self.is_cap else proportion

    def proportion(self, counts: Counts) -> tuple[Array, Array]:
        """The share of successes, and the weight of rows it is out of."""
        hits, predicted = counts.hits[..., self.label], counts.predicted[..., self.label]
        if self.kind == "alerts":
            return share(predicted, counts.rows), counts.rows
        out_of = predicted if self.kind == "precision" else counts.actual[..., self.label]
        return share(hits, out_of), out_of

    def assured(self, counts: Counts, risk: float, worth: float) -> Array:
        """A lower bound on the proportion that holds even though the cut was chosen by it."""
        observed, weight = self.proportion(counts)
        # Precision is not monotone in the cut, so noise gets many chances to pass it.
        return _wilson(observed, weight * worth, risk / (4 if self.kind == "precision" else 1.5))

    def at_most(self, counts: Counts, worth: float) -> float:
        """A 97.5% upper bound on the proportion, for a rule that was fixed beforehand."""
        observed, weight = self.proportion(counts)
        return float(1 - _wilson(1 - observed, weight * worth, 0.025))

    def shortfall(self, counts: Counts, risk: float, worth: float) -> Array:
        return np.maximum(self.stated(self.level) - self.assured(counts, risk, worth), 0)

    def worth(self, truth: Truth, decisions: Array) -> float:
        """Independent rows per unit of weight: below 1 where rows of a group err together."""
        if truth.weights is None and truth.groups is None:
            return 1.0
        called, belongs = decisions == self.label, truth.labels == self.label
        counted = {"precision": called, "alerts": np.ones_like(called)}.get(self.kind, belongs)
        weights = truth.weighted(counted.astype(float))
        successes = weights * (called if self.kind == "alerts" else called & belongs)
        if not (total := weights.sum()):
            return 1.0 if truth.weights is None else 1 / truth.weights.max()
        worth = total / (weights**2).sum()
        if truth.groups is not None:
            rate = successes.sum() / total
            by_group = np.bincount(truth.groups, weights)
            groups = np.count_nonzero(by_group)
            spread = (np.bincount(truth.groups, successes - rate * weights) ** 2).sum()
            if groups < 5 or not 0 < rate < 1:  # Too little to tell, so each group counts once.
                return total / (by_group**2).sum()
            worth = min(worth, rate * (1 - rate) * total / max(spread, 1e-12) * (1 - 3 / groups))
        return float(worth)


def _wilson(observed: Array, rows: Array, risk: float) -> Array:
    """Wilson's lower bound on a proportion, with continuity correction."""
    rows, z = np.maximum(rows, 1e-9), NormalDist().inv_cdf(1 - risk)
    low = np.clip(observed - 0.5 / rows, 0, 1)
    reach = z * np.sqrt(low * (1 - low) / rows + (z / (2 * rows)) ** 2)
    return np.where(low > 0, (low + z**2 / (2 * rows) - reach) / (1 + z**2 / rows), 0)
