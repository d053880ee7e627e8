"""scikit-learn's logistic regression, solved in a basis that L-BFGS crosses in few steps."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from rarefind.arrays import Array

_FEWEST_CELLS, _MOST_COLUMNS = 100_000, 1000  # Outside these, finding the basis does not pay.
_SOLVED_HERE = {"C", "max_iter", "random_state", "n_jobs"}
_LEAST_PROGRESS = 1e-6  # Of the loss, in one step.


class Logistic(LogisticRegression):
    """The same optimum. One-hot columns of rare levels would take hundreds of steps to it."""

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        usual, own = LogisticRegression().get_params(), self.get_params()
        is_plain = all(own[name] == usual[name] for name in own.keys() - _SOLVED_HERE)
        if not is_plain or X.size < _FEWEST_CELLS or X.shape[1] > _MOST_COLUMNS:
            return super().fit(X, y, sample_weight)
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        hits = y == self.classes_[int(len(self.classes_) == 2) :, None]
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        penalty = 1 / (self.C * weights.sum())
        self.coef_, self.intercept_ = _solved(
            X, hits, weights / weights.sum(), penalty, self.max_iter
        )
        return self


def _solved(
    X: Array, hits: Array, weights: Array, penalty: float, steps: int
) -> tuple[Array, Array]:
    """`hits` is classes by rows, with only the second of two classes. `weights` sum to 1."""
    centre = weights @ X
    X = X - centre.astype(X.dtype)
    scaled = X * np.sqrt(weights, dtype=X.dtype)[:, None]
    spreads, axes = np.linalg.eigh((scaled.T @ scaled).astype(float))
    priors = (hits @ weights).clip(1e-9, 1 - 1e-9)[:, None]
    # A unit step along each axis changes the loss alike, at the start. Last come the intercepts.
    bends = priors * (1 - priors) * np.append(spreads.clip(0), 1.0)
    units = (bends + np.append(np.full(len(spreads), penalty + 1e-9), 0.0)) ** -0.5
    start = np.log(priors / (1 - priors) if len(hits) == 1 else priors)

    def unpacked(point: Array) -> tuple[Array, Array]:
        moved = point.reshape(units.shape) * units
        return moved[:, :-1] @ axes.T, start + moved[:, -1:]

    def loss(point: Array) -> tuple[float, Array]:
        slopes, intercepts = unpacked(point)
        margins = slopes.astype(X.dtype) @ X.T + intercepts
        chances = expit(margins) if len(hits) == 1 else softmax(margins, axis=0)
        of_truth = np.where(hits, chances, 1 - chances if len(hits) == 1 else 0).sum(axis=0)
        errors = (chances - hits) * weights
        by_axis = (errors.astype(X.dtype) @ X + penalty * slopes) @ axes
        gradient = np.column_stack([by_axis, errors.sum(axis=1)]) * units
        total = penalty * (slopes**2).sum() / 2 - weights @ np.log(of_truth + 1e-300)
        # Relative, since the loss of a very rare class is small from the start.
        return total / priors.min(), gradient.ravel() / priors.min()

    options = {"maxiter": steps, "ftol": _LEAST_PROGRESS, "gtol": 1e-4}
    found = minimize(loss, np.zeros(units.size), method="L-BFGS-B", jac=True, options=options)
    slopes, intercepts = unpacked(found.x)
    return slopes, intercepts[:, 0] - slopes @ centre
