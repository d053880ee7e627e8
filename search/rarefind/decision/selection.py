"""Compare trials on the same out-of-fold rows."""

from collections.abc import Iterable
from statistics import NormalDist
from typing import Literal

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import Interval, interval, tail_share
from rarefind.decision.measures import Measures
from rarefind.decision.totals import Draws, smooth_draws, whole_draws
from rarefind.decision.truth import Truth

# Out-of-fold probabilities, and the cross-fitted decisions made from them.
Outputs = tuple[Array, Array]
Outcome = Literal["helped", "hurt", "negligible", "unclear"]

_SMALLEST_THAT_MATTERS = 0.01
# Two equally good trials tune different rules by luck. The bootstrap takes those rules as given,
# and so sees only half to two thirds of the variance between them.
_LUCK_OF_TUNING = 2**0.5


def matched_difference(
    goal: Goal, truth: Truth, first: Outputs, second: Outputs, *, seed: int, choices: int = 1
) -> Interval:
    """The goal's metric for the first, minus that for the second, by a paired bootstrap.

    The interval holds for all `choices` of pair at once (Bonferroni), so also for the one that was
    picked as the best. It is symmetric, since percentiles are too sure when few decisions differ.
    """
    rng = np.random.default_rng(seed)
    draws = whole_draws(truth, 100, rng) if goal.custom else smooth_draws(truth, 300, rng)

    def difference(under: Draws | None) -> Array:
        values = [
            Measures(goal, truth, *outputs, under).value(goal.metric) for outputs in (first, second)
        ]
        return values[0] - values[1]

    value, spread = float(difference(None)), float(np.nan_to_num(np.nanstd(difference(draws))))
    if goal.tuned and goal.rule_metric == goal.metric:
        spread *= _LUCK_OF_TUNING
    reach = spread * NormalDist().inv_cdf(1 - tail_share(goal, truth) / choices)
    return {"value": value, "low": value - reach, "high": value + reach}


def outcome_of(goal: Goal, difference: Interval, baseline: float) -> Outcome:
    """`baseline` is the metric without the change, which gives a loss or a cost its scale."""
    is_share = not goal.custom and goal.sign > 0
    smallest = _SMALLEST_THAT_MATTERS * (1 if is_share else abs(baseline))
    worst, best = sorted((goal.sign * difference["low"], goal.sign * difference["high"]))
    is_real = worst > 0 or best < 0
    if max(-worst, best) <= smallest or (is_real and abs(difference["value"]) < smallest):
        return "negligible"
    if not is_real:
        return "unclear"
    return "helped" if worst > 0 else "hurt"


def corrected_estimate(goal: Goal, truth: Truth, trials: Iterable[Outputs], seed: int) -> Interval:
    """What picking the best of these trials is really worth (Tsamardinos et al., 2018).

    Each bootstrap draw picks its own winner, which is then scored on the rows it left out.
    """
    drawn = whole_draws(truth, 20 if goal.custom else 200, np.random.default_rng(seed))
    both = Draws(drawn.units, np.vstack([drawn.weights, drawn.weights == 0]))
    leading, scores = np.full((2, len(drawn.weights)), -np.inf)
    for outputs in trials:
        inside, outside = np.split(Measures(goal, truth, *outputs, both).value(goal.metric), 2)
        ahead = goal.sign * inside > leading
        leading[ahead], scores[ahead] = goal.sign * inside[ahead], outside[ahead]
    left_out = np.split(both(truth.labels, goal.classes, None), 2)[1]
    usable = np.isfinite(scores) & (np.count_nonzero(left_out, axis=1) > 1)
    scores = scores[usable] if usable.any() else np.zeros(1)
    return interval(scores.mean(), [scores], tail_share(goal, truth))
