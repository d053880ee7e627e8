"""CatBoost, stored in its own binary format."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor, by_class
from rarefind.methods.learners.stopping import Stopping, likely_rounds
from rarefind.methods.method import Method, Share, Work, estimator

if TYPE_CHECKING:
    import catboost

_FEWEST_ROWS_TO_SAMPLE = 20  # CatBoost fails where a draw may be empty.
_MOST_ROWS_AS_OBJECTS = 200  # For so few, a frame takes longer to make than to score.


@estimator
class CatBoost:
    """The parameters have the names and meanings of `catboost.CatBoostClassifier`."""

    n_estimators: PositiveInt = 100
    early_stopping_rounds: NonNegativeInt | None = None
    learning_rate: Share = 0.1
    depth: Annotated[int, Field(ge=1, le=16)] = 6
    l2_leaf_reg: PositiveFloat = 3.0
    random_strength: NonNegativeFloat = 1.0
    subsample: Share = 0.8
    colsample_bylevel: Share = 1.0
    border_count: PositiveInt = 254
    one_hot_max_size: Annotated[int, Field(ge=0, le=255)] = 2
    max_ctr_complexity: PositiveInt = 4
    leaf_estimation_iterations: PositiveInt = 1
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
        import catboost

        params = {key: value for key, value in vars(self).items() if key != "frozen_"}
        if len(y) < _FEWEST_ROWS_TO_SAMPLE:
            params["subsample"] = 1.0
        model = catboost.CatBoostClassifier(
            thread_count=params.pop("n_jobs"),
            bootstrap_type="MVS",
            allow_writing_files=False,
            logging_level="Silent",
            **params | {"early_stopping_rounds": self.early_stopping_rounds or None},
        )
        watched = None
        if stopping and self.early_stopping_rounds:
            watched = _pool(stopping.X, categories, stopping.y, stopping.weights)
        model.fit(_pool(X, categories, y, sample_weight), eval_set=watched)
        with tempfile.TemporaryDirectory(prefix="rarefind-") as scratch:
            model.save_model(str(file := Path(scratch, "model.cbm")))
            self.frozen_ = SymmetricTrees(np.fromfile(file, np.uint8), list(categories))
        return self

    def decision_function(self, X: Array) -> Array:
        return self.frozen_.margins(X)


def _pool(
    X: Array, categories: Sequence[int], y: Array | None = None, weights: Array | None = None
) -> catboost.Pool:
    """CatBoost refuses a category whose codes are floats."""
    import catboost

    cells: Array | pd.DataFrame = X
    if categories and len(X) <= _MOST_ROWS_AS_OBJECTS:
        cells = X.astype(object)
        cells[:, categories] = X[:, categories].astype(int)
    elif categories:
        cells = pd.DataFrame(X).astype(dict.fromkeys(categories, np.int32))
    return catboost.Pool(cells, y, list(categories), weight=weights, thread_count=1)


@dataclass(frozen=True)
class SymmetricTrees(Predictor):
    model: Array
    categories: list[int]

    def scores(self, X: Array) -> Array:
        return by_class(self.margins(X))

    def margins(self, X: Array) -> Array:
        # The model gives each fold a thread of its own.
        return self._model.predict(_pool(X, self.categories), "RawFormulaVal", thread_count=1)

    def packages(self) -> set[str]:
        return {"catboost"}

    @cached_property
    def _model(self) -> catboost.CatBoost:
        import catboost

        return catboost.CatBoost().load_model(blob=self.model.tobytes())


def _cost(work: Work) -> float:
    width, depth, share = work.native_width, work.get("depth", 6), work.get("colsample_bylevel", 1)
    # A category that is not one-hot gets running target statistics, alone and in combinations.
    rated = sum(levels > work.get("one_hot_max_size", 2) for levels in work.levels)
    statistics = rated * (1.7e-8 * work.get("max_ctr_complexity", 4) - 3e-9)
    passes = work.rows * (1.2e-8 + share * depth * (1.7e-9 * width + statistics))
    borders = max(width - len(work.levels), 0) * work.get("border_count", 254)
    each_round = 2.1e-4 + work.outputs * (passes + 1e-8 * 2**depth * share * borders)
    return 0.016 + 1.9e-7 * work.rows * width + likely_rounds(work, 0.1) * each_round


METHOD = Method(
    estimator=CatBoost,
    inputs=("native", "one_hot"),
    cost=_cost,
    scoring=lambda work: 2e-6 + 1e-9 * likely_rounds(work, 0.1) * work.outputs,
    freeze=lambda fitted, X, y: fitted.frozen_,
    stored=(SymmetricTrees,),
)
