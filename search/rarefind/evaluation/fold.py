"""One fold of one trial, as cached stages: prepare, resample, fit, score."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Config
from rarefind.decision.calibration import calibration_for
from rarefind.decision.goal_settings import truth_of
from rarefind.decision.measures import Measures
from rarefind.decision.tuning import tune
from rarefind.evaluation.fitting import fit_learner
from rarefind.evaluation.training_rows import (
    Prepared,
    Training,
    prepared,
    resampled,
)
from rarefind.evaluation.workspace import Problem, Workspace
from rarefind.features.feature_set import SharedBlocks
from rarefind.model.members import FoldModel


@dataclass(frozen=True)
class FoldScores:
    scores: Array  # Validation rows by classes, not yet calibrated.
    value: float  # The metric with a rule tuned on these same rows. It serves pruning only.
    rows_before: Array
    rows_after: Array
    diagnostics: dict[str, list[float]]


@dataclass(frozen=True)
class FoldTask:
    fold: int
    config: Config
    blocks: SharedBlocks
    shared: object = None  # This fold's part of what a `SharedTask` gave.

    def run(self, workspace: Workspace) -> tuple[FoldScores, FoldModel]:
        problem = workspace.problem
        with workspace.stage("prepare"):
            fold = prepared(workspace, self.config, self.fold, self.blocks)
        with workspace.stage("resample"):
            training = resampled(workspace, self.config, self.fold, fold, self.shared)
        with workspace.stage("fit"):
            predictor, diagnostics = fit_learner(workspace, self.config, self.fold, fold, training)
        with workspace.stage("score"):
            before = np.bincount(
                problem.table.labels[problem.splits.train(self.fold)],
                minlength=problem.goal.classes,
            )
            after = np.bincount(training.y, minlength=problem.goal.classes)
            model = FoldModel(training.preparation, predictor, after > 0, fold.transforms)
            scores = model.scores(self._validation(workspace, fold, training)).astype(np.float32)
            if not np.isfinite(scores).all():
                raise ValueError("the learner gave scores that are not finite")
        with workspace.stage("rule"):
            value = self._quick_value(problem, scores)
        found = FoldScores(scores, value, before, after, training.diagnostics | diagnostics)
        return found, replace(model, predictor=copy.copy(predictor))  # Without what scoring built.

    def _validation(self, workspace: Workspace, fold: Prepared, training: Training) -> Array:
        memo, form = workspace.memo(self.fold, self.config.preparation_key), training.preparation
        return memo(("validation", form.native), lambda: form.expand(fold.validation))

    def _quick_value(self, problem: Problem, scores: Array) -> float:
        goal = problem.pruning_goal or replace(problem.goal, limits=())
        truth = truth_of(problem.table).take(problem.splits.validation(self.fold))
        try:
            probabilities = calibration_for(goal, scores, truth).probabilities(scores)
            decisions = tune(goal, truth, probabilities).decide(probabilities, truth.amounts)
            return float(
                np.nan_to_num(Measures(goal, truth, probabilities, decisions).value(goal.metric))
            )
        except ValueError:  # A custom metric may refuse a fold that lacks a class.
            return 0.0
