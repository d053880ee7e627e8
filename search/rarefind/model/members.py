"""The parts of a delivered model: one member per trial, one fold model per fold."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Config, Params
from rarefind.decision.calibration import Calibration
from rarefind.features.fitted import Transform
from rarefind.features.preparation import Preparation
from rarefind.methods.learners.predictor import Predictor

STUDENT = -1  # In place of a trial's number, for a member that the ensemble has taught.

_SURE = 12.0  # In log-odds. Past this a gap grows only slowly, so one wild row cannot rule the fit.


@dataclass(frozen=True)
class FoldModel:
    preparation: Preparation
    predictor: Predictor | None  # None where the fold had a single class to learn from.
    seen: Array  # For each class, whether the fold trained on it.
    transforms: list[Transform] = field(default_factory=list)  # Those of its feature sources.

    def scores(self, prepared: Array) -> Array:
        """Each class's distance below the leading one."""
        return below_the_lead(np.ascontiguousarray(self.margins(prepared).T, float)).T

    def margins(self, prepared: Array) -> Array:
        """The learner's own scores, with a column for any class that it never saw."""
        own = self.predictor.scores(prepared) if self.predictor else np.zeros((len(prepared), 1))
        if own.shape[1] == len(self.seen):
            return own
        margins = np.full((len(prepared), len(self.seen)), -_SURE)
        margins[:, self.seen] = own - own.max(axis=1, keepdims=True).astype(float)
        return margins


def below_the_lead(margins: Array) -> Array:
    """Classes are on the first axis."""
    gaps = margins.max(axis=0) - margins
    return -np.minimum(gaps, _SURE) - np.log1p(np.maximum(gaps - _SURE, 0))


@dataclass(frozen=True)
class Member:
    trial: int
    params: Params
    weight: float
    calibration: Calibration
    folds: list[FoldModel]  # Only one, if it was fitted again on all the searched rows.

    @cached_property
    def config(self) -> Config:
        return Config.of(self.params)

    @property
    def title(self) -> str:
        return "xgboost taught by the ensemble" if self.trial == STUDENT else self.config.title
