"""Logistic regression."""

from dataclasses import dataclass, replace

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor, by_class
from rarefind.methods.method import Method, Work


@dataclass(frozen=True)
class Linear(Predictor):
    coefficients: Array
    intercepts: Array

    def scores(self, X: Array) -> Array:
        return by_class(X @ self.coefficients.astype(float) + self.intercepts)


def linear_cost(work: Work) -> float:
    return 0.01 + work.rows * (1e-6 * work.outputs + 3e-8 * work.width * work.outputs**0.5)


METHOD = Method(
    estimator="rarefind.methods.learners.logistic:Logistic",
    defaults={"max_iter": 300},
    cost=linear_cost,
    freeze=lambda fitted, X, y: Linear(fitted.coef_.T, fitted.intercept_),
    stored=(Linear,),
)
CLASSIC = replace(METHOD, estimator="sklearn.linear_model:LogisticRegression")  # As a plug-in.
