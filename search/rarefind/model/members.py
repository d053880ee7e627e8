"""The parts of a delivered model: one member per trial, one fold model per fold."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.decision.calibration import Calibration
from rarefind.features.images.backbones import Extractor
from rarefind.features.preparation import Preparation
from rarefind.methods.learners.predictor import Predictor

ImageFeatures: TypeAlias = Mapping[Extractor, Array]
_SURE = 12.0  # In log-odds. Past this a gap grows only slowly, so one wild row cannot rule the fit.
_CELLS_AT_A_TIME = 1_000_000
_FEWEST_ROWS_FOR_THREADS = 500


@dataclass(frozen=True)
class FoldModel:
    preparation: Preparation
    predictor: Predictor | None  # None where the fold had a single class to learn from.
    seen: Array  # For each class, whether the fold trained on it.

    def scores(self, prepared: Array) -> Array:
        """Each class's distance below the leading one."""
        scores = np.full((len(self.seen), len(prepared)), -_SURE)
        if self.predictor is None:
            scores[self.seen] = 0
            return scores.T
        own = np.ascontiguousarray(self.predictor.scores(prepared).T, float)
        gaps = own.max(axis=0) - own
        scores[self.seen] = -np.minimum(gaps, _SURE) - np.log1p(np.maximum(gaps - _SURE, 0))
        return scores.T


@dataclass(frozen=True)
class Member:
    trial: int
    params: dict[str, Any]
    weight: float
    calibration: Calibration
    folds: list[FoldModel]

    @property
    def extractor(self) -> Extractor | None:
        return Extractor.of(self.params)


def preparation_key(params: Mapping[str, Any]) -> str:
    return repr(
        sorted(item for item in params.items() if item[0].startswith(("prepare.", "image.")))
    )


def rows_of(features: ImageFeatures, rows: Array | slice) -> ImageFeatures:
    return {extractor: whole[rows] for extractor, whole in features.items()}


def fold_probabilities(
    members: list[Member], values: Array, features: ImageFeatures, fold: int
) -> Array:
    """The ensemble as one fold knows it. Members that prepare alike share the work."""
    prepared: dict[str, Array] = {}
    summed = np.zeros((len(values), len(members[0].calibration.biases)))
    for member in members:
        model, key = member.folds[fold], preparation_key(member.params)
        if key not in prepared:
            extractor = member.extractor
            whole = np.hstack([values, features[extractor]]) if extractor else values
            prepared[key] = model.preparation.transform(whole)
        summed += member.weight * member.calibration.probabilities(model.scores(prepared[key]))
    return summed


def mean_probabilities(members: list[Member], values: Array, features: ImageFeatures) -> Array:
    """The mean over folds, a bounded number of encoded rows at a time."""
    folds, classes = range(len(members[0].folds)), len(members[0].calibration.biases)
    summed = np.zeros((len(values), classes))
    width = values.shape[1] + sum(whole.shape[1] for whole in features.values())
    step = max(_CELLS_AT_A_TIME // (width + classes), 1)
    threaded = len(values) >= _FEWEST_ROWS_FOR_THREADS
    if threaded:  # Libraries are imported on first use, which is unsafe from two threads.
        fold_probabilities(members, values[:1], rows_of(features, slice(1)), 0)
    with ThreadPoolExecutor(min(len(folds), allocation.threads())) as pool:
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            predict = partial(fold_probabilities, members, values[rows], rows_of(features, rows))
            summed[rows] = sum((pool.map if threaded else map)(predict, folds))
    return summed / summed.sum(axis=1, keepdims=True)
