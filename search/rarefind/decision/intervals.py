"""95% bootstrap intervals that stay honest with a handful of rare rows.

A bootstrap alone cannot imagine a mistake that it has not seen: 8 of 8 found gives [1, 1]. So, as
in the Clopper-Pearson interval, the lower end comes from draws with a little added error and the
upper end from draws with a little added success.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, TypedDict

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import Quota
from rarefind.decision.counts import Counts, judges_decisions, share
from rarefind.decision.goal import Goal
from rarefind.decision.measures import PER_CLASS, Measures, reported_metrics
from rarefind.decision.ranks import Ranks
from rarefind.decision.totals import smooth_draws, whole_draws
from rarefind.decision.truth import Truth

_DRAWS = 1000
_DRAWS_FOR_A_CUSTOM_METRIC = 100
_DOUBT = 0.6  # Imagined rows per class.


class Interval(TypedDict):
    value: float
    low: float
    high: float


def tail_share(goal: Goal, truth: Truth) -> float:
    """2.5%, or less where few groups hold the rare rows and the bootstrap is too sure of itself."""
    if truth.groups is None:
        return 0.025
    from scipy.special import stdtrit

    groups = max(len(np.unique(truth.groups[truth.labels != goal.common])), 2)
    return NormalDist().cdf(stdtrit(groups - 1, 0.025) * np.sqrt((groups + 1) / (groups - 1)))


def interval(value: float, draws: list[Array], tail: float) -> Interval:
    ends = [np.nanquantile(part, [tail, 1 - tail]) for part in draws if np.isfinite(part).any()]
    return {
        "value": float(value),
        "low": float(np.min(ends, initial=value)),
        "high": float(np.max(ends, initial=value)),
    }


def with_intervals(exact: Measures, seed: int) -> tuple[dict[str, Interval], list[dict[str, Any]]]:
    """Every reported metric, and the per-class scores. What a class has no rows for is None."""
    goal, truth, rng = exact.goal, exact.truth, np.random.default_rng(seed)
    tail = tail_share(goal, truth)
    outputs = (goal, truth, exact.probabilities, exact.decisions)
    drawn = Measures(*outputs, smooth_draws(truth, _DRAWS, rng))
    rows = np.bincount(truth.labels, minlength=goal.classes)
    # In an average over many classes their doubts do not all strike at once.
    shared = _DOUBT * (2 / max(int(np.count_nonzero(rows)), 2)) ** 0.5
    doubted = [_Doubted(drawn, exact, shared, rng, hopeful=hope) for hope in (False, True)]
    overall = {}
    for name in reported_metrics(goal):
        sources: list[Measures] = [*doubted]
        if goal.custom and name == goal.metric:
            sources = [Measures(*outputs, whole_draws(truth, _DRAWS_FOR_A_CUSTOM_METRIC, rng))]
        overall[name] = interval(float(exact.value(name)), [m.value(name) for m in sources], tail)

    if goal.classes > 2:  # Of two, the overall scores are one class's, and share its intervals.
        doubted = [_Doubted(drawn, exact, _DOUBT, rng, hopeful=hope) for hope in (False, True)]
    flagged = np.bincount(exact.decisions, minlength=goal.classes)
    classes: list[dict[str, Any]] = [
        {"rows": int(size), "predicted": int(calls)}
        for size, calls in zip(rows, flagged, strict=True)
    ]
    for kind in PER_CLASS:
        values, draws = exact.per_class(kind), [m.per_class(kind) for m in doubted]
        for label, scores in enumerate(classes):
            known = flagged[label] if kind == "precision" else rows[label]
            ends = interval(values[label], [part[:, label] for part in draws], tail)
            scores[kind] = ends if known else None
    return overall, classes


def paired_intervals(
    first: Measures, second: Measures, seed: int, metrics: Sequence[str] = ()
) -> dict[str, Interval]:
    """These or all reported metrics of the first, minus that of the second on the same rows.

    Two decisions may differ in only a few rows, so each end imagines rows that one rule gets right
    and the other wrong. Probabilities differ in every row, and need no such help.
    """
    goal, truth, rng = first.goal, first.truth, np.random.default_rng(seed)
    smooth, pair = smooth_draws(truth, _DRAWS, rng), (first, second)
    drawn = [Measures(m.goal, m.truth, m.probabilities, m.decisions, smooth) for m in pair]
    sources: list[list[Measures]] = [drawn]
    if not all(map(np.array_equal, *((each.probabilities, each.decisions) for each in pair))):
        shared = _DOUBT / max(int(np.count_nonzero(first.counts.actual)), 2) ** 0.5
        sources = [
            [  # The same seed gives both the same imagined rows.
                _Doubted(
                    drawn[at], pair[at], shared, np.random.default_rng(seed), hopeful=at == ahead
                )
                for at in (0, 1)
            ]
            for ahead in (0, 1)
        ]
    # Few rare rows make a bootstrap too sure of itself, just as few groups do.
    alone = replace(truth, groups=np.arange(len(truth.labels)))
    differences, tail = {}, tail_share(goal, alone if truth.groups is None else truth)
    for name in metrics or reported_metrics(goal):
        own = sources if judges_decisions(name) else [drawn]
        if goal.custom and name == goal.metric:
            whole = whole_draws(truth, _DRAWS_FOR_A_CUSTOM_METRIC, rng)
            own = [[Measures(goal, truth, m.probabilities, m.decisions, whole) for m in pair]]
        differences[name] = interval(
            float(first.value(name) - second.value(name)),
            [one.value(name) - other.value(name) for one, other in own],
            tail,
        )
    return differences


class _Doubted(Measures):
    """Bootstrap draws, plus some imagined rows of each class that are all right or all wrong."""

    def __init__(
        self,
        drawn: Measures,
        exact: Measures,
        rows: float,
        rng: np.random.Generator,
        *,
        hopeful: bool,
    ) -> None:
        super().__init__(drawn.goal, drawn.truth, drawn.probabilities, drawn.decisions, drawn.draws)
        self._drawn, self._hopeful = drawn, hopeful
        goal, truth, counts = drawn.goal, drawn.truth, drawn.counts
        sizes = np.bincount(truth.labels, minlength=goal.classes)
        row_weight = share(exact.counts.actual, sizes)
        imagined = rng.gamma(rows, size=(2, *counts.hits.shape))
        self._imagined, (self._extra, self._rivals) = imagined[0], imagined * row_weight
        actual = counts.actual + self._extra
        if hopeful:
            self.counts = Counts(
                counts.hits + self._extra, counts.predicted + self._extra, actual, counts.cost
            )
            return
        # Each class misses some rows, and is wrongly given some rows of the others.
        given = self._extra[:, ::-1] if goal.classes == 2 else self._rivals
        cost = counts.cost
        if goal.costs and cost is not None:
            some_rare = (goal.common + 1) % goal.classes
            mistakes = goal.costs.incurred(
                truth, np.where(truth.labels == goal.common, some_rare, goal.common)
            )
            cost = cost + self._extra @ share(
                np.bincount(truth.labels, mistakes, goal.classes), sizes
            )
        self.counts = Counts(counts.hits, counts.predicted + given, actual, cost)

    def summed_loss(self, name: str) -> Array:
        worst = np.zeros(self.goal.classes)
        if not self._hopeful:
            np.maximum.at(worst, self.truth.labels, self.losses(name))
        return self._drawn.summed_loss(name) + self._extra @ worst

    def top_precision(self, quota: Quota) -> Array:
        top, is_rare = self.top_rows(quota), self.truth.labels != self.goal.common
        extra = self._imagined[:, 0] * (top.shares @ top.shares)
        return (top.precision(is_rare, self.draws) + extra * self._hopeful) / (1 + extra)

    def ranks(self, label: int) -> Ranks:
        ranks = self._drawn.ranks(label)
        own, others = ranks.own.copy(), ranks.others
        if self._hopeful:
            own[:, -1] += self._extra[:, label]
            return Ranks(own, others)
        as_own, as_others = (share(part, part.sum(axis=1, keepdims=True)) for part in (own, others))
        own += self._extra[:, label, None] * as_others
        return Ranks(own, others + self._rivals[:, label, None] * as_own)
