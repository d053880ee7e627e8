"""Decision trees, and forests of them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.foreign import Foreign
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.trees import Trees, nodes_of, walking_cost
from rarefind.methods.method import Method, Work

_MOST_DENSE_CLASSES = 12  # A leaf votes for few classes, so with more its row is mostly zeros.


def _cost(per_value: float, usual_trees: int = 100) -> Callable[[Work], float]:
    def cost(work: Work) -> float:
        share = work.get("max_features", 1.0 if usual_trees == 1 else work.width**-0.5)
        tried = max(1.0, share * work.width if share <= 1 else share)
        depth = math.log2(2 + work.rows / work.get("min_samples_leaf", 1))
        grown = per_value * work.rows * depth * (tried + 2) * (1 + work.classes / 100)
        return work.get("n_estimators", usual_trees) * (1.2e-3 + grown)

    return cost


def _freeze(fitted: Any, X: Array, y: Array) -> Predictor:
    from scipy import sparse

    learners = getattr(fitted, "estimators_", [fitted])
    if np.any(getattr(learners[0], "is_categorical_", None)):  # `Trees` splits only numbers.
        return Foreign(fitted)
    is_sparse, values = y.max() >= _MOST_DENSE_CLASSES, []
    for learner in learners:
        shares = np.zeros((learner.tree_.node_count, y.max() + 1), np.float32)
        shares[:, learner.classes_.astype(int)] = learner.tree_.value[:, 0]
        shares[learner.tree_.children_left != -1] = 0  # Only leaves vote.
        values.append(sparse.csr_array(shares) if is_sparse else shares)
    stacked = sparse.vstack(values) if is_sparse else np.vstack(values)
    return Trees.of([nodes_of(learner) for learner in learners], stacked, X.shape[1])


DECISION_TREE = Method(
    estimator="sklearn.tree:DecisionTreeClassifier",
    cost=_cost(4e-8, usual_trees=1),
    by_position=("monotonic_cst",),
    refused=("categorical_features",),
    freeze=_freeze,
    stored=(Trees,),
)
RANDOM_FOREST = replace(
    DECISION_TREE,
    estimator="sklearn.ensemble:RandomForestClassifier",
    cost=_cost(4e-8),
    scoring=lambda work: walking_cost(work, "n_estimators", 5e-8),
)
EXTRA_TREES = replace(
    RANDOM_FOREST, estimator="sklearn.ensemble:ExtraTreesClassifier", cost=_cost(1.2e-8)
)
BALANCED_FOREST = replace(
    RANDOM_FOREST,
    estimator="imblearn.ensemble:BalancedRandomForestClassifier",
    cost=lambda work: 0.002 * work.get("n_estimators", 100) + 0.4 * RANDOM_FOREST.cost(work),
    resamples=True,
)
