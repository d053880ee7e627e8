"""Linear models on an RBF kernel with some of the training rows."""

from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rarefind.arrays import Array
from rarefind.methods.learners.linear import linear_cost
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.similarity import Kernel, distances_cost, natural_gamma, similarities
from rarefind.methods.method import Method, Work, estimator

_JITTER = 1e-6
_ROWS_AT_A_TIME = 10_000
_SURE = 8.0  # About the log-odds that a perfect least-squares fit stands for.


class _OnLandmarks:
    """A linear model on the RBF kernel with some training rows, at a cost linear in the rest."""

    gamma_factor: float
    n_components: int
    random_state: int | None
    coef_: Array
    intercept_: Array

    def decision_function(self, X: Array) -> Array:
        scores = self._similarities(X) @ self.coef_ + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _choose_landmarks(self, X: Array, y: Array) -> None:
        """Rare rows are likelier to be picked: a class with no landmark is hard to outline."""
        keys = np.random.default_rng(self.random_state).exponential(np.bincount(y)[y] ** 0.5)
        self.landmarks_ = X[np.sort(np.argsort(keys)[: self.n_components])]
        self.gamma_ = self.gamma_factor * natural_gamma(X)

    def _similarities(self, X: Array) -> Array:
        return similarities(X, self.landmarks_, {"metric": "rbf", "gamma": self.gamma_})

    def _nystroem(self, X: Array) -> tuple[Array, Array]:
        """The rows as features whose products give the kernel, and the matrix that maps to them."""
        from scipy import linalg

        among = self._similarities(self.landmarks_)
        lower = np.linalg.cholesky(among + _JITTER * np.eye(len(among)))
        mapping = linalg.lapack.dtrtri(lower, lower=True)[0].T
        pieces = np.array_split(X, len(X) // _ROWS_AT_A_TIME + 1)
        mapped = [(self._similarities(rows) @ mapping).astype(np.float32) for rows in pieces]
        return np.vstack(mapped), mapping


@estimator
class KernelLogistic(_OnLandmarks):
    """Logistic regression on a Nystroem map, which is close to an RBF SVM."""

    C: PositiveFloat = 10.0
    gamma_factor: PositiveFloat = 1.0
    n_components: PositiveInt = 300
    max_iter: PositiveInt = 150
    random_state: int | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        from rarefind.methods.learners.logistic import Logistic

        self._choose_landmarks(X, y)
        mapped, mapping = self._nystroem(X)
        centre = mapped.mean(axis=0)  # The fit converges in far fewer steps without it.
        linear = Logistic(C=self.C, max_iter=self.max_iter)
        linear.fit(mapped - centre, y, sample_weight)
        self.coef_ = mapping @ linear.coef_.T
        self.intercept_ = linear.intercept_ - linear.coef_ @ centre
        return self


@estimator
class KernelRidge(_OnLandmarks):
    """Least squares on each class's indicator, which is one linear solve for all classes."""

    alpha: NonNegativeFloat = 0.3
    gamma_factor: PositiveFloat = 1.0
    n_components: PositiveInt = 1200
    random_state: int | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        from scipy import linalg

        self._choose_landmarks(X, y)
        weights = np.ones(len(y)) if sample_weight is None else np.maximum(sample_weight, 1e-9)
        targets = _SURE * np.eye(y.max() + 1)[y]
        targets = np.diff(targets) if targets.shape[1] == 2 else targets
        self.intercept_ = np.average(targets, axis=0, weights=weights)
        targets -= self.intercept_
        if len(self.landmarks_) == len(X):
            system = self._similarities(X) + np.diag(self.alpha / weights + _JITTER)
            self.coef_ = linalg.cho_solve(linalg.cho_factor(system), targets)
            return self
        mapped, mapping = self._nystroem(X)
        roots = np.sqrt(weights)[:, None]
        mapped = mapped * roots
        system = mapped.T @ mapped + (self.alpha + _JITTER) * np.eye(len(mapping))
        self.coef_ = mapping @ linalg.cho_solve(
            linalg.cho_factor(system), mapped.T @ (roots * targets)
        )
        return self


def _ridge_cost(work: Work) -> float:
    landmarks = min(work.get("n_components", 1200), work.rows)
    per_pair = 2e-8 + 6e-11 * work.width + landmarks * (1e-11 if landmarks == work.rows else 9e-11)
    return 0.003 + work.rows * landmarks * per_pair


def _logistic_cost(work: Work) -> float:
    landmarks = min(work.get("n_components", 300), work.rows)
    mapping = work.rows * landmarks * (2e-8 + 6e-11 * (work.width + landmarks))
    return 0.01 + mapping + linear_cost(Work(work.rows, landmarks, work.classes, {}))


def _freeze(fitted: _OnLandmarks, X: Array, y: Array) -> Predictor:
    kernel = {"metric": "rbf", "gamma": fitted.gamma_}
    return Kernel(fitted.landmarks_, fitted.coef_, fitted.intercept_, kernel)


LOGISTIC = Method(
    estimator=KernelLogistic,
    cost=_logistic_cost,
    scoring=lambda work: distances_cost(work.get("n_components", 300), work.width),
    freeze=_freeze,
    stored=(Kernel,),
)
RIDGE = Method(
    estimator=KernelRidge,
    cost=_ridge_cost,
    scoring=lambda work: distances_cost(min(work.get("n_components", 1200), work.rows), work.width),
    freeze=_freeze,
    stored=(Kernel,),
)
