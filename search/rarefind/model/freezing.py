"""Take the arrays out of a fitted learner."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rarefind.arrays import Array
from rarefind.model.predictors import (
    Boosted,
    Foreign,
    Gaussians,
    Kernel,
    Layers,
    Linear,
    Neighbours,
    Pairs,
    Predictor,
    SupportVectors,
    Trees,
)

_MOST_DENSE_CLASSES = 12  # A leaf votes for few classes, so with more its row is mostly zeros.


def freeze(fitted: Any, X: Array, y: Array) -> Predictor:
    """Only the very classes below are converted: a subclass may predict differently."""
    kind = type(fitted)
    convert = _CONVERTERS.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}")
    return convert(fitted, X, y) if convert else Foreign(fitted)


def _linear(fitted: Any, X: Array, y: Array) -> Predictor:
    return Linear(fitted.coef_.T, fitted.intercept_)


def _discriminant(fitted: Any, X: Array, y: Array) -> Predictor:
    if hasattr(fitted, "coef_"):
        return _linear(fitted, X, y)
    return Gaussians(fitted.means_, fitted.whiteners_, fitted.offsets_)


def _perceptron(fitted: Any, X: Array, y: Array) -> Predictor:
    if fitted.activation != "relu":
        return Foreign(fitted)
    return Layers(
        *([part.astype(float) for part in kind] for kind in (fitted.coefs_, fitted.intercepts_))
    )


def _boosted(fitted: Any, X: Array, y: Array) -> Predictor:
    return Boosted(np.frombuffer(fitted.booster_.save_raw("ubj"), np.uint8))


def _on_landmarks(fitted: Any, X: Array, y: Array) -> Predictor:
    kernel = {"metric": "rbf", "gamma": fitted.gamma_}
    return Kernel(fitted.landmarks_, fitted.coef_, fitted.intercept_, kernel)


def _svm(fitted: Any, X: Array, y: Array) -> Predictor:
    svc = fitted.svc_
    kernel = {"metric": svc.kernel, "gamma": svc.gamma, "degree": svc.degree, "coef0": svc.coef0}
    rows, coefficients = svc.support_vectors_.astype(X.dtype), svc.dual_coef_.T
    if len(svc.classes_) == 2:
        return Kernel(rows, coefficients, svc.intercept_, kernel)
    owners = np.repeat(np.arange(len(svc.classes_)), svc.n_support_)
    return SupportVectors(rows, owners, coefficients, svc.intercept_, kernel)


def _neighbours(fitted: Any, X: Array, y: Array) -> Predictor:
    X, y = fitted._fit_X, fitted._y
    # Ties between equally near rows would otherwise break differently with the batch size.
    rows = X + np.random.default_rng(0).normal(0, 1e-5, X.shape).astype(X.dtype)
    params = fitted.get_params() | {"n_neighbors": min(fitted.n_neighbors, len(y)), "n_jobs": None}
    return Neighbours(rows, y, params)


def _pairs(fitted: Any, X: Array, y: Array) -> Predictor:
    return Pairs(
        [freeze(pair, X, np.arange(2)) for pair in fitted.estimators_], len(fitted.classes_)
    )


def _forest(fitted: Any, X: Array, y: Array) -> Predictor:
    learners = getattr(fitted, "estimators_", [fitted])
    values = []
    for learner in learners:
        shares = np.zeros((learner.tree_.node_count, y.max() + 1), np.float32)
        shares[:, learner.classes_.astype(int)] = learner.tree_.value[:, 0]
        shares[learner.tree_.children_left != -1] = 0  # Only leaves vote.
        values.append(sparse.csr_array(shares) if y.max() >= _MOST_DENSE_CLASSES else shares)
    return _trees(_nodes([learner.tree_ for learner in learners]), values, X.shape[1], None)


def _histogram_boosting(fitted: Any, X: Array, y: Array) -> Predictor:
    if fitted.is_categorical_ is not None:
        return Foreign(fitted)
    trees = [tree.nodes for of_each_class in fitted._predictors for tree in of_each_class]
    nodes = [
        (
            np.where(t["is_leaf"], -1, t["left"].astype(int)),
            t["right"],
            t["feature_idx"],
            t["num_threshold"],
        )
        for t in trees
    ]
    values = [tree["value"][:, None] for tree in trees]
    return _trees(nodes, values, X.shape[1], fitted._baseline_prediction.ravel())


def _classic_boosting(fitted: Any, X: Array, y: Array) -> Predictor:
    if fitted.init is not None or fitted.loss != "log_loss":
        return Foreign(fitted)
    trees = [learner.tree_ for learner in fitted.estimators_.ravel()]
    values = [fitted.learning_rate * tree.value[:, 0] for tree in trees]
    return _trees(_nodes(trees), values, X.shape[1], fitted._raw_predict_init(X[:1])[0])


def _nodes(trees: list[Any]) -> list[Any]:
    return [(t.children_left, t.children_right, t.feature, t.threshold) for t in trees]


def _trees(nodes: list[Any], values: list[Any], width: int, baseline: Array | None) -> Trees:
    left, right, feature, threshold = map(np.concatenate, zip(*nodes, strict=True))
    return Trees(
        starts=np.cumsum([0, *(own.shape[0] for own in values)]),
        left=left.astype(np.int32),
        right=right.astype(np.int32),
        feature=feature.astype(np.int32),
        threshold=threshold,
        values=(sparse.vstack if sparse.issparse(values[0]) else np.vstack)(values),
        width=width,
        baseline=baseline,
    )


_CONVERTERS: dict[str, Callable[[Any, Array, Array], Predictor]] = {
    "sklearn.LogisticRegression": _linear,
    "sklearn.DecisionTreeClassifier": _forest,
    "sklearn.RandomForestClassifier": _forest,
    "sklearn.ExtraTreesClassifier": _forest,
    "imblearn.BalancedRandomForestClassifier": _forest,
    "sklearn.HistGradientBoostingClassifier": _histogram_boosting,
    "sklearn.GradientBoostingClassifier": _classic_boosting,
    "sklearn.KNeighborsClassifier": _neighbours,
    "sklearn.MLPClassifier": _perceptron,
    "rarefind.Discriminant": _discriminant,
    "rarefind.XGBoost": _boosted,
    "rarefind.KernelLogistic": _on_landmarks,
    "rarefind.KernelRidge": _on_landmarks,
    "rarefind.SVM": _svm,
    "rarefind.BoostedOneVsOneClassifier": _pairs,
}
