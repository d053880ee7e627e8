"""Rules for F scores that lean on calibrated probabilities as well as on the labels.

A few dozen rare labels put the best observed cut almost anywhere. The probabilities say where it
should be: a class is worth predicting from about half its own F1 upwards (Lipton et al., 2014).
"""

import re

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.counts import Counts
from rarefind.decision.goal import Goal
from rarefind.decision.ranks import thinned
from rarefind.decision.rule import OffsetRule
from rarefind.decision.sweep import Sweep, merit
from rarefind.decision.totals import total
from rarefind.decision.truth import Truth

_ROWS_FOR_EVEN_TRUST = 150  # Rare rows at which labels count as much as probabilities.
_MOST_TRUST = 0.75
_EXTRA_CUTS = 200
_ROUNDS, _STEP = 12, 0.5


def f_beta(goal: Goal) -> float | None:
    """The beta of the F score that the rule is tuned for, if it is."""
    found = re.fullmatch(r"f([\d.]+)" + "(?:_macro)?" * (goal.classes > 2), goal.rule_metric)
    return float(found[1]) if found else None


def steady_cut(sweep: Sweep) -> float:
    """The best cut when each label is blended with its row's probability, which is its margin."""
    truth, label, chances = sweep.truth, sweep.label, sweep.margins
    own = sweep.candidates()
    rare = int((truth.labels == label).sum())
    ordered = np.sort(chances)
    cuts = np.union1d(own, thinned(ordered[-10 * rare - 1 :], _EXTRA_CUTS))
    seen = sweep.counts(cuts)
    masses = ordered if truth.weights is None else truth.weighted(chances)[np.argsort(chances)]
    below = np.append(0, masses.cumsum())[np.append(np.searchsorted(ordered, cuts), len(ordered))]
    trust = min(_ROWS_FOR_EVEN_TRUST / (_ROWS_FOR_EVEN_TRUST + rare), _MOST_TRUST)
    hits, actual = seen.hits.copy(), seen.actual.copy()
    hits[:, label] += trust * (below[-1] - below[:-1] - hits[:, label])
    actual[label] += trust * (below[-1] - actual[label])
    return sweep.widened(cuts[merit(sweep.goal, Counts(hits, seen.predicted, actual)).argmax()])


def expected_best(truth: Truth, probabilities: Array, beta: float) -> OffsetRule:
    """Give each row the class whose F score it is expected to raise most, until that settles."""
    rows, classes = probabilities.shape
    weights = truth.weighted(np.ones(rows))
    actual = weights @ probabilities + weights.mean() / 2
    # A class of very few rows may have none in new data, where any call of it is a loss.
    least = np.minimum(2 / np.maximum(np.bincount(truth.labels, minlength=classes), 1), 1)
    scores, sizes = np.full(classes, 0.5), (1 + beta**2) * actual

    def rule() -> OffsetRule:
        scales = sizes.max() / sizes
        return OffsetRule(-np.maximum(scores, least) / (1 + beta**2) * scales, scales=scales)

    for _ in range(_ROUNDS):
        decisions = rule().decide(probabilities)
        hits = total(decisions, classes, weights * probabilities[np.arange(rows), decisions])
        found = beta**2 * actual + total(decisions, classes, weights)
        scores += _STEP * ((1 + beta**2) * hits / found - scores)
        sizes += _STEP * (found - sizes)
    return rule()
