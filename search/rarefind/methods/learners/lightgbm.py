"""LightGBM, stored as its own model text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor, by_class
from rarefind.methods.learners.stopping import Stopping, likely_rounds
from rarefind.methods.method import Method, Share, Work, estimator

if TYPE_CHECKING:
    import lightgbm

# Left to itself, LightGBM times two ways to build histograms and takes the quicker.
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}


@estimator
class LightGBM:
    """The parameters have the names and meanings of `lightgbm.LGBMClassifier`."""

    n_estimators: PositiveInt = 100
    early_stopping_rounds: NonNegativeInt | None = None
    learning_rate: PositiveFloat = 0.1
    num_leaves: Annotated[int, Field(gt=1)] = 31
    max_depth: int = -1
    min_child_samples: NonNegativeInt = 20
    min_child_weight: NonNegativeFloat = 1e-3
    min_split_gain: NonNegativeFloat = 0.0
    subsample: Share = 1.0
    colsample_bytree: Share = 1.0
    colsample_bynode: Share = 1.0
    extra_trees: bool = False
    reg_alpha: NonNegativeFloat = 0.0
    reg_lambda: NonNegativeFloat = 0.0
    max_delta_step: NonNegativeFloat = 0.0
    max_bin: Annotated[int, Field(gt=1)] = 255
    cat_smooth: NonNegativeFloat = 10.0
    cat_l2: NonNegativeFloat = 10.0
    min_data_per_group: PositiveInt = 100
    max_cat_to_onehot: PositiveInt = 4
    random_state: int | None = None
    n_jobs: int = 1

    def fit(
        self,
        X: Array,
        y: Array,
        sample_weight: Array | None = None,
        categories: Sequence[int] = (),
        stopping: Stopping | None = None,
    ) -> Self:
        import lightgbm

        params = {field.name: getattr(self, field.name) for field in fields(self)} | _REPEATABLE
        rounds, patience = params.pop("n_estimators"), params.pop("early_stopping_rounds")
        params |= {"objective": "binary", "subsample_freq": 1, "feature_pre_filter": False}
        if (classes := int(y.max()) + 1) > 2:
            params |= {"objective": "multiclass", "num_class": classes}
        rows = lightgbm.Dataset(X, y, weight=sample_weight, categorical_feature=list(categories))
        watched = []
        if stopping and patience:
            watched = [rows.create_valid(stopping.X, stopping.y, stopping.weights)]
            params["early_stopping_round"] = patience
        booster = lightgbm.train(params, rows, rounds, watched)
        self.frozen_ = LightTrees(np.frombuffer(booster.model_to_string().encode(), np.uint8))
        return self

    def decision_function(self, X: Array) -> Array:
        return self.frozen_.margins(X)


@dataclass(frozen=True)
class LightTrees(Predictor):
    text: Array  # In UTF-8, and only as far as the best round.

    def scores(self, X: Array) -> Array:
        return by_class(self.margins(X))

    def margins(self, X: Array) -> Array:
        # The model gives each fold a thread of its own.
        return np.asarray(self._booster.predict(X, raw_score=True, num_threads=1))

    def packages(self) -> set[str]:
        return {"lightgbm"}

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        import lightgbm

        return lightgbm.Booster(model_str=self.text.tobytes().decode())


def _leaves(work: Work) -> float:
    fitting = 2 + work.rows / (2 * work.get("min_child_samples", 20))
    return min(work.get("num_leaves", 31), 2 ** work.get("max_depth", 30), fitting)


def _trees(work: Work) -> float:
    return likely_rounds(work, 0.1) * work.outputs


def _cost(work: Work) -> float:
    width, leaves = work.native_width, _leaves(work)
    tried = width * work.get("colsample_bytree", 1)
    bins = min(work.get("max_bin", 255), work.rows / 3) * max(1 - len(work.levels) / width, 0)
    passes = work.rows * (7e-9 + 1.3e-9 * tried * math.log2(leaves))
    splits = leaves * (2.6e-6 + 5.6e-9 * tried * bins)
    return 0.004 + 2.5e-7 * work.rows * width + _trees(work) * (1.7e-4 + passes + splits)


METHOD = Method(
    estimator=LightGBM,
    inputs=("native", "one_hot"),
    cost=_cost,
    scoring=lambda work: 1.2e-8 * _trees(work) * math.log2(_leaves(work)),
    freeze=lambda fitted, X, y: fitted.frozen_,
    stored=(LightTrees,),
)
