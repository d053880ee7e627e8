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
from rarefind.evaluation.training_rows import (
    Training,
    fold_seed,
    prepared,
    resampled,
)
from rarefind.evaluation.workspace import Problem, Workspace
from rarefind.features.feature_set import SharedBlocks
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.toolkit import keywords
from rarefind.model.freezing import freeze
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
            predictor, diagnostics = self._fit(workspace, training)
        with workspace.stage("score"):
            before = np.bincount(
                problem.table.labels[problem.splits.train(self.fold)],
                minlength=problem.goal.classes,
            )
            after = np.bincount(training.y, minlength=problem.goal.classes)
            model = FoldModel(fold.preparation, predictor, after > 0, fold.transforms)
            scores = model.scores(fold.validation).astype(np.float32)
            if not np.isfinite(scores).all():
                raise ValueError("the learner gave scores that are not finite")
        with workspace.stage("rule"):
            value = self._quick_value(problem, scores)
        found = FoldScores(scores, value, before, after, training.diagnostics | diagnostics)
        return found, replace(model, predictor=copy.copy(predictor))  # Without what scoring built.

    def _fit(
        self, workspace: Workspace, training: Training
    ) -> tuple[Predictor | None, dict[str, list[float]]]:
        seen, y = np.unique(training.y, return_inverse=True)  # Learners want classes 0 to K-1.
        if len(seen) < 2:
            return None, {}
        problem, machine = workspace.problem, workspace.machine
        learner = problem.toolkit.build(
            "learner",
            self.config.params,
            random_state=fold_seed(problem, self.fold),
            n_jobs=machine.threads,
            device="auto" if machine.may_use_gpu else "cpu",
        )
        offered = {
            "sample_weight": training.weights,
            "row_weights": training.weights,
            "synthetic": training.synthetic,
            "parents": training.parents,
            "memo": workspace.memo(self.fold, self.config.training_key),
        }
        taken = keywords(type(learner).fit)
        learner.fit(
            training.X, y, **{k: v for k, v in offered.items() if k in taken and v is not None}
        )
        diagnostics = learner.diagnostics(seen) if hasattr(learner, "pairs_") else {}
        return freeze(learner, training.X, y), diagnostics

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
