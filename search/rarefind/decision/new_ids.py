"""Compare a model on rows whose id it has seen with the same rows when their id is new."""

from dataclasses import replace
from typing import TypedDict

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.intervals import Interval, interval, tail_share, with_intervals
from rarefind.decision.measures import Measures
from rarefind.decision.totals import smooth_draws, whole_draws

_LEAST_FALL = 0.15  # Of the score, for it to matter.


class NewIds(TypedDict):
    column: str
    metric: str
    new: Interval
    seen: float
    lower: bool  # Whether `new` is lower by more than noise, and by enough to matter.
    leads: bool  # Whether the answer starts with it.


def compare_new_ids(
    column: str, ids: Array, seen: Measures, new: Measures, seed: int, *, may_lead: bool
) -> NewIds:
    """By the goal's metric or, where only that shows a fall, by F1."""
    goal, truth, rng = seen.goal, replace(seen.truth, groups=ids), np.random.default_rng(seed)
    draws = whole_draws(truth, 100, rng) if goal.custom else smooth_draws(truth, 400, rng)
    drawn = [Measures(goal, truth, m.probabilities, m.decisions, draws) for m in (seen, new)]

    def is_lower(metric: str, sign: int) -> bool:
        before = float(seen.value(metric))
        falls = sign * (drawn[0].value(metric) - drawn[1].value(metric))
        fall = interval(
            sign * (before - float(new.value(metric))), [falls], tail_share(goal, truth)
        )
        return fall["low"] > 0 and fall["value"] >= _LEAST_FALL * abs(before)

    lower = [name for name, sign in ((goal.metric, goal.sign), ("f1", 1)) if is_lower(name, sign)]
    metric = lower[0] if lower else goal.metric
    scores = with_intervals(Measures(goal, truth, new.probabilities, new.decisions), seed)[0]
    return {
        "column": column,
        "metric": metric,
        "new": scores[metric],
        "seen": float(seen.value(metric)),
        "lower": bool(lower),
        "leads": bool(lower) and may_lead,
    }
