"""scikit-learn's two kinds of gradient boosting."""

from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.errors import SearchError
from rarefind.methods.learners.foreign import Foreign
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.tree_walker import Nodes
from rarefind.methods.learners.trees import Trees, boosting_cost, nodes_of, walking_cost
from rarefind.methods.method import Method, Work

_ROWS_CHECKED = 16


def _freeze_histogram(fitted: Any, X: Array, y: Array) -> Predictor:
    if fitted.is_categorical_ is not None:
        return Foreign(fitted)
    # No public attribute has these trees, so `_checked` makes sure that they were read rightly.
    trees = [tree.nodes for one_round in fitted._predictors for tree in one_round]
    nodes = [
        (
            np.where(tree["is_leaf"], -1, tree["left"].astype(int)),
            tree["right"],
            tree["feature_idx"],
            tree["num_threshold"],
        )
        for tree in trees
    ]
    return _checked(fitted, nodes, [tree["value"][:, None] for tree in trees], X)


def _freeze_classic(fitted: Any, X: Array, y: Array) -> Predictor:
    if fitted.init is not None or fitted.loss != "log_loss":
        return Foreign(fitted)
    learners = fitted.estimators_.ravel()
    values = [fitted.learning_rate * learner.tree_.value[:, 0] for learner in learners]
    return _checked(fitted, [nodes_of(learner) for learner in learners], values, X)


def _checked(fitted: Any, nodes: list[Nodes], values: list[Array], X: Array) -> Trees:
    """The baseline is what the live margins have beyond the trees, which is one for all rows."""
    rows = X[:: len(X) // _ROWS_CHECKED + 1]
    live = fitted.decision_function(rows).reshape(len(rows), -1)
    baseline = np.zeros(live.shape[1])
    frozen = Trees.of(nodes, np.vstack(values), X.shape[1], baseline)
    gaps = live - frozen.scores(rows)[:, -live.shape[1] :]
    if not np.allclose(gaps, gaps[0], atol=1e-6):
        raise SearchError(f"This scikit-learn's {type(fitted).__name__} cannot be stored rightly.")
    baseline += gaps[0]
    return frozen


def _cost(work: Work) -> float:
    per_leaf = 4e-5 + 1e-6 * work.width
    return boosting_cost(work, work.get("max_iter", 100), work.get("max_leaf_nodes", 31), per_leaf)


HISTOGRAM = Method(
    estimator="sklearn.ensemble:HistGradientBoostingClassifier",
    # By itself it would split off rows to stop on, synthetic ones among them.
    defaults={"early_stopping": False},
    cost=_cost,
    scoring=lambda work: walking_cost(work, "max_iter", 5e-8),
    by_position=("monotonic_cst", "interaction_cst"),
    refused=("categorical_features",),
    freeze=_freeze_histogram,
    stored=(Trees,),
)
CLASSIC = Method(
    estimator="sklearn.ensemble:GradientBoostingClassifier", freeze=_freeze_classic, stored=(Trees,)
)
