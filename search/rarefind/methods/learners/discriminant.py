"""Regularised discriminant analysis (Friedman, 1989), which needs very few rows per class."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from rarefind.arrays import Array
from rarefind.methods.learners.linear import Linear
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.method import Method, Work, estimator

_LEAST_SHRINKAGE = 1e-4
_USUAL_LEAD = 4.0


@estimator
class Discriminant:
    """A Gaussian per class.

    `pooling` moves each class's covariance towards that of all, by rows, so that a small class
    leans on the others; 1 is linear discriminant analysis. `shrinkage` moves it towards a sphere.
    """

    pooling: Annotated[float, Field(ge=0, le=1)] = 1.0
    shrinkage: Annotated[float, Field(ge=0, le=1)] = 0.1

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        from scipy import linalg

        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        sizes = np.bincount(y, weights)
        self.means_ = (y == np.arange(len(sizes))[:, None]) * weights @ X / sizes[:, None]
        spread = (X - self.means_[y]) * np.sqrt(weights)[:, None]
        pooled, self.offsets_ = spread.T @ spread, np.log(sizes / sizes.sum())
        if self.pooling >= 1:
            lower = self._factor(pooled / sizes.sum())
            self.coef_ = linalg.cho_solve((lower, True), self.means_.T).T
            self.intercept_ = self.offsets_ - (self.coef_ * self.means_).sum(axis=1) / 2
            calm = self._calm(X)
            self.coef_, self.intercept_ = calm * self.coef_, calm * self.intercept_
            return self
        whiteners = []
        for label, size in enumerate(sizes):
            own = spread[y == label]
            scatter = (1 - self.pooling) * own.T @ own + self.pooling * pooled
            lower = self._factor(scatter / ((1 - self.pooling) * size + self.pooling * sizes.sum()))
            self.offsets_[label] -= np.log(lower.diagonal()).sum()
            whiteners.append(linalg.solve_triangular(lower, np.eye(len(lower)), lower=True).T)
        self.whiteners_ = np.array(whiteners)
        calm = self._calm(X)
        self.whiteners_, self.offsets_ = calm**0.5 * self.whiteners_, calm * self.offsets_
        return self

    def decision_function(self, X: Array) -> Array:
        scores = self._scores(X)
        return scores if scores.shape[1] > 2 else scores[:, 1] - scores[:, 0]

    def _scores(self, X: Array) -> Array:
        if self.pooling >= 1:
            return X @ self.coef_.T + self.intercept_
        return Gaussians(self.means_, self.whiteners_, self.offsets_).scores(X)

    def _calm(self, X: Array) -> float:
        """With many columns, Gaussians are too sure. This scales them to usual log-odds."""
        leading = np.sort(self._scores(X[:: len(X) // 500 + 1]), axis=1)[:, -2:]
        return _USUAL_LEAD / max(float(np.median(np.diff(leading))), _USUAL_LEAD)

    def _factor(self, covariance: Array) -> Array:
        share, sphere = max(self.shrinkage, _LEAST_SHRINKAGE), covariance.diagonal().mean() + 1e-6
        return np.linalg.cholesky(
            (1 - share) * covariance + share * sphere * np.eye(len(covariance))
        )


@dataclass(frozen=True)
class Gaussians(Predictor):
    means: Array
    whiteners: Array
    offsets: Array

    def scores(self, X: Array) -> Array:
        """Each class's log density and prior, but for a constant."""
        classes = zip(self.means, self.whiteners, strict=True)
        white = ((X - mean) @ whitener for mean, whitener in classes)
        squares = [np.einsum("ij,ij->i", rows, rows) for rows in white]
        return self.offsets - np.stack(squares, axis=1) / 2


def _cost(work: Work) -> float:
    matrices = 1 if work.get("pooling", 1) >= 1 else 4 * work.classes
    return 0.003 + work.width**2 * (2e-10 * work.rows + 3e-11 * work.width * matrices)


def _freeze(fitted: Discriminant, X: Array, y: Array) -> Predictor:
    if fitted.pooling >= 1:
        return Linear(fitted.coef_.T, fitted.intercept_)
    return Gaussians(fitted.means_, fitted.whiteners_, fitted.offsets_)


METHOD = Method(estimator=Discriminant, cost=_cost, freeze=_freeze, stored=(Linear, Gaussians))
