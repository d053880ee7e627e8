"""Whether probabilities can be taken at their word, and what acting on them is worth."""

from typing import TypedDict

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.intervals import Interval, tail_share
from rarefind.decision.measures import Measures

_NEAREST_TO_SURE = 1e-12
_MOST_STEPS = 50


class CalibrationCheck(TypedDict):
    slope: Interval | None  # 1 is right; below 1, the probabilities are too extreme.
    intercept: Interval | None  # With the slope held at 1. 0 is right; above 0, they are too low.
    expected: float  # The mean probability.
    observed: float  # The class's share of the rows.


def check_calibration(measures: Measures, labels: list[str]) -> dict[str, CalibrationCheck]:
    """Cox's logistic recalibration, of each rare class against the rest."""
    goal, truth = measures.goal, measures.truth
    weights = truth.weighted(np.ones(len(truth.labels)))
    checks: dict[str, CalibrationCheck] = {}
    for label in np.flatnonzero(measures.counts.actual):
        if label == goal.common:
            continue
        happened, given = truth.labels == label, measures.probabilities[:, label].astype(float)
        bounded = np.clip(given, _NEAREST_TO_SURE, 1 - _NEAREST_TO_SURE)
        log_odds, ones = np.log(bounded / (1 - bounded)), np.ones(len(given))
        own, others = log_odds[happened], log_odds[~happened]
        # Where a cut parts the classes perfectly, the best slope is infinite.
        overlap = len(others) and own.min() < others.max() and others.min() < own.max()
        checks[labels[label]] = {
            "slope": _last_coefficient(measures, happened, np.stack([ones, log_odds], axis=1), 0)
            if overlap
            else None,
            "intercept": _last_coefficient(measures, happened, ones[:, None], log_odds)
            if len(others)
            else None,
            "expected": float(np.average(given, weights=weights)),
            "observed": float(np.average(happened, weights=weights)),
        }
    return checks


def net_benefit(measures: Measures, thresholds: Array) -> tuple[Array, Array]:
    """Of flagging by the model, and of flagging every row (Vickers and Elkin, 2006).

    It is the rare rows found, less the false alarms times the threshold's odds, per row. All rare
    classes count as one.
    """
    truth, common = measures.truth, measures.goal.common
    weights = truth.weighted(np.ones(len(truth.labels)))
    is_rare = truth.labels != common
    reached = np.searchsorted(thresholds, chance_of_rare(measures), side="right")
    found, mistaken = (
        np.cumsum(np.bincount(reached, weights * rows, len(thresholds) + 1)[::-1])[::-1]
        / weights.sum()
        for rows in (is_rare, ~is_rare)
    )
    odds = thresholds / (1 - thresholds)
    return found[1:] - mistaken[1:] * odds, found[0] - mistaken[0] * odds


def chance_of_rare(measures: Measures) -> Array:
    return np.delete(measures.probabilities, measures.goal.common, axis=1).sum(axis=1)


def _last_coefficient(
    measures: Measures, happened: Array, design: Array, offset: Array | float
) -> Interval | None:
    """A logistic regression by Newton's method, with a sandwich interval for weights and groups."""
    from scipy.special import expit, ndtri

    truth = measures.truth
    weights = truth.weighted(np.ones(len(happened)))

    def loss(coefficients: Array) -> float:
        linear = design @ coefficients + offset
        return weights @ (np.logaddexp(0, linear) - happened * linear)

    point = np.zeros(design.shape[1])
    for _ in range(_MOST_STEPS):
        fitted = expit(design @ point + offset)
        gradients = design * (weights * (happened - fitted))[:, None]
        inverse = np.linalg.pinv((design.T * weights * fitted * (1 - fitted)) @ design)
        step = inverse @ gradients.sum(axis=0)
        if np.abs(step).max() < 1e-7:
            break
        before = loss(point)
        while loss(point + step) > before * (1 + 1e-12):
            step /= 2
        point += step
    else:
        return None
    if truth.groups is not None:
        gradients = np.stack([np.bincount(truth.groups, part) for part in gradients.T], axis=1)
    error = np.sqrt(((gradients @ inverse[-1]) ** 2).sum())
    reach = -ndtri(tail_share(measures.goal, truth)) * error
    value = float(point[-1])
    return {"value": value, "low": float(value - reach), "high": float(value + reach)}
