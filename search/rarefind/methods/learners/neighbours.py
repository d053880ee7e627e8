"""The vote of the nearest training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import VOTE_FLOOR, Predictor
from rarefind.methods.learners.similarity import distances_cost
from rarefind.methods.method import Bounds, Method


@dataclass(frozen=True)
class Neighbours(Predictor):
    rows: Array
    labels: Array
    params: dict[str, Any]

    def scores(self, X: Array) -> Array:
        return np.log(self._index.predict_proba(X) + VOTE_FLOOR)

    def packages(self) -> set[str]:
        return {"scikit-learn"}

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(**self.params).fit(self.rows, self.labels)


def _freeze(fitted: Any, X: Array, y: Array) -> Predictor:
    # Ties between equally near rows would otherwise break differently with the batch size.
    rows = X + np.random.default_rng(0).normal(0, 1e-5, X.shape).astype(X.dtype)
    params = fitted.get_params() | {"n_neighbors": min(fitted.n_neighbors, len(y)), "n_jobs": None}
    return Neighbours(rows, y, params)


def neighbour_bounds(fold_counts: Array) -> Bounds:
    return {"n_neighbors": (1.0, float(fold_counts.sum(axis=1).min()))}


METHOD = Method(
    estimator="sklearn.neighbors:KNeighborsClassifier",
    cost=lambda work: 0.005,
    scoring=lambda work: distances_cost(work.rows, work.width, 2.5e-9),
    bounds=neighbour_bounds,
    takes_weights=False,
    freeze=_freeze,
    stored=(Neighbours,),
)
