"""Every metric of a set of probabilities and decisions."""

from functools import cached_property

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import Quota
from rarefind.decision.counts import Counts, judges_decisions, share
from rarefind.decision.goal import Goal
from rarefind.decision.queue import TopRows
from rarefind.decision.ranks import Ranks, rank_cells, thinned
from rarefind.decision.totals import Draws, total
from rarefind.decision.truth import Truth

RANKING = ("roc_auc", "average_precision")
PER_CLASS = ("precision", "recall", "f1", *RANKING)
REPORTED = (
    *("f1", "precision", "recall", "f1_macro", "f1_weighted", "balanced_accuracy", "gmean"),
    *("mcc", "accuracy", *RANKING, "log_loss", "brier"),
)
_MOST_CUTS_IN_A_DRAW = 300


def count(truth: Truth, decisions: Array, goal: Goal, draws: Draws | None = None) -> Counts:
    add, labels = draws or total, truth.labels
    cost = None
    if goal.costs:
        incurred = truth.weighted(goal.costs.incurred(truth, decisions))
        cost = add(np.zeros_like(labels), 1, incurred)[..., 0]
    return Counts(
        hits=add(labels, goal.classes, truth.weighted(labels == decisions)),
        predicted=add(decisions, goal.classes, truth.weights),
        actual=add(labels, goal.classes, truth.weights),
        cost=cost,
    )


def reported_metrics(goal: Goal) -> list[str]:
    own = [*(["cost"] if goal.costs else []), *([goal.quota.metric] if goal.quota else [])]
    return list(dict.fromkeys([goal.metric, *REPORTED, *own]))


class Measures:
    """With `draws`, each value is an array with one entry per draw."""

    def __init__(
        self,
        goal: Goal,
        truth: Truth,
        probabilities: Array,
        decisions: Array,
        draws: Draws | None = None,
    ) -> None:
        self.goal, self.truth, self.draws = goal, truth, draws
        self.probabilities, self.decisions = probabilities, decisions
        self._ranks: dict[int, Ranks] = {}

    @cached_property
    def counts(self) -> Counts:
        return count(self.truth, self.decisions, self.goal, self.draws)

    def ranks(self, label: int) -> Ranks:
        if label not in self._ranks:
            scores, own = self.probabilities[:, label], self.truth.labels == label
            cuts = np.unique(scores[own])
            cuts = thinned(cuts, _MOST_CUTS_IN_A_DRAW) if self.draws else cuts
            size = 2 * len(cuts) + 1
            cells = rank_cells(scores, cuts) + own * size
            both = (self.draws or total)(cells, 2 * size, self.truth.weights)
            self._ranks[label] = Ranks(own=both[..., size:], others=both[..., :size])
        return self._ranks[label]

    def value(self, name: str) -> Array:
        goal = self.goal
        if goal.custom and name == goal.metric:
            return self._custom()
        if judges_decisions(name):
            return self.counts.metric(name, goal.positive)
        if quota := Quota.of_metric(name):
            return self.top_precision(quota)
        if name in RANKING:
            if goal.positive is not None:
                return self.ranks(goal.positive).metric(name)
            present = self.counts.actual > 0
            return share((self.per_class(name) * present).sum(axis=-1), present.sum(axis=-1))
        return share(self.summed_loss(name), self.counts.rows)

    def top_rows(self, quota: Quota) -> TopRows:
        assert self.truth.times is not None
        rare = np.delete(self.probabilities, self.goal.common, axis=1).sum(axis=1)
        return TopRows.of(rare, self.truth.times, quota)

    def top_precision(self, quota: Quota) -> Array:
        return self.top_rows(quota).precision(self.truth.labels != self.goal.common, self.draws)

    def summed_loss(self, name: str) -> Array:
        losses = self.truth.weighted(self.losses(name))
        return (self.draws or total)(np.zeros(len(losses), int), 1, losses)[..., 0]

    def per_class(self, kind: str) -> Array:
        if kind not in RANKING:
            return self.counts.per_class(kind)
        return np.stack([self.ranks(k).metric(kind) for k in range(self.goal.classes)], axis=-1)

    def losses(self, name: str) -> Array:
        given = self.probabilities.astype(float)
        right = given[np.arange(len(given)), self.truth.labels]
        if name == "log_loss":
            return -np.log(np.maximum(right, np.finfo(float).eps))
        squared = np.einsum("ij,ij->i", given, given) - 2 * right + 1
        return squared / 2 if self.goal.classes == 2 else squared

    def _custom(self) -> Array:
        metric, positive = self.goal.custom, self.goal.positive
        assert metric is not None
        output = self.probabilities if metric.wants_scores else self.decisions
        if self.draws is None:
            return np.array(metric(self.truth, output, positive))
        values = np.full(len(self.draws.weights), np.nan)
        for draw, times in enumerate(self.draws.weights):
            rows = np.repeat(np.arange(len(output)), times[self.draws.units].astype(int))
            try:
                values[draw] = metric(self.truth.take(rows), output[rows], positive)
            except ValueError:  # The draw lacks a class that the function needs.
                continue
        return values
