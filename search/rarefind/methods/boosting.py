"""XGBoost through its native interface, which lets trials share a quantised matrix."""

import json
import warnings
from functools import cache
from typing import Any, Self

import numpy as np
import xgboost

from rarefind.arrays import Array, Memo, no_memo

_SHARE_WORTH_MERGING = 0.8


class XGBoost:
    """Takes the parameters of `xgboost.XGBClassifier`."""

    def __init__(self, *, n_estimators: int = 100, **params: Any) -> None:
        self.n_estimators, self.params = n_estimators, params

    def fit(
        self, X: Array, y: Array, sample_weight: Array | None = None, memo: Memo = no_memo
    ) -> Self:
        classes = int(y.max()) + 1
        params = {"max_bin": 256, "verbosity": 0, "objective": "binary:logistic"}
        if classes > 2:
            params |= {"objective": "multi:softprob", "num_class": classes}
        params |= {key: value for key, value in self.params.items() if value is not None}

        # Where no rows are drawn, repeated rows are the same as one that weighs more.
        merges = params.get("subsample", 1) == 1

        def quantise() -> xgboost.DMatrix:
            how = {"max_bin": params["max_bin"], "nthread": params.get("n_jobs")}
            whole = xgboost.QuantileDMatrix(X, y, weight=sample_weight, **how)
            if not merges:
                return whole
            first, twin = _distinct(X, y)
            if len(first) > _SHARE_WORTH_MERGING * len(y):
                return whole
            weights = np.bincount(twin, sample_weight)
            return xgboost.QuantileDMatrix(X[first], y[first], weight=weights, ref=whole, **how)

        matrix = memo(("quantised", params["max_bin"], merges), quantise)

        def train() -> xgboost.Booster:
            booster = xgboost.Booster(params, [matrix])
            for number in range(self.n_estimators):  # Quicker than `train`, with its callbacks.
                booster.update(matrix, number)
            return booster.reset()

        # Fewer rounds are the start of more, except where later trees reweigh earlier ones.
        is_prefix = params.get("booster", "gbtree") == "gbtree" and "rate_drop" not in params
        self.booster_ = memo(("boosted", repr(params)), train) if is_prefix else train()
        if (rounds := self.booster_.num_boosted_rounds()) != self.n_estimators:
            self.booster_ = (
                self.booster_[: self.n_estimators] if rounds > self.n_estimators else train()
            )
        return self

    def decision_function(self, X: Array) -> Array:
        return self.booster_.inplace_predict(X, predict_type="margin")


def _distinct(X: Array, y: Array) -> tuple[Array, Array]:
    """The first of each set of identical rows, and for each row the number of its set."""
    cells = np.ascontiguousarray(np.column_stack([X, y.astype(X.dtype)]))
    whole_rows = cells.view(f"V{cells.strides[0]}").ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True)[1:]


@cache
def has_gpu() -> bool:
    """Whether XGBoost can train on a GPU in this process. It falls back silently if not."""
    with warnings.catch_warnings(action="ignore"):
        try:
            rows = xgboost.DMatrix(np.eye(2), [0, 1], nthread=1)
            booster = xgboost.train({"device": "cuda", "verbosity": 0, "nthread": 1}, rows, 1)
        except xgboost.core.XGBoostError:
            return False
    return "cuda" in json.loads(booster.save_config())["learner"]["generic_param"]["device"]
