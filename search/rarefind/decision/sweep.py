"""Judge every cut on one class's margin in a single pass over the rows."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.counts import Counts
from rarefind.decision.goal import Goal
from rarefind.decision.ranks import thinned
from rarefind.decision.totals import total
from rarefind.decision.truth import Truth

_MOST_CUTS_FOR_A_CUSTOM_METRIC = 40


@dataclass(frozen=True)
class Sweep:
    """A row goes to `label` when its margin reaches the cut, and otherwise to its `other`."""

    goal: Goal
    truth: Truth
    label: int
    margins: Array
    other: Array

    def candidates(self) -> Array:
        """The cuts worth trying, ascending; the last flags nothing.

        Lowering a cut past rows of other classes alone only adds mistakes, so the best cut always
        sits on a row of this class.
        """
        cuts = np.unique(self.margins[self.truth.labels == self.label])
        if self.goal.custom and self.goal.rule_metric == self.goal.metric:
            cuts = thinned(cuts, _MOST_CUTS_FOR_A_CUSTOM_METRIC)
        return np.append(cuts, np.nextafter(self.margins.max(), np.inf))

    def widened(self, cut: float) -> float:
        """Halfway to the next lower margin: the same decisions here, and room for new rows."""
        lower = self.margins.max(where=self.margins < cut, initial=-np.inf)
        halfway = (lower + cut) / 2
        return float(halfway if halfway > lower and cut <= self.margins.max() else cut)

    def counts(self, cuts: Array) -> Counts:
        truth, label, classes = self.truth, self.label, self.goal.classes
        if classes == 2 and truth.weights is None and not self.goal.costs:
            return self._counts_by_sorting(cuts)
        passed = np.searchsorted(cuts, self.margins, side="right")

        def unflagged(cells: Array | int, size: int, values: Array | None) -> Array:
            sums = total(passed * size + cells, (len(cuts) + 1) * size, values)
            return np.cumsum(sums.reshape(-1, size), axis=0)

        # The last row of a cumulative sum covers all rows, flagged or not.
        outcome = np.where(truth.labels == self.other, 1, 2 * (truth.labels == label))
        left = unflagged(self.other * 3 + outcome, classes * 3, truth.weights).reshape(
            -1, classes, 3
        )
        hits, predicted, missed = left[..., 1].copy(), left.sum(axis=2), left[..., 2].sum(axis=1)
        hits[:, label] = missed[-1] - missed
        predicted[:, label] = predicted[-1].sum() - predicted.sum(axis=1)
        cost = None
        if costs := self.goal.costs:
            flagged = truth.weighted(costs.incurred(truth, label))
            extra = truth.weighted(costs.incurred(truth, self.other)) - flagged
            cost = flagged.sum() + unflagged(0, 1, extra)[:-1, 0]
        return Counts(hits[:-1], predicted[:-1], total(truth.labels, classes, truth.weights), cost)

    def _counts_by_sorting(self, cuts: Array) -> Counts:
        """Sorting bare numbers is several times faster than placing each among the cuts."""
        own, rows = self.margins[self.truth.labels == self.label], len(self.margins)
        missed, passed_over = (np.searchsorted(np.sort(m), cuts) for m in (own, self.margins))
        order = slice(None, None, 1 if self.label else -1)
        return Counts(
            hits=np.stack([passed_over - missed, len(own) - missed][order], axis=1).astype(float),
            predicted=np.stack([passed_over, rows - passed_over][order], axis=1).astype(float),
            actual=np.array([rows - len(own), len(own)][order], float),
        )

    def merits(self, cuts: Array, counts: Counts) -> Array:
        if self.goal.custom and self.goal.rule_metric == self.goal.metric:
            choices = (np.where(self.margins >= cut, self.label, self.other) for cut in cuts)
            return np.array([custom_merit(self.goal, self.truth, choice) for choice in choices])
        return merit(self.goal, counts)


def merit(goal: Goal, counts: Counts) -> Array:
    """The rule's metric, signed so that more is better."""
    value = counts.metric(goal.rule_metric, goal.positive)
    return -value if goal.rule_metric == "cost" else value


def custom_merit(goal: Goal, truth: Truth, decisions: Array) -> float:
    assert goal.custom is not None
    value = goal.sign * goal.custom(truth, decisions, goal.positive)
    return value if np.isfinite(value) else -1e300
