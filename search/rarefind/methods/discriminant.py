"""Regularised discriminant analysis (Friedman, 1989), which needs very few rows per class."""

from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator

from rarefind.arrays import Array
from rarefind.methods.sampling import estimator
from rarefind.methods.voting import gaussian_scores

_LEAST_SHRINKAGE = 1e-4
_USUAL_LEAD = 4.0


@estimator
class Discriminant(BaseEstimator):
    """A Gaussian per class.

    `pooling` moves each class's covariance towards that of all, by rows, so that a small class
    leans on the others; 1 is linear discriminant analysis. `shrinkage` moves it towards a sphere.
    """

    pooling: float = 1.0
    shrinkage: float = 0.1

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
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
        return gaussian_scores(X, self.means_, self.whiteners_, self.offsets_)

    def _calm(self, X: Array) -> float:
        """With many columns, Gaussians are too sure. This scales them to usual log-odds."""
        leading = np.sort(self._scores(X[:: len(X) // 500 + 1]), axis=1)[:, -2:]
        return _USUAL_LEAD / max(float(np.median(np.diff(leading))), _USUAL_LEAD)

    def _factor(self, covariance: Array) -> Array:
        share, sphere = max(self.shrinkage, _LEAST_SHRINKAGE), covariance.diagonal().mean() + 1e-6
        return np.linalg.cholesky(
            (1 - share) * covariance + share * sphere * np.eye(len(covariance))
        )
