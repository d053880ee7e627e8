"""Kernel learners whose width is searched relative to the data's own scale."""

from typing import Self

from sklearn.base import BaseEstimator
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from rarefind.arrays import Array
from rarefind.methods.sampling import estimator


def _natural_gamma(X: Array) -> float:
    return 1 / max(float(X.var(axis=0).sum()), 1e-6)


@estimator
class SVM(BaseEstimator):
    """scikit-learn's SVC. Unless `gamma` is given, it is `gamma_factor` over the total variance."""

    C: float = 1.0
    kernel: str = "rbf"
    gamma: float | None = None
    gamma_factor: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    max_iter: int | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.svc_ = SVC(
            C=self.C,
            kernel=self.kernel,
            gamma=self.gamma or self.gamma_factor * _natural_gamma(X),
            degree=self.degree,
            coef0=self.coef0,
            # A large C on overlapping classes can otherwise take hours to converge.
            max_iter=self.max_iter or 10_000 + 10 * len(y),
            decision_function_shape="ovo",
        ).fit(X, y, sample_weight=sample_weight)
        return self

    def decision_function(self, X: Array) -> Array:
        return self.svc_.decision_function(X)


@estimator
class KernelLogistic(BaseEstimator):
    """Logistic regression on a Nystroem map: close to an RBF SVM, at a cost linear in the rows."""

    C: float = 10.0
    gamma_factor: float = 1.0
    n_components: int = 300
    max_iter: int = 150
    random_state: int | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.map_ = Nystroem(
            gamma=self.gamma_factor * _natural_gamma(X),
            n_components=min(self.n_components, len(y)),
            random_state=self.random_state,
        ).fit(X.astype(float))
        self.linear_ = LogisticRegression(C=self.C, max_iter=self.max_iter)
        self.linear_.fit(self.map_.transform(X.astype(float)).astype(X.dtype), y, sample_weight)
        return self

    def decision_function(self, X: Array) -> Array:
        return self.linear_.decision_function(self.map_.transform(X.astype(float)))
