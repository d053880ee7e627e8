"""Teach one small booster what an ensemble knows.

A student learns from teachers that were fitted on its own training rows and on no others, so its
scores on a fold's validation rows are as far out of fold as any trial's. Most of its lessons are
made-up rows, which show it far more of the teachers than the real ones can (Bucila et al., 2006).
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rarefind.arrays import Array
from rarefind.evaluation.workspace import Workspace
from rarefind.features.feature_set import SharedBlocks
from rarefind.features.fitted import Inputs, widened
from rarefind.methods.catalog import freeze
from rarefind.methods.learners.xgboost import XGBoost
from rarefind.model.members import FoldModel, Member
from rarefind.model.scorer import Scorer

_LESSONS_PER_ROW, _FEWEST_LESSONS, _MOST_LESSONS = 4, 10_000, 60_000
_MOST_CELLS = 10_000_000
_SHARE_SWAPPED = 0.25
_MOST_TREES = 600
_booster = partial(XGBoost, max_depth=6, learning_rate=0.1, colsample_bytree=0.7, max_bin=64)


@dataclass(frozen=True)
class StudentTask:
    teachers: list[Member]  # Each with the one fold model that was fitted on `rows`.
    features: FoldModel  # The student takes its transforms and its preparation.
    rows: Array
    validation: Array
    blocks: SharedBlocks

    def run(self, workspace: Workspace) -> tuple[tuple[Array, FoldModel], None]:
        """Its scores on the validation rows, not yet calibrated, and the student."""
        problem, transforms = workspace.problem, self.features.transforms
        preparation = replace(self.features.preparation, native=True)
        with workspace.stage("fit"):
            real, labels = workspace.inputs(self.rows, self.blocks), problem.table.labels[self.rows]
            lessons = _made_up(real, labels, problem.goal.classes, problem.seed)
            X = preparation.transform(widened(lessons, transforms))
            X, y, weights = _as_labels(X, Scorer(self.teachers).probabilities(lessons))
            rounds = max(min(_MOST_TREES // problem.goal.classes, 200), 20)
            booster = _booster(
                n_estimators=rounds,
                n_jobs=workspace.machine.threads,
                random_state=problem.seed,
            )
            coded = range(X.shape[1] - len(preparation.categorical), X.shape[1])
            predictor = freeze(booster.fit(X, y, weights, categories=coded), X, y)
            model = FoldModel(
                preparation, predictor, np.ones(problem.goal.classes, bool), transforms
            )
            unseen = widened(workspace.inputs(self.validation, self.blocks), transforms)
            return (model.scores(preparation.transform(unseen)), model), None


def lessons_for(values: Array, classes: int) -> int:
    rows, columns = values.shape
    wanted = min(max(_LESSONS_PER_ROW * rows, _FEWEST_LESSONS), _MOST_LESSONS)
    return min(wanted, _MOST_CELLS // ((columns + 1) * (1 if classes == 2 else classes)) + 100)


def _made_up(real: Inputs, labels: Array, classes: int, seed: int) -> Inputs:
    """Rows with some cells from another of their class. Rare classes get more than their share."""
    rng, sizes = np.random.default_rng(seed), np.bincount(labels)
    chances = sizes[labels] ** -0.5
    count = lessons_for(real.values, classes)
    rows = rng.choice(len(labels), count, p=chances / chances.sum())
    firsts = np.cumsum(sizes) - sizes
    donors = labels.argsort(kind="stable")[firsts[labels[rows]] + rng.integers(sizes[labels[rows]])]
    lessons = real.take(rows)
    shares = rng.uniform(0, 2 * _SHARE_SWAPPED, (count, 1))
    is_swapped = rng.random(lessons.values.shape) < shares
    return Inputs(np.where(is_swapped, real.values[donors], lessons.values), lessons.blocks)


def _as_labels(X: Array, taught: Array) -> tuple[Array, Array, Array | None]:
    """Of two classes a label may be a probability. Of more, a row comes once per likely class."""
    if taught.shape[1] == 2:
        return X, taught[:, 1], None
    rows, y = np.nonzero(taught >= np.minimum(1e-4, taught.max(axis=0)))
    return X[rows], y, taught[rows, y]
