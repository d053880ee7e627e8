"""What a trial will cost, from formulas and never from a clock."""

from functools import lru_cache

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Config
from rarefind.data.columns import CategoryColumn
from rarefind.evaluation.column_screening import screenable
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import FeatureSet
from rarefind.methods.method import Work
from rarefind.methods.one_hot import MOST_LEVELS
from rarefind.methods.toolkit import describe

_SECONDS_PER_SCORE = 3e-7  # Calibrating and ruling on one row's score for one class.
_MOST_REMEMBERED = 10_000


class CostModel:
    def __init__(self, problem: Problem, features: FeatureSet) -> None:
        table, splits = problem.table, problem.splits
        self._space, self._features, self._folds = problem.toolkit.space, features, len(splits)
        self._counts = splits.training_counts(table).max(axis=0)
        self._validated = len(splits.scored) * splits.repeats / len(splits)
        self._levels = [len(c.levels) for c in table.columns if isinstance(c, CategoryColumn)]
        numbers = len(table.columns) - len(self._levels)
        self._width = numbers + sum(min(levels, MOST_LEVELS) for levels in self._levels)
        self._screenable = len(screenable(table))
        self.seconds = lru_cache(_MOST_REMEMBERED)(self._seconds)

    def rows(self, config: Config) -> float:
        """Those that one fold trains on and scores."""
        return float(self._training(config).sum() + self._validated)

    def _training(self, config: Config) -> Array:
        return np.minimum(self._counts, config.fidelity.rows or np.inf)

    def _seconds(self, config: Config) -> float:
        """For all folds, on one core."""
        resampler = describe(self._space, "resampler", config.resampler.name)
        learner = describe(self._space, "learner", config.learner.name)
        before = after = self._training(config)
        if resampler.sizes:
            after = resampler.sizes(before, config.resampler.options.get("ratio", 1.0))
        left_out = max(self._screenable - (config.fidelity.columns or self._screenable), 0)
        width, classes = self._width - left_out + self._features.width(config), len(before)
        resampling = Work(max(before.sum(), after.sum()), width, classes, config.resampler.options)
        fitting = Work(after.sum(), width, classes, config.learner.options, self._levels)
        scoring = self._validated * (_SECONDS_PER_SCORE * classes + learner.scoring(fitting))
        seconds = resampler.cost(resampling) + (learner.cost(fitting) + scoring)
        seconds += self._features.seconds(config, self.rows(config))
        return float(seconds * self._folds)
