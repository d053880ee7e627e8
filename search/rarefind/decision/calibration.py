"""Turn any learner's scores into probabilities at the true class frequencies.

One slope and a bias per class (bias-corrected temperature scaling; Platt scaling for two classes).
The biases undo whatever resampling or class weights did to the priors.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.chance import generator
from rarefind.decision.goal import Goal
from rarefind.decision.truth import Truth

_LEAST_SLOPE = 0.01  # Scores that are mere noise must not have their order reversed.
_SLOPE_PRIOR = 0.5
_BIAS_PRIOR = 0.01
_MOST_SHARPENING = 1.25
_ROUNDS_FOR_BIASES = 3
_MOST_ROWS_OF_A_CLASS = 200_000


@dataclass(frozen=True)
class Calibration:
    slope: float
    biases: Array

    def probabilities(self, scores: Array) -> Array:
        return _softmax(np.ascontiguousarray(scores.T, float), self.slope, self.biases)[0].T

    def then(self, second: Calibration) -> Calibration:
        """The same as giving the logarithms of this one's probabilities to `second`."""
        return Calibration(self.slope * second.slope, self.biases * second.slope + second.biases)


def logarithms(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, 1e-30, dtype=float))


def sharpening_for(probabilities: Array, noise: float) -> float:
    """By how much calibrated log-odds must be stretched once `noise` is taken from their variance.

    They covary with the truth as before, and a slope is that covariance over the variance.
    """
    logs = logarithms(probabilities)
    logs -= (logs * probabilities).sum(axis=1, keepdims=True)
    # What a bias for each class can explain is no part of the slope.
    moments = (probabilities * logs).mean(axis=0)
    by_class = np.diag(probabilities.mean(axis=0)) - probabilities.T @ probabilities / len(logs)
    variance = (probabilities * logs**2).sum(axis=1).mean()
    variance -= moments @ np.linalg.lstsq(by_class, moments, rcond=1e-6)[0]
    return 1 / max(1 - noise / max(variance, 1e-12), 1 / _MOST_SHARPENING)


def sharpened(
    calibration: Calibration, factor: float, outcome: Callable[[Calibration], Array], truth: Truth
) -> Calibration:
    """With its slope times `factor`, and biases under which `outcome` has the true frequencies."""
    weights = truth.weighted(np.ones(len(truth.labels)))
    weights = weights / (weights.mean() or 1)
    sizes = np.bincount(truth.labels, weights, minlength=len(calibration.biases))
    result = Calibration(calibration.slope * factor, calibration.biases * factor)
    for _ in range(_ROUNDS_FOR_BIASES):
        shifts = np.log((sizes + 0.5) / (weights @ outcome(result) + 0.5))
        result = Calibration(result.slope, result.biases + shifts)
    return result


def calibration_for(goal: Goal, scores: Array, truth: Truth) -> Calibration:
    return (
        fit_calibration(scores, truth) if goal.tuned else Calibration(1.0, np.zeros(goal.classes))
    )


def fit_calibration(scores: Array, truth: Truth) -> Calibration:
    """Maximum likelihood by damped Newton steps, with weak priors for separable data."""
    weights = truth.weighted(np.ones(len(scores)))
    weights = weights / (weights.mean() or 1)
    if len(scores) > 2 * _MOST_ROWS_OF_A_CLASS:
        chances = _MOST_ROWS_OF_A_CLASS / np.bincount(truth.labels).clip(_MOST_ROWS_OF_A_CLASS)
        kept = np.flatnonzero(generator(0).random(len(scores)) < chances[truth.labels])
        scores, truth = scores[kept], truth.take(kept)
        weights = weights[kept] / chances[truth.labels]
    columns = np.ascontiguousarray(scores.T, float)  # Classes by rows, which sums much faster.
    classes, rows = columns.shape
    sizes = np.bincount(truth.labels, weights, minlength=classes)
    observed = np.append(sizes, weights @ columns[truth.labels, np.arange(rows)])
    prior = np.append(np.full(classes, _BIAS_PRIOR), _SLOPE_PRIOR)
    expected = _softmax(columns, 1.0, np.zeros(classes))[0] @ weights
    start = np.append(np.log((sizes + 0.5) / (expected + 0.5)), 1.0)

    def loss_at(point: Array) -> tuple[float, Array]:
        fitted, normalisers = _softmax(columns, point[-1], point[:-1])
        return weights @ normalisers - point @ observed + prior @ (point - start) ** 2 / 2, fitted

    point, (loss, fitted) = start, loss_at(start)
    for _ in range(40):
        weighted, mean = fitted * weights, (fitted * columns).sum(axis=0)
        centred = columns - mean
        mixed = (weighted * centred).sum(axis=1)
        gradient = (
            np.append(weighted.sum(axis=1), weights @ mean) - observed + prior * (point - start)
        )
        hessian = np.diag(prior + np.append(weighted.sum(axis=1), (weighted * centred**2).sum()))
        hessian[:-1, :-1] -= weighted @ fitted.T
        hessian[-1, :-1] = hessian[:-1, -1] = mixed
        step = np.linalg.solve(hessian, gradient)
        if point[-1] - step[-1] < _LEAST_SLOPE:
            step[-1] = point[-1] - _LEAST_SLOPE
            step[:-1] = np.linalg.solve(hessian[:-1, :-1], gradient[:-1] - mixed * step[-1])
        if gradient @ step < 1e-4:
            break
        for size in 0.5 ** np.arange(30):
            tried_loss, tried = loss_at(point - size * step)
            if tried_loss < loss:
                break
        else:
            break
        point, loss, fitted = point - size * step, tried_loss, tried
    return Calibration(float(point[-1]), point[:-1])


def _softmax(columns: Array, slope: float, biases: Array) -> tuple[Array, Array]:
    logits = slope * columns + biases[:, None]
    highest = logits.max(axis=0)
    powers = np.exp(logits - highest)
    sums = powers.sum(axis=0)
    return powers / sums, np.log(sums) + highest
