"""Scores on any labelled rows, and whether the limits hold on them."""

from dataclasses import replace
from typing import Any, Literal, TypedDict

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import Quota
from rarefind.decision.intervals import Interval, with_intervals
from rarefind.decision.limits import Limit
from rarefind.decision.measures import Measures

type Scores = dict[str, Interval]
type ClassScores = dict[str, Any]

_NEED_ONE_CLASS = ("accuracy", "log_loss", "brier", "cost")

LimitCheck = TypedDict(
    "LimitCheck",
    {
        "kind": str,
        "class": str | None,
        "level": float,
        "quota": str | None,
        "observed": Interval | None,
        "status": Literal["holds", "seems to hold", "seems broken", "broken", "unknown"],
    },
)


def of_rows(measures: Measures, rows: Array) -> Measures:
    return Measures(
        measures.goal,
        measures.truth.take(rows),
        measures.probabilities[rows],
        measures.decisions[rows],
    )


def scores_of(measures: Measures, seed: int) -> tuple[Scores, list[ClassScores]]:
    """All metrics and each class's. Rows of a single class get only those that mean anything."""
    if has_two_classes(measures):
        return with_intervals(measures, seed)
    scores, classes = with_intervals(without_own_metric(measures), seed)
    return of_one_class(scores), classes


def has_two_classes(measures: Measures) -> bool:
    return int(np.count_nonzero(measures.counts.actual)) > 1


def without_own_metric(measures: Measures) -> Measures:
    """A user's function may refuse rows of a single class."""
    goal = replace(measures.goal, metric="accuracy", custom=None)
    return Measures(goal, measures.truth, measures.probabilities, measures.decisions)


def of_one_class(scores: Scores) -> Scores:
    return {name: scores[name] for name in _NEED_ONE_CLASS if name in scores}


def check_limit(
    limit: Limit,
    labels: list[str],
    classes: list[ClassScores] | None,
    alert_rate: Interval,
    quota: Quota | None = None,
) -> LimitCheck:
    """By the intervals that are printed beside it. Only an alert budget needs no labels."""
    observed: Interval | None = None
    if limit.kind == "alerts":
        observed = alert_rate
    elif classes and limit.kind == "fpr":
        if spared := classes[limit.label]["recall"]:
            observed = {
                "value": 1 - spared["value"],
                "low": 1 - spared["high"],
                "high": 1 - spared["low"],
            }
    elif classes:
        observed = classes[limit.label][limit.kind]
    check: LimitCheck = {
        "kind": limit.kind,
        "class": None if limit.is_cap else labels[limit.label],
        "level": limit.level,
        "quota": str(quota) if quota and limit.kind == "alerts" else None,
        "observed": observed,
        "status": "unknown",
    }
    if observed:
        worst, value, best = (
            limit.stated(end) >= limit.stated(limit.level) - 1e-12
            for end in sorted(_ends(observed), reverse=limit.is_cap)
        )
        if value:
            check["status"] = "holds" if worst else "seems to hold"
        else:
            check["status"] = "seems broken" if best else "broken"
    return check


def _ends(interval: Interval) -> tuple[float, float, float]:
    return interval["low"], interval["value"], interval["high"]
