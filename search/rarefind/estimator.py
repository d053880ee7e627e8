"""A whole search as a scikit-learn classifier."""

import tempfile
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rarefind import api
from rarefind.arrays import Array
from rarefind.config.settings import Settings
from rarefind.data.sources import read_frame
from rarefind.errors import InputError, unknown

_SETTINGS = [key for key in Settings.model_fields if key not in ("data", "target")]


class RarefindClassifier(ClassifierMixin, BaseEstimator):
    """Takes the settings of `rarefind.search` as keywords.

    Without `study`, `fit` works in a temporary folder and leaves nothing on disk, and logs to
    MLflow only if `tracking_uri` is given. After `fit`, `model_` is the delivered model and
    `summary_` the study's summary.
    """

    def __init__(self, *, progress: bool = False, **settings: Any) -> None:
        for key in settings.keys() - set(_SETTINGS):
            raise unknown("setting", key, _SETTINGS)
        self.progress = progress
        for key in _SETTINGS:
            setattr(self, key, settings.get(key))

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(["progress", *_SETTINGS])

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise InputError(
                "RarefindClassifier requires y to be passed, but the target y is None."
            )
        settings, frame = self.get_params(deep=False), read_frame(X)
        self.n_features_in_ = frame.shape[1]
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        if sample_weight is not None:
            frame = frame.assign(sample_weight=np.asarray(sample_weight, float))
            settings["weight"] = "sample_weight"
        with tempfile.TemporaryDirectory(prefix="rarefind-") as scratch:
            if not settings["study"]:
                settings["study"] = f"{scratch}/classifier"
                settings["tracking_uri"] = settings["tracking_uri"] or "none"
            result = api.search(frame, y, **settings)
            inputs = result.model.inputs[: self.n_features_in_]  # Without the weights.
            self.model_, self.summary_ = replace(result.model, inputs=inputs), result.summary
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.predict(X)

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = inputs.sparse = True
        return tags
