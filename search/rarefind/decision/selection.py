"""Compare trials on the same out-of-fold rows."""

from collections.abc import Iterable

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import Interval, interval, tail_share
from rarefind.decision.measures import Measures
from rarefind.decision.totals import Draws, smooth_draws, whole_draws
from rarefind.decision.truth import Truth

# Out-of-fold probabilities, and the cross-fitted decisions made from them.
Outputs = tuple[Array, Array]


def paired_difference(
    goal: Goal, truth: Truth, first: Outputs, second: Outputs, seed: int
) -> Interval:
    """The goal's metric for the first, minus that for the second."""
    rng = np.random.default_rng(seed)
    draws = whole_draws(truth, 100, rng) if goal.custom else smooth_draws(truth, 1000, rng)

    def difference(under: Draws | None) -> Array:
        values = [
            Measures(goal, truth, *outputs, under).value(goal.metric) for outputs in (first, second)
        ]
        return values[0] - values[1]

    return interval(float(difference(None)), [difference(draws)], tail_share(goal, truth))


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
