"""Find the decision rule that serves a goal best, from out-of-fold probabilities."""

from dataclasses import replace

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.expectation import expected_best, f_beta, steady_cut
from rarefind.decision.goal import Goal
from rarefind.decision.limits import Allowance
from rarefind.decision.measures import count
from rarefind.decision.ranks import thinned
from rarefind.decision.rule import CutRule, OffsetRule, Rule
from rarefind.decision.sweep import Sweep, custom_merit, merit
from rarefind.decision.totals import total
from rarefind.decision.truth import Truth

_EXPONENTS = np.linspace(0, 1, 11)
_SHIFTS = np.linspace(-1.5, 1.5, 21)
_FEWEST_ROWS_FOR_OWN_WEIGHT = 20
_MOST_CLASSES_WITH_OWN_WEIGHTS = 20
_ROUNDS_UNDER_LIMITS = 4
_ROUNDS_TO_SETTLE = 8
_STEPS_TO_EASE, _FEWEST_ROWS_TO_EASE = 5, 10


def tune(goal: Goal, truth: Truth, probabilities: Array) -> Rule:
    """The best rule within the limits or, if none is, the one that comes closest."""
    rule = _free_rule(goal, truth, probabilities)
    if not goal.limits or not shortfall(goal, truth, rule.decide(probabilities, truth.amounts)):
        return rule
    # With weights, groups or times the allowances depend on the rule, so the two settle in turn.
    plain = truth.weights is None and truth.groups is None and truth.times is None
    allowances: list[Allowance] = []
    missing = rule
    for attempt in range(1 if plain else _ROUNDS_TO_SETTLE):
        decisions = rule.decide(probabilities, truth.amounts)
        if attempt and not shortfall(goal, truth, decisions):
            return _eased(rule, missing, goal, truth, probabilities)
        missing, needed = rule, goal.allowances(truth, decisions)
        # The first rule may be far from the last. After it they only grow, so that this ends.
        allowances = list(map(Allowance.at_least, needed, allowances)) if attempt > 1 else needed
        if isinstance(rule, CutRule):
            rule = best_cut(
                rule, goal, truth, rule.margins(probabilities, truth.amounts), allowances
            )
        else:
            rule = _offsets_within_limits(rule, goal, truth, probabilities, allowances)
    return rule


def _eased(meeting: Rule, missing: Rule, goal: Goal, truth: Truth, probabilities: Array) -> Rule:
    """Bisect from the rule that meets the caps towards the last one that missed them.

    That one's wider allowances may have left it with no alerts at all. A floor is not eased: its
    allowances rest on a few rare rows, so a cut would be picked for their luck.
    """
    are_caps = all(limit.is_cap for limit in goal.limits)
    if not (are_caps and isinstance(meeting, CutRule) and isinstance(missing, CutRule)):
        return meeting
    margins, far = meeting.margins(probabilities, truth.amounts), missing.cut
    for _ in range(_STEPS_TO_EASE):
        between = margins[(margins > min(meeting.cut, far)) & (margins < max(meeting.cut, far))]
        if len(between) < _FEWEST_ROWS_TO_EASE:
            break
        halfway = replace(meeting, cut=float(np.median(between)))
        if shortfall(goal, truth, halfway.decide(probabilities, truth.amounts)):
            far = halfway.cut
        else:
            meeting = halfway
    return meeting


def cross_fitted(goal: Goal, truth: Truth, probabilities: Array, parts: Array) -> Array:
    """Decide each part by a rule tuned on the others, so that no row judges its own rule."""
    decisions = np.empty(len(parts), int)
    for part in np.unique(parts):
        mine, rest = np.flatnonzero(parts == part), np.flatnonzero(parts != part)
        rule = tune(goal, truth.take(rest), probabilities[rest])
        decisions[mine] = rule.decide(probabilities[mine], truth.take(mine).amounts)
    return decisions


def shortfall(goal: Goal, truth: Truth, decisions: Array) -> float:
    """How far the limits are from assured. 0 means that all are met."""
    if not goal.limits:
        return 0.0
    return float(goal.shortfall(count(truth, decisions, goal), goal.allowances(truth, decisions)))


def _free_rule(goal: Goal, truth: Truth, probabilities: Array) -> Rule:
    positive = goal.positive
    if not goal.tuned:
        return OffsetRule(np.zeros(goal.classes)) if positive is None else CutRule(positive, 0.5)
    if goal.rule_metric == "cost" and (costs := goal.costs):
        # Bayes's rule: on calibrated probabilities there is nothing to tune.
        if positive is None:
            return OffsetRule(np.zeros(goal.classes), costs)
        if costs.scaled is not None:
            return CutRule(positive, 0.0, costs)
        regret = costs.fixed - costs.fixed.diagonal()[:, None]
        return CutRule(positive, float(regret[goal.common, positive] / (regret.sum() or 1)))
    beta = None if goal.limits else f_beta(goal)  # Limits are assured by labels alone.
    if positive is not None:
        sweep = _sweep(positive, replace(goal, limits=()), truth, probabilities[:, positive])
        return CutRule(
            positive, steady_cut(sweep) if beta else _best_of(sweep, sweep.candidates(), [])
        )
    observed = _class_weights(goal, truth, probabilities)
    if not beta:
        return observed
    # Calibration can be wrong, so the labels overrule it when they do so by more than their noise.
    expected = expected_best(truth, probabilities, beta)
    merits = [
        merit(goal, count(truth, r.decide(probabilities), goal)) for r in (observed, expected)
    ]
    sizes = np.bincount(truth.labels)
    noise = np.sqrt((0.25 / sizes[sizes > 0]).sum()) / np.count_nonzero(sizes)
    return observed if merits[0] - merits[1] > noise else expected


def best_cut(
    rule: CutRule, goal: Goal, truth: Truth, margins: Array, allowances: list[Allowance]
) -> CutRule:
    """Exactly the best on these rows."""
    sweep = _sweep(rule.positive, goal, truth, margins)
    return replace(rule, cut=_best_of(sweep, sweep.candidates(), allowances))


def _sweep(positive: int, goal: Goal, truth: Truth, margins: Array) -> Sweep:
    other = np.broadcast_to(goal.common, len(margins))
    return Sweep(goal, truth, positive, margins.astype(float, copy=False), other)


def _best_of(sweep: Sweep, cuts: Array, allowances: list[Allowance]) -> float:
    counts = sweep.counts(cuts)
    gaps = sweep.goal.shortfall(counts, allowances)
    best = np.where(gaps == gaps.min(), sweep.merits(cuts, counts), -np.inf).argmax()
    return sweep.widened(cuts[best])


def _class_weights(goal: Goal, truth: Truth, probabilities: Array) -> OffsetRule:
    """One exponent on the class sizes, then a cautious weight for each class that is big enough."""
    utilities = OffsetRule(np.zeros(goal.classes)).utilities(probabilities, None)
    weight = total(truth.labels, goal.classes, truth.weights)
    rarity = np.log(weight.max() / np.maximum(weight, weight[weight > 0].min()))
    choices = [(utilities + exponent * rarity).argmax(axis=1) for exponent in _EXPONENTS]
    if goal.custom and goal.rule_metric == goal.metric:
        merits = np.array([custom_merit(goal, truth, choice) for choice in choices])
        return OffsetRule(_EXPONENTS[_smoothed(merits).argmax()] * rarity)
    merits = np.array([merit(goal, count(truth, choice, goal)) for choice in choices])
    offsets = _EXPONENTS[_smoothed(merits).argmax()] * rarity
    for label, rows in enumerate(np.bincount(truth.labels)):
        if rows >= _FEWEST_ROWS_FOR_OWN_WEIGHT and goal.classes <= _MOST_CLASSES_WITH_OWN_WEIGHTS:
            sweep = _class_sweep(goal, truth, utilities, offsets, label)
            merits = _smoothed(merit(goal, sweep.counts(_SHIFTS - offsets[label])))
            # A shift must earn more than the noise of this class's score.
            caution = _SHIFTS**2 / (goal.classes * np.sqrt(rows)) / 2
            offsets[label] -= _SHIFTS[(merits - caution).argmax()]
    return OffsetRule(offsets)


def _offsets_within_limits(
    rule: OffsetRule, goal: Goal, truth: Truth, probabilities: Array, allowances: list[Allowance]
) -> OffsetRule:
    utilities, offsets = rule.utilities(probabilities, truth.amounts), rule.offsets.copy()
    for _ in range(_ROUNDS_UNDER_LIMITS):
        for label in dict.fromkeys(limit.label for limit in goal.limits):
            sweep = _class_sweep(goal, truth, utilities, offsets, label)
            cuts = np.union1d(thinned(sweep.candidates(), 400), -offsets[label])
            offsets[label] = -_best_of(sweep, cuts, allowances)
        counts = count(truth, (utilities + offsets).argmax(axis=1), goal)
        if not goal.shortfall(counts, allowances):
            break
    return replace(rule, offsets=offsets)


def _class_sweep(goal: Goal, truth: Truth, utilities: Array, offsets: Array, label: int) -> Sweep:
    """The cut in this sweep is minus the class's offset."""
    rivals = utilities + offsets
    rivals[:, label] = -np.inf
    other = rivals.argmax(axis=1)
    margins = utilities[:, label] - rivals[np.arange(len(other)), other]
    return Sweep(goal, truth, label, margins, other)


def _smoothed(merits: Array) -> Array:
    steps = np.arange(len(merits))
    kernel = np.exp(-0.5 * ((steps[:, None] - steps) / 1.5) ** 2)
    return kernel @ merits / kernel.sum(axis=1)
