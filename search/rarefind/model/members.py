"""The parts of a delivered model: one member per trial, one fold model per fold."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.config.configuration import Config, Params
from rarefind.decision.calibration import Calibration, logarithms
from rarefind.features.fitted import Inputs, Transform, widened
from rarefind.features.preparation import Preparation
from rarefind.methods.learners.predictor import Predictor

_SURE = 12.0  # In log-odds. Past this a gap grows only slowly, so one wild row cannot rule the fit.
_CELLS_AT_A_TIME = 1_000_000
_FEWEST_ROWS_FOR_THREADS = 500


@dataclass(frozen=True)
class FoldModel:
    preparation: Preparation
    predictor: Predictor | None  # None where the fold had a single class to learn from.
    seen: Array  # For each class, whether the fold trained on it.
    transforms: list[Transform] = field(default_factory=list)  # Those of its feature sources.

    def prepare(self, inputs: Inputs) -> Array:
        return self.preparation.transform(widened(inputs, self.transforms))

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
    params: Params
    weight: float
    calibration: Calibration
    folds: list[FoldModel]

    @cached_property
    def config(self) -> Config:
        return Config.of(self.params)


def fold_probabilities(
    members: list[Member], inputs: Inputs, fold: int, *, logs: bool = False
) -> Array:
    """The ensemble as one fold knows it. Members that prepare alike share the work."""
    prepared: dict[tuple[str, bool], Array] = {}
    summed = np.zeros((len(inputs), len(members[0].calibration.biases)))
    for member in members:
        model = member.folds[fold]
        key = member.config.preparation_key, model.preparation.native
        if key not in prepared:
            prepared[key] = model.prepare(inputs)
        own = member.calibration.probabilities(model.scores(prepared[key]))
        summed += member.weight * (logarithms(own) if logs else own)
    return summed


def mean_probabilities(members: list[Member], inputs: Inputs) -> Array:
    summed = _sum_over_folds(members, inputs, logs=False)
    return summed / summed.sum(axis=1, keepdims=True)


def mean_logarithms(members: list[Member], inputs: Inputs) -> Array:
    """Of the probabilities. The difference of two is linear in whatever the members' scores are."""
    return _sum_over_folds(members, inputs, logs=True) / len(members[0].folds)


def _sum_over_folds(members: list[Member], inputs: Inputs, *, logs: bool) -> Array:
    """A bounded number of rows at a time."""
    folds, classes = range(len(members[0].folds)), len(members[0].calibration.biases)
    summed = np.zeros((len(inputs), classes))
    added = max(sum(len(t.features()) for t in member.folds[0].transforms) for member in members)
    step = max(_CELLS_AT_A_TIME // (inputs.values.shape[1] + added + classes), 1)
    threaded = len(inputs) >= _FEWEST_ROWS_FOR_THREADS
    if threaded:  # Libraries are imported on first use, which is unsafe from two threads.
        fold_probabilities(members, inputs.take(slice(1)), 0)
    with ThreadPoolExecutor(min(len(folds), allocation.cores())) as pool:
        for start in range(0, len(inputs), step):
            rows = slice(start, start + step)
            predict = partial(fold_probabilities, members, inputs.take(rows), logs=logs)
            summed[rows] = sum((pool.map if threaded else map)(predict, folds))
    return summed
