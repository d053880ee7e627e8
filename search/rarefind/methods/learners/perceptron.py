"""scikit-learn's multi-layer perceptron."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor, by_class
from rarefind.methods.method import Method, Work

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda sums: np.maximum(sums, 0),
    "tanh": np.tanh,
    "logistic": lambda sums: 0.5 + 0.5 * np.tanh(sums / 2),
    "identity": lambda sums: sums,
}


@dataclass(frozen=True)
class Layers(Predictor):
    weights: list[Array]
    biases: list[Array]
    activation: str = "relu"

    def scores(self, X: Array) -> Array:
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            X = _ACTIVATIONS[self.activation](X @ weights + biases)
        return by_class(X @ self.weights[-1] + self.biases[-1])


def _cost(work: Work) -> float:
    units = work.get("hidden_layer_sizes", 100)
    per_pass = work.rows * units * (8e-9 + 1.5e-10 * (work.width + work.classes))
    return work.get("max_iter", 100) * (4e-4 + per_pass + 1e-7 * units * work.width)


def _freeze(fitted: Any, X: Array, y: Array) -> Predictor:
    weights = [layer.astype(float) for layer in fitted.coefs_]
    return Layers(weights, [layer.astype(float) for layer in fitted.intercepts_], fitted.activation)


METHOD = Method(
    estimator="sklearn.neural_network:MLPClassifier",
    defaults={"solver": "lbfgs", "max_iter": 100},
    cost=_cost,
    freeze=_freeze,
    stored=(Layers,),
)
