"""A whole search as a scikit-learn classifier."""

import inspect
import tempfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from rarefind import api
from rarefind.arrays import Array
from rarefind.config.keywords import Keywords, documented
from rarefind.config.settings import Settings
from rarefind.data.sources import read_frame
from rarefind.errors import InputError, unknown

_SETTINGS = [key for key in Keywords.__annotations__ if key != "target"]


class RarefindClassifier(ClassifierMixin, BaseEstimator):
    """Takes the settings of `rarefind.search` as keywords.

    Without `study`, `fit` works in a temporary folder and leaves nothing on disk, and logs to
    MLflow only if `tracking_uri` is given. After `fit`, `model_` is the delivered model and
    `summary_` the study's summary. `predict` follows the tuned rule, which need not give the
    likeliest class.
    """

    @documented(Settings)
    def __init__(self, *, progress: bool = False, **settings: Unpack[Keywords]) -> None:
        if strange := sorted(settings.keys() - set(_SETTINGS)):
            raise unknown("setting", strange[0], _SETTINGS)
        self.progress = progress
        for key in _SETTINGS:
            setattr(self, key, settings.get(key))

    # scikit-learn reads the parameters from the signature. The target is given to `fit`.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [one for one in inspect.signature(__init__).parameters.values() if one.name != "target"]
    )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise InputError(
                "RarefindClassifier requires y to be passed, but the target y is None."
            )
        settings, frame = self.get_params(deep=False), read_frame(_checked(X, fewest_rows=2))
        self.n_features_in_ = frame.shape[1]
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if not isinstance(y, list | pd.Series | pd.DataFrame):
            y = column_or_1d(y, warn=True)
        if not isinstance(y, pd.DataFrame) and getattr(y, "name", None) is None:
            y = pd.Series(y, name=_free_name("target", frame.columns))
        if sample_weight is not None:
            if settings["weight"]:
                raise InputError("Give `sample_weight` or the setting `weight`, not both.")
            taken = [*frame.columns, *pd.DataFrame(y).columns]
            settings["weight"] = name = _free_name("sample_weight", taken)
            frame = frame.assign(**{name: _weights(sample_weight, len(frame))})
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
        rows = self._rows(X)
        return self.model_.predict(rows)

    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.model_.predict_proba(rows)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        rows = _checked(X, fewest_rows=0)
        if _is_array(rows) and rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} features, but RarefindClassifier is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = inputs.sparse = True
        return tags


def _is_array(X: Any) -> bool:
    """Frames, whose columns match by name, and paths are left to the readers."""
    return sparse.issparse(X) or (hasattr(X, "__array__") and not hasattr(X, "columns"))


def _checked(X: Any, fewest_rows: int) -> Any:
    if not _is_array(X):
        return X
    try:
        return check_array(
            X, "csr", dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows
        )
    except ValueError as error:
        raise InputError(str(error)) from None


def _weights(given: Any, rows: int) -> Array:
    weights = np.asarray(given, float)
    if weights.shape != (rows,):
        raise InputError(f"`sample_weight` needs a number for each of {rows:,} rows.")
    if not weights.any():
        raise InputError("`sample_weight` is zero for every row.")
    return weights


def _free_name(wanted: str, taken: Collection[object]) -> str:
    return _free_name(f"{wanted}_", taken) if wanted in taken else wanted
