"""The built-in resamplers and learners by name. A new one is one file and one entry here."""

from typing import Any

from rarefind.arrays import Array
from rarefind.methods.gan import oversampler as gan
from rarefind.methods.learners import (
    catboost,
    discriminant,
    forests,
    gradient_boosting,
    landmarks,
    lightgbm,
    linear,
    neighbours,
    one_vs_one,
    perceptron,
    svm,
    xgboost,
)
from rarefind.methods.learners.foreign import Foreign
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.method import Method
from rarefind.methods.resamplers import cleaning, random_rows, smote, weighting

RESAMPLERS = {
    "none": weighting.NONE,
    "class_weights": weighting.CLASS_WEIGHTS,
    "random_over": random_rows.OVER,
    "random_under": random_rows.UNDER,
    "smote": smote.PLAIN,
    "borderline_smote": smote.BORDERLINE,
    "svm_smote": smote.SUPPORT_VECTORS,
    "adasyn": smote.ADAPTIVE,
    "near_miss": cleaning.NEAR_MISS,
    "tomek": cleaning.TOMEK,
    "enn": cleaning.ENN,
    "smote_tomek": cleaning.SMOTE_TOMEK,
    "smote_enn": cleaning.SMOTE_ENN,
    "gan": gan.METHOD,
}

LEARNERS = {
    "xgboost": xgboost.METHOD,
    "lightgbm": lightgbm.METHOD,
    "catboost": catboost.METHOD,
    "random_forest": forests.RANDOM_FOREST,
    "extra_trees": forests.EXTRA_TREES,
    "balanced_random_forest": forests.BALANCED_FOREST,
    "decision_tree": forests.DECISION_TREE,
    "gradient_boosting": gradient_boosting.HISTOGRAM,
    "logistic_regression": linear.METHOD,
    "discriminant": discriminant.METHOD,
    "mlp": perceptron.METHOD,
    "kernel_logistic": landmarks.LOGISTIC,
    "kernel_ridge": landmarks.RIDGE,
    "svm": svm.METHOD,
    "knn": neighbours.METHOD,
}


def freeze(fitted: Any, X: Array, y: Array) -> Predictor:
    """A fitted learner in its stored form, given the rows that it was fitted on.

    A plug-in of the very class that a built-in uses is frozen as that is. A subclass is not, as
    it may predict differently.
    """
    for method in (*LEARNERS.values(), gradient_boosting.CLASSIC, linear.CLASSIC):
        if method.freeze and _is_exactly(type(fitted), method):
            return method.freeze(fitted, X, y)
    return Foreign(fitted)


def _is_exactly(kind: type, method: Method) -> bool:
    if not isinstance(method.estimator, str):
        return kind is method.estimator
    module, _, name = method.estimator.partition(":")
    return kind.__name__ == name and f"{kind.__module__}.".startswith(f"{module}.")


LEARNERS["boosted_ovo"] = one_vs_one.method(LEARNERS, freeze)

CATALOG = {"resampler": RESAMPLERS, "learner": LEARNERS}
STORED = {kind for method in LEARNERS.values() for kind in method.stored}
