"""XGBoost through its native interface, which lets trials share a quantised matrix."""

import json
import math
import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rarefind import devices
from rarefind.arrays import Array, Memo, no_memo
from rarefind.methods.learners.predictor import Predictor, by_class
from rarefind.methods.learners.trees import boosting_cost, walking_cost
from rarefind.methods.method import Method, Sized, Work

if TYPE_CHECKING:
    import xgboost

_SHARE_WORTH_MERGING = 0.8
_FEWEST_CELLS_FOR_A_GPU = 1_000_000  # Below that, starting its kernels takes most of the time.


class XGBoost:
    """Takes the parameters of `xgboost.XGBClassifier`."""

    def __init__(self, *, n_estimators: int = 100, **params: Any) -> None:
        self.n_estimators, self.params = n_estimators, params

    def fit(
        self, X: Array, y: Array, sample_weight: Array | None = None, memo: Memo = no_memo
    ) -> Self:
        import xgboost

        classes = int(y.max()) + 1
        params = {"max_bin": 256, "verbosity": 0, "objective": "binary:logistic"}
        if classes > 2:
            params |= {"objective": "multi:softprob", "num_class": classes}
        params |= {key: value for key, value in self.params.items() if value is not None}
        if params.get("device") == "auto":
            params["device"] = _device_for(X)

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

        key = "quantised", params["max_bin"], merges
        matrix = memo(key, lambda: Sized(quantise(), _matrix_bytes)).value

        def train() -> xgboost.Booster:
            booster = xgboost.Booster(params, [matrix])
            for number in range(self.n_estimators):  # Quicker than `train`, with its callbacks.
                booster.update(matrix, number)
            return booster.reset()

        # Fewer rounds are the start of more, except where later trees reweigh earlier ones.
        is_prefix = params.get("booster", "gbtree") == "gbtree" and "rate_drop" not in params
        shared = memo if is_prefix else no_memo
        self.booster_ = shared(("boosted", repr(params)), lambda: Sized(train(), _bytes)).value
        if (rounds := self.booster_.num_boosted_rounds()) != self.n_estimators:
            self.booster_ = (
                self.booster_[: self.n_estimators] if rounds > self.n_estimators else train()
            )
        return self

    def decision_function(self, X: Array) -> Array:
        return self.booster_.inplace_predict(X, predict_type="margin")


def _matrix_bytes(matrix: "xgboost.DMatrix") -> int:
    return matrix.num_row() * (3 * matrix.num_col() + 16)  # With the buffers that training adds.


def _bytes(booster: "xgboost.Booster") -> int:
    return 3 * len(booster.save_raw())


def _distinct(X: Array, y: Array) -> tuple[Array, Array]:
    """The first of each set of identical rows, and for each row the number of its set."""
    cells = np.ascontiguousarray(np.column_stack([X, y.astype(X.dtype)]))
    whole_rows = cells.view(f"V{cells.strides[0]}").ravel()
    return np.unique(whole_rows, return_index=True, return_inverse=True)[1:]


def _device_for(X: Array) -> str:
    if X.size < _FEWEST_CELLS_FOR_A_GPU:
        return "cpu"
    return devices.choose("XGBoost", None if has_gpu() else "its CUDA code does not run here")


@cache
def has_gpu() -> bool:
    """Whether XGBoost can train on a GPU in this process. It falls back silently if not."""
    import xgboost

    with warnings.catch_warnings(action="ignore"):
        try:
            rows = xgboost.DMatrix(np.eye(2), [0, 1], nthread=1)
            booster = xgboost.train({"device": "cuda", "verbosity": 0, "nthread": 1}, rows, 1)
        except xgboost.core.XGBoostError:
            return False
    return "cuda" in json.loads(booster.save_config())["learner"]["generic_param"]["device"]


@dataclass(frozen=True)
class Boosted(Predictor):
    booster: Array  # XGBoost's own UBJSON, which it keeps readable across versions.

    def scores(self, X: Array) -> Array:
        return by_class(self._booster.inplace_predict(X, predict_type="margin"))

    def modules(self) -> set[str]:
        return {"xgboost"}

    @cached_property
    def _booster(self) -> "xgboost.Booster":
        import xgboost

        # The model gives each fold a thread of its own.
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.booster))


def _cost(work: Work) -> float:
    rounds, leaves = work.get("n_estimators", 100), work.get("max_leaves", math.inf)
    return boosting_cost(work, rounds, leaves, per_leaf=1e-6 * work.width)


METHOD = Method(
    estimator=XGBoost,
    parameters_of="xgboost:XGBClassifier",
    chooses_device=True,
    cost=_cost,
    scoring=lambda work: walking_cost(work, "n_estimators", 2e-8),
    by_position=("monotone_constraints", "interaction_constraints"),
    refused=(
        *("callbacks", "early_stopping_rounds", "enable_categorical", "eval_metric"),
        *("feature_types", "feature_weights", "importance_type", "missing"),
    ),
    freeze=lambda fitted, X, y: Boosted(np.frombuffer(fitted.booster_.save_raw("ubj"), np.uint8)),
    stored=(Boosted,),
)
