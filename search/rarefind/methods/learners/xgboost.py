"""XGBoost through its native interface, which lets trials share a quantised matrix."""

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rarefind import devices
from rarefind.arrays import Array, Memo, no_memo
from rarefind.methods.learners.predictor import Predictor, by_class
from rarefind.methods.learners.stopping import Stopping, likely_rounds
from rarefind.methods.learners.trees import boosting_cost, walking_cost
from rarefind.methods.learners.xgboost_one_row import OneRowTrees
from rarefind.methods.method import Method, Sized, Work

if TYPE_CHECKING:
    import xgboost

_SHARE_WORTH_MERGING = 0.8
_MOST_LEVELS = 63  # Stored models depend on it.
_FEWEST_CELLS_FOR_A_GPU = 1_000_000  # Below that, starting its kernels takes most of the time.


class XGBoost:
    """Takes the parameters of `xgboost.XGBClassifier`."""

    def __init__(
        self, *, n_estimators: int = 100, early_stopping_rounds: int | None = None, **params: Any
    ) -> None:
        self.n_estimators, self.early_stopping_rounds = n_estimators, early_stopping_rounds
        self.params = params

    def fit(
        self,
        X: Array,
        y: Array,
        sample_weight: Array | None = None,
        memo: Memo = no_memo,
        categories: Sequence[int] = (),
        stopping: Stopping | None = None,
    ) -> Self:
        import xgboost

        classes = int(y.max()) + 1
        params = {"max_bin": 256, "verbosity": 0, "objective": "binary:logistic"}
        if classes > 2:
            params |= {"objective": "multi:softprob", "num_class": classes}
        params |= {key: value for key, value in self.params.items() if value is not None}
        if params.get("device") == "auto":
            params["device"] = _device_for(X)

        self.categories_ = list(categories)

        # Where no rows are drawn, repeated rows are the same as one that weighs more.
        merges = params.get("subsample", 1) == 1
        kinds = np.where(np.isin(np.arange(X.shape[1]), categories), "c", "q").tolist()
        typed = {"feature_types": kinds, "enable_categorical": True} if categories else {}
        how = {"max_bin": params["max_bin"], "nthread": params.get("n_jobs"), **typed}

        def quantise() -> Sized[xgboost.DMatrix]:
            matrix = _quantised(_lumped(X, categories), y, sample_weight, how, merges=merges)
            return Sized(matrix, _matrix_bytes)

        matrix = memo(("quantised", params["max_bin"], merges), quantise).value
        if stopping and self.early_stopping_rounds:
            watched = xgboost.DMatrix(
                _lumped(stopping.X, categories), stopping.y, weight=stopping.weights, **typed
            )
            booster = xgboost.train(
                params,
                matrix,
                self.n_estimators,
                evals=[(watched, "stopping")],
                early_stopping_rounds=self.early_stopping_rounds,
                verbose_eval=False,
            )
            self.booster_ = booster[: booster.best_iteration + 1]
            return self

        def train() -> xgboost.Booster:
            booster = xgboost.Booster(params, [matrix])
            for number in range(self.n_estimators):  # Quicker than `train`, with its callbacks.
                booster.update(matrix, number)
            return booster.reset()

        # Fewer rounds are the start of more, except where later trees reweigh earlier ones.
        drops = any(key.endswith("_drop") for key in params)
        is_prefix = params.get("booster", "gbtree") == "gbtree" and not drops
        shared = memo if is_prefix else no_memo
        self.booster_ = shared(("boosted", repr(params)), lambda: Sized(train(), _bytes)).value
        if (rounds := self.booster_.num_boosted_rounds()) != self.n_estimators:
            self.booster_ = (
                self.booster_[: self.n_estimators] if rounds > self.n_estimators else train()
            )
        return self

    def decision_function(self, X: Array) -> Array:
        return self.booster_.inplace_predict(_lumped(X, self.categories_), predict_type="margin")


def _quantised(
    X: Array, y: Array, weights: Array | None, how: dict[str, Any], *, merges: bool
) -> xgboost.DMatrix:
    import xgboost

    whole = xgboost.QuantileDMatrix(X, y, weight=weights, **how)
    if not merges:
        return whole
    first, twin = _distinct(X, y)
    if len(first) > _SHARE_WORTH_MERGING * len(y):
        return whole
    summed = np.bincount(twin, weights)
    return xgboost.QuantileDMatrix(X[first], y[first], weight=summed, ref=whole, **how)


def _lumped(X: Array, categories: Sequence[int]) -> Array:
    """Each level costs a bin at every split, so the rarest of very many count as one."""
    if not categories:
        return X
    X = X.copy()
    X[:, categories] = np.minimum(X[:, categories], _MOST_LEVELS)
    return X


def _matrix_bytes(matrix: xgboost.DMatrix) -> int:
    return matrix.num_row() * (3 * matrix.num_col() + 16)  # With the buffers that training adds.


def _bytes(booster: xgboost.Booster) -> int:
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
    categories: list[int] = field(default_factory=list)

    def scores(self, X: Array) -> Array:
        rows = _lumped(X, self.categories)
        if len(rows) == 1 and self._for_one_row:
            return self._for_one_row.scores(rows)
        return by_class(self._booster.inplace_predict(rows, predict_type="margin"))

    def packages(self) -> set[str]:
        return {"xgboost"}

    @cached_property
    def _booster(self) -> xgboost.Booster:
        import xgboost

        # The model gives each fold a thread of its own.
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.booster))

    @cached_property
    def _for_one_row(self) -> OneRowTrees | None:
        return OneRowTrees.of(self._booster)


def _cost(work: Work) -> float:
    rounds, leaves = likely_rounds(work, 0.3), work.get("max_leaves", math.inf)
    return boosting_cost(work, rounds, leaves, per_leaf=1e-6 * work.width)


def _freeze(fitted: XGBoost, X: Array, y: Array) -> Predictor:
    return Boosted(np.frombuffer(fitted.booster_.save_raw("ubj"), np.uint8), fitted.categories_)


METHOD = Method(
    estimator=XGBoost,
    parameters_of="xgboost:XGBClassifier",
    chooses_device=True,
    cost=_cost,
    scoring=lambda work: walking_cost(work, "n_estimators", 2e-8),
    by_position=("monotone_constraints", "interaction_constraints"),
    refused=(
        *("callbacks", "enable_categorical", "eval_metric", "feature_types", "feature_weights"),
        *("importance_type", "missing"),
    ),
    inputs=("one_hot", "native"),
    freeze=_freeze,
    stored=(Boosted,),
)
