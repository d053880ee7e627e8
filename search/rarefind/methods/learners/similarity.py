"""Kernels between rows, in NumPy alone, so that a stored model needs no other library."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor, by_class

_CELLS_AT_A_TIME = 100_000  # They stay in the processor's cache through all passes.


@dataclass(frozen=True)
class Kernel(Predictor):
    """A linear model on a kernel with stored rows."""

    rows: Array
    coefficients: Array
    intercepts: Array
    kernel: dict[str, Any]

    def scores(self, X: Array) -> Array:
        return by_class(_sums(X, self._partner, self.coefficients, self.kernel) + self.intercepts)

    @cached_property
    def _partner(self) -> Array:
        return _partner(self.rows, self.kernel)


def natural_gamma(X: Array) -> float:
    return 1 / max(float(X.var(axis=0).sum()), 1e-6)


def distances_cost(rows: float, width: float, overhead: float = 1e-8) -> float:
    """The seconds to compare one row with so many others."""
    return rows * (overhead + 6e-11 * width)


def similarities(X: Array, rows: Array, kernel: dict[str, Any]) -> Array:
    """`kernel` has the `metric` and parameters of one of scikit-learn's SVC kernels."""
    return _similarities(X.astype(float), _partner(rows, kernel), kernel)


def kernel_sums(X: Array, rows: Array, coefficients: Array, kernel: dict[str, Any]) -> Array:
    """`similarities(...) @ coefficients`, in bounded memory."""
    return _sums(X, _partner(rows, kernel), coefficients, kernel)


def _sums(X: Array, partner: Array, coefficients: Array, kernel: dict[str, Any]) -> Array:
    step = max(_CELLS_AT_A_TIME // (len(coefficients) + 1), 64)
    pieces = (X[at : at + step].astype(float) for at in range(0, max(len(X), 1), step))
    return np.concatenate([_similarities(each, partner, kernel) @ coefficients for each in pieces])


def _partner(rows: Array, kernel: dict[str, Any]) -> Array:
    """For RBF, two more terms let one product give the whole exponent."""
    rows = rows.astype(float)
    if kernel["metric"] != "rbf":
        return rows.T
    return -kernel["gamma"] * np.vstack([-2 * rows.T, np.ones(len(rows)), _squares(rows)])


def _similarities(X: Array, partner: Array, kernel: dict[str, Any]) -> Array:
    metric = kernel["metric"]
    if metric == "rbf":
        exponents = np.column_stack([X, _squares(X), np.ones(len(X))]) @ partner
        return np.exp(exponents, out=exponents)
    if metric == "linear":
        return X @ partner
    inner = kernel["gamma"] * X @ partner + kernel["coef0"]
    return inner ** kernel["degree"] if metric == "poly" else np.tanh(inner)


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
