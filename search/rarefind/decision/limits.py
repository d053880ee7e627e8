"""Floors and caps on a decision rule, and how sure one can be that they hold."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.counts import Counts, share
from rarefind.decision.truth import Truth

# A rule that finds fewer rows than this, or a smaller share of them, meets no precision floor.
FEWEST_HITS, LEAST_RECALL = 10, 0.01
_PERIODS = 5
_PERIODS_AHEAD = 7  # From the middle of the folds to the end of the period after the holdout.


@dataclass(frozen=True)
class Allowance:
    """What a limit must allow for, beyond the noise of independent rows."""

    worth: float = 1.0  # Independent rows per unit of weight.
    drift: float = 0.0  # How far the proportion may fall with time, as arcsin(sqrt(p)).

    def at_least(self, other: Allowance) -> Allowance:
        return Allowance(min(self.worth, other.worth), max(self.drift, other.drift))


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

    def assured(self, counts: Counts, risk: float, allowance: Allowance) -> Array:
        """A lower bound on the proportion that holds even though the cut was chosen by it.

        It goes on below 0, so that where no rule assures anything, one is still the closest.
        """
        observed, weight = self.proportion(counts)
        # Precision is not monotone in the cut, so noise gets many chances to pass it.
        chances = 4 if self.kind == "precision" else 1.5
        bound = _wilson(observed, weight * allowance.worth, risk / chances)
        if allowance.drift:
            angle = _angle(bound) - allowance.drift
            bound = np.where(angle > 0, np.sin(angle) ** 2, angle / np.pi)
        if self.kind != "precision":
            return bound
        hits, actual = counts.hits[..., self.label], counts.actual[..., self.label]
        return bound - ((hits * allowance.worth < FEWEST_HITS) | (hits < LEAST_RECALL * actual))

    def at_most(self, counts: Counts, worth: float) -> float:
        """A 97.5% upper bound on the proportion, for a rule that was fixed beforehand."""
        observed, weight = self.proportion(counts)
        return float(1 - _wilson(1 - observed, weight * worth, 0.025))

    def shortfall(self, counts: Counts, risk: float, allowance: Allowance) -> Array:
        return np.maximum(self.stated(self.level) - self.assured(counts, risk, allowance), 0)

    def allowance(self, truth: Truth, decisions: Array, risk: float) -> Allowance:
        worth = self.worth(truth, decisions)
        if truth.times is None:
            return Allowance(worth)
        return Allowance(worth, self._drift(truth, truth.times, decisions, worth, risk))

    def worth(self, truth: Truth, decisions: Array) -> float:
        """Independent rows per unit of weight: below 1 where rows of a group err together."""
        if truth.weights is None and truth.groups is None:
            return 1.0
        weights, successes = self._trials(truth, decisions)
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

    def _trials(self, truth: Truth, decisions: Array) -> tuple[Array, Array]:
        """The weight with which each row counts in the proportion, and counts as a success."""
        called, belongs = decisions == self.label, truth.labels == self.label
        counted = {"precision": called, "alerts": np.ones_like(called)}.get(self.kind, belongs)
        weights = truth.weighted(counted.astype(float))
        return weights, weights * (called if self.kind == "alerts" else called & belongs)

    def _drift(
        self, truth: Truth, times: Array, decisions: Array, worth: float, risk: float
    ) -> float:
        """How far a later period may be below these: a falling trend, and the scatter of periods.

        On the scale of `_angle`, a proportion of n rows has variance 1 / 4n whatever its value.
        """
        periods = np.searchsorted(np.quantile(times, np.arange(1, _PERIODS) / _PERIODS), times)
        rows, right = (
            np.bincount(periods, part * worth) for part in self._trials(truth, decisions)
        )
        seen = np.flatnonzero(rows)
        if len(seen) < 2:
            return 0.0
        rows, angles = rows[seen], _angle((right[seen] + 3 / 8) / (rows[seen] + 3 / 4))
        when, angles = (part - np.average(part, weights=rows) for part in (seen, angles))
        leverage = rows @ when**2
        slope, slope_variance = rows @ (when * angles) / leverage, 1 / (4 * leverage)
        # A trend that noise could explain counts for less.
        fall = max(-slope, 0) * slope**2 / (slope**2 + slope_variance) * _PERIODS_AHEAD
        variance = rows @ angles**2 / rows.sum() * len(rows) / (len(rows) - 1)
        # The bound already allows for the noise of all the rows together.
        pooled = 1 / (4 * rows.sum())
        scatter = np.sqrt(max(variance, 2 * pooled)) - np.sqrt(pooled)
        return float(fall + NormalDist().inv_cdf(1 - risk) * scatter)


def _angle(proportion: Array) -> Array:
    return np.arcsin(np.sqrt(np.clip(proportion, 0, 1)))


def _wilson(observed: Array, rows: Array, risk: float) -> Array:
    """Wilson's lower bound on a proportion, with continuity correction."""
    rows, z = np.maximum(rows, 1e-9), NormalDist().inv_cdf(1 - risk)
    low = np.clip(observed - 0.5 / rows, 0, 1)
    reach = z * np.sqrt(low * (1 - low) / rows + (z / (2 * rows)) ** 2)
    return np.where(low > 0, (low + z**2 / (2 * rows) - reach) / (1 + z**2 / rows), 0)
