"""Support vector machines, whose width is searched relative to the data's own scale."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.similarity import Kernel, distances_cost, kernel_sums, natural_gamma
from rarefind.methods.method import Method, Work, estimator

_CALLS_AT_A_TIME = 2_000_000


@estimator
class SVM:
    """scikit-learn's SVC. Unless `gamma` is given, it is `gamma_factor` over the total variance."""

    C: PositiveFloat = 1.0
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    gamma: PositiveFloat | None = None
    gamma_factor: PositiveFloat = 1.0
    degree: NonNegativeInt = 3
    coef0: float = 0.0
    max_iter: int | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        from sklearn.svm import SVC

        self.svc_ = SVC(
            C=self.C,
            kernel=self.kernel,
            gamma=self.gamma or self.gamma_factor * natural_gamma(X),
            degree=self.degree,
            coef0=self.coef0,
            # A large C on overlapping classes can otherwise take hours to converge.
            max_iter=self.max_iter or 10_000 + 10 * len(y),
            decision_function_shape="ovo",
        ).fit(X, y, sample_weight=sample_weight)
        return self

    def decision_function(self, X: Array) -> Array:
        return self.svc_.decision_function(X)


@dataclass(frozen=True)
class SupportVectors(Predictor):
    """An SVM for each pair of three or more classes. A class scores its closest call."""

    rows: Array
    owners: Array  # The class of each row.
    coefficients: Array  # Rows by the classes other than their owner.
    intercepts: Array  # One per pair.
    kernel: dict[str, Any]

    def scores(self, X: Array) -> Array:
        classes = self.coefficients.shape[1] + 1
        first, second = np.triu_indices(classes, 1)
        owned = [self.owners == label for label in range(classes)]
        parts = [(self.rows[own], self.coefficients[own]) for own in owned]
        found = []
        for piece in np.array_split(X, 1 + len(X) * classes**2 // _CALLS_AT_A_TIME):
            calls = np.stack([kernel_sums(piece, *part, self.kernel).T for part in parts])
            margins = calls[first, second - 1] + calls[second, first] + self.intercepts[:, None]
            calls[first, second - 1], calls[second, first] = margins, -margins
            found.append(calls.min(axis=1).T)
        return np.vstack(found)


def _cost(work: Work) -> float:
    hardness = max(1.0, work.get("C", 1.0)) ** 0.2
    return (
        0.005
        + work.rows**2 * (1.5e-8 + 5e-10 * work.width) * hardness / min(work.outputs, 10) ** 0.7
    )


def _freeze(fitted: SVM, X: Array, y: Array) -> Predictor:
    svc = fitted.svc_
    kernel = {"metric": svc.kernel, "gamma": svc.gamma, "degree": svc.degree, "coef0": svc.coef0}
    rows, coefficients = svc.support_vectors_.astype(X.dtype), svc.dual_coef_.T
    if len(svc.classes_) == 2:
        return Kernel(rows, coefficients, svc.intercept_, kernel)
    owners = np.repeat(np.arange(len(svc.classes_)), svc.n_support_)
    return SupportVectors(rows, owners, coefficients, svc.intercept_, kernel)


METHOD = Method(
    estimator=SVM,
    cost=_cost,
    scoring=lambda work: distances_cost(0.3 * work.rows, work.width),
    freeze=_freeze,
    stored=(Kernel, SupportVectors),
)
