"""Fitted learners as plain arrays, so that a stored model outlives library versions.

Each gives `scores`: rows by classes, in log-odds or any scale that calibration can stretch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.similarity import kernel_sums
from rarefind.methods.voting import coupled, gaussian_scores, logistic

_VOTE_FLOOR = 2e-3  # No vote for a class is not proof against it.
_CALLS_AT_A_TIME = 2_000_000


@dataclass(frozen=True)
class Predictor:
    def scores(self, X: Array) -> Array:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves behind the library objects that scoring builds."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _by_class(margins: Array) -> Array:
    """A single column is the log-odds of the second of two classes."""
    margins = margins.reshape(len(margins), -1)
    return np.hstack([np.zeros_like(margins), margins]) if margins.shape[1] == 1 else margins


@dataclass(frozen=True)
class Linear(Predictor):
    coefficients: Array
    intercepts: Array

    def scores(self, X: Array) -> Array:
        return _by_class(X @ self.coefficients.astype(float) + self.intercepts)


@dataclass(frozen=True)
class Gaussians(Predictor):
    means: Array
    whiteners: Array
    offsets: Array

    def scores(self, X: Array) -> Array:
        return gaussian_scores(X, self.means, self.whiteners, self.offsets)


@dataclass(frozen=True)
class Layers(Predictor):
    """A perceptron with rectified units."""

    weights: list[Array]
    biases: list[Array]

    def scores(self, X: Array) -> Array:
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            X = np.maximum(X @ weights + biases, 0)
        return _by_class(X @ self.weights[-1] + self.biases[-1])


@dataclass(frozen=True)
class Kernel(Predictor):
    """A linear model on a kernel with stored rows."""

    rows: Array
    coefficients: Array
    intercepts: Array
    kernel: dict[str, Any]

    def scores(self, X: Array) -> Array:
        margins = kernel_sums(X, self.rows, self.coefficients, self.kernel)
        return _by_class(margins + self.intercepts)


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


@dataclass(frozen=True)
class Trees(Predictor):
    """Trees that vote with class shares or, given a `baseline`, add to one class's margin each."""

    starts: Array  # Each tree's first node, and the total at the end.
    left: Array  # -1 at a leaf.
    right: Array
    feature: Array
    threshold: Array
    values: Any  # Nodes by outputs. For many classes, a sparse array.
    width: int
    baseline: Array | None = None

    def scores(self, X: Array) -> Array:
        leaves = (
            start + tree.apply(X) for start, tree in zip(self.starts, self._trees, strict=False)
        )
        if self.baseline is None:
            return np.log(self._votes(leaves, len(X)) / len(self._trees) + _VOTE_FLOOR)
        margins = np.repeat(self.baseline[:, None], len(X), axis=1)
        for index, leaf in enumerate(leaves):
            margins[index % len(margins)] += self.values[leaf, 0]
        return _by_class(margins.T)

    def _votes(self, leaves: Iterator[Array], rows: int) -> Array:
        if isinstance(self.values, np.ndarray):
            votes = np.zeros((rows, self.values.shape[1]))
            for leaf in leaves:
                votes += self.values.take(leaf, axis=0)
            return votes
        from scipy.sparse import csr_array

        reached = np.column_stack([*leaves])
        parts = np.ones(reached.size), reached.ravel(), np.arange(rows + 1) * reached.shape[1]
        return (csr_array(parts, (rows, len(self.left))) @ self.values).toarray()

    @cached_property
    def _trees(self) -> list[Any]:
        from sklearn.tree._tree import NODE_DTYPE, Tree

        self._require_sound_nodes()
        nodes = np.zeros(len(self.left), NODE_DTYPE)
        nodes["left_child"], nodes["right_child"] = self.left, self.right
        nodes["feature"], nodes["threshold"] = self.feature, self.threshold
        trees = []
        for own in np.split(nodes, self.starts[1:-1]):
            trees.append(Tree(self.width, np.ones(1, np.intp), 1))
            state = {"nodes": own, "values": np.zeros((len(own), 1, 1)), "node_count": len(own)}
            trees[-1].__setstate__(state | {"max_depth": 0})
        return trees

    def _require_sound_nodes(self) -> None:
        """The compiled tree walk checks no bounds, and these arrays may come from any file."""
        sizes = np.diff(self.starts)
        own = np.arange(len(self.left)) - np.repeat(self.starts[:-1], sizes)
        children = np.stack([self.left, self.right])
        inside = ((children > own) & (children < np.repeat(sizes, sizes))).all(axis=0)
        sound = (self.left == -1) | (inside & (self.feature >= 0) & (self.feature < self.width))
        if not sound.all() or sizes.min() < 1:
            raise ValueError("The model's trees are damaged.")


@dataclass(frozen=True)
class Boosted(Predictor):
    booster: Array  # XGBoost's own UBJSON, which it keeps readable across versions.

    def scores(self, X: Array) -> Array:
        return _by_class(self._booster.inplace_predict(X, predict_type="margin"))

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        # The model gives each fold a thread of its own.
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.booster))


@dataclass(frozen=True)
class Neighbours(Predictor):
    rows: Array
    labels: Array
    params: dict[str, Any]

    def scores(self, X: Array) -> Array:
        return np.log(self._index.predict_proba(X) + _VOTE_FLOOR)

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(**self.params).fit(self.rows, self.labels)


@dataclass(frozen=True)
class Pairs(Predictor):
    predictors: list[Predictor]
    classes: int

    def scores(self, X: Array) -> Array:
        chances = [logistic(np.diff(pair.scores(X))[:, 0]) for pair in self.predictors]
        return np.log(coupled(chances, self.classes))


@dataclass(frozen=True)
class Foreign(Predictor):
    """A user's own estimator, kept as it is."""

    estimator: Any

    def scores(self, X: Array) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return np.log(np.asarray(self.estimator.predict_proba(X), float) + 1e-7)
        if hasattr(self.estimator, "decision_function"):
            return _by_class(np.asarray(self.estimator.decision_function(X), float))
        return (self.estimator.predict(X)[:, None] == self.estimator.classes_).astype(float)
