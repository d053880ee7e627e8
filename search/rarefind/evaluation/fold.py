"""One fold of one trial, as cached stages: prepare, resample, fit, score."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarefind.arrays import Array, Memo
from rarefind.decision.calibration import fit_calibration
from rarefind.decision.measures import Measures
from rarefind.decision.tuning import tune
from rarefind.evaluation.goals import truth_of
from rarefind.evaluation.toolkit import Params, keywords, part
from rarefind.evaluation.workspace import Problem, Workspace
from rarefind.methods.preparation import Preparation, fit_preparation
from rarefind.model.freezing import freeze
from rarefind.model.members import FoldModel
from rarefind.model.predictors import Predictor


@dataclass(frozen=True)
class FoldScores:
    scores: Array  # Validation rows by classes, not yet calibrated.
    glance: float  # The metric with a rule tuned on these same rows. It serves pruning only.
    rows_before: Array
    rows_after: Array
    seconds: dict[str, float]


@dataclass(frozen=True)
class _Prepared:
    preparation: Preparation
    X: Array  # Training rows, with categories as codes.
    y: Array
    weights: Array | None
    validation: Array


@dataclass(frozen=True)
class _Training:
    X: Array
    y: Array
    weights: Array | None


@dataclass(frozen=True)
class FoldTask:
    proposal: int
    fold: int
    params: Params

    def run(self, workspace: Workspace) -> tuple[FoldScores, FoldModel]:
        problem, cache = workspace.problem, workspace.cache
        # All trials share a fold's seed, so they share its stages and differ only by design.
        seed = int(np.random.SeedSequence([problem.seed, self.fold]).generate_state(1)[0] >> 1)
        prepared_key = (self.fold, repr(part(self.params, "prepare")))
        training_key = (
            prepared_key,
            self.params["resampler"],
            repr(part(self.params, "resampler")),
        )
        with workspace.stage("prepare"):
            prepared = cache(prepared_key, lambda: self._prepare(problem))
        with workspace.stage("resample"):
            memo = cache.under(prepared_key)
            training = cache(training_key, lambda: self._resample(problem, prepared, seed, memo))
        with workspace.stage("fit"):
            before, after = (
                np.bincount(y, minlength=problem.goal.classes) for y in (prepared.y, training.y)
            )
            predictor = self._fit(workspace, training, seed, cache.under(training_key))
        with workspace.stage("score"):
            # Scored through a copy, so that the model handed back holds no library objects.
            model = FoldModel(prepared.preparation, predictor, after > 0)
            twin = replace(model, predictor=predictor and replace(predictor))  # type: ignore[type-var]
            scores = twin.scores(prepared.validation).astype(np.float32)
            if not np.isfinite(scores).all():
                raise ValueError("the learner gave scores that are not finite")
        with workspace.stage("rule"):
            glance = self._glance(problem, scores)
        return FoldScores(scores, glance, before, after, workspace.seconds), model

    def _prepare(self, problem: Problem) -> _Prepared:
        table, rows = problem.table, problem.splits.train(self.fold)
        if table.weights is not None:
            rows = rows[table.weights[rows] > 0]
        is_category = [column.kind == "category" for column in table.columns]
        values = table.values[rows]
        preparation = fit_preparation(values, is_category, **part(self.params, "prepare"))
        return _Prepared(
            preparation=preparation,
            X=preparation.compact(values),
            y=table.labels[rows],
            weights=None if table.weights is None else table.weights[rows],
            validation=preparation.transform(table.values[problem.splits.validation(self.fold)]),
        )

    def _resample(self, problem: Problem, prepared: _Prepared, seed: int, memo: Memo) -> _Training:
        from rarefind.methods.sampling import Resampler, Rows

        expand, nominal = prepared.preparation.expand, prepared.preparation.nominal.tolist()
        sampler = problem.toolkit.build(
            "resampler", self.params, random_state=seed, categorical_features=nominal
        )
        if sampler is None:
            X, y, origin = expand(prepared.X), prepared.y, slice(None)
        elif isinstance(sampler, Resampler):
            rows = sampler.resample(
                Rows(prepared.X, prepared.y, np.arange(len(prepared.y)), nominal, memo)
            )
            X, y, origin = expand(rows.X), rows.y, rows.origin  # type: ignore[assignment]
        else:
            return _resampled_by_plugin(sampler, prepared)
        weights = None if prepared.weights is None else prepared.weights[origin]
        if hasattr(sampler, "weights"):
            weights = sampler.weights(y) * (1 if weights is None else weights)
        return _Training(X, y, None if weights is None else weights / weights.mean())

    def _fit(
        self, workspace: Workspace, training: _Training, seed: int, memo: Memo
    ) -> Predictor | None:
        seen, y = np.unique(training.y, return_inverse=True)  # Learners want classes 0 to K-1.
        if len(seen) < 2:
            return None
        learner = workspace.problem.toolkit.build(
            "learner",
            self.params,
            random_state=seed,
            n_jobs=workspace.threads,
            device="cuda" if workspace.on_gpu else "cpu",
        )
        extras: dict[str, Any] = {"sample_weight": training.weights, "memo": memo}
        taken = keywords(type(learner).fit)
        learner.fit(
            training.X, y, **{k: v for k, v in extras.items() if k in taken and v is not None}
        )
        return freeze(learner, training.X, y)

    def _glance(self, problem: Problem, scores: Array) -> float:
        goal = replace(problem.goal, limits=())
        truth = truth_of(problem.table).take(problem.splits.validation(self.fold))
        try:
            probabilities = fit_calibration(scores, truth).probabilities(scores)
            decisions = tune(goal, truth, probabilities).decide(probabilities, truth.amounts)
            return float(
                np.nan_to_num(Measures(goal, truth, probabilities, decisions).value(goal.metric))
            )
        except ValueError:  # A custom metric may refuse a fold that lacks a class.
            return 0.0


def _resampled_by_plugin(sampler: Any, prepared: _Prepared) -> _Training:
    """It sees codes only if it knows about categories, and one-hot columns otherwise."""
    expand = prepared.preparation.expand
    knows_codes = "categorical_features" in keywords(type(sampler).__init__)
    X, y = sampler.fit_resample(
        prepared.X.copy() if knows_codes else expand(prepared.X), prepared.y.copy()
    )
    X, y = np.ascontiguousarray(expand(X) if knows_codes else X, np.float32), np.asarray(y)
    if prepared.weights is None:
        return _Training(X, y, None)
    if len(origin := getattr(sampler, "sample_indices_", ())) == len(y):
        weights = prepared.weights[origin]
    else:
        weights = np.bincount(prepared.y, prepared.weights)[y] / np.bincount(prepared.y)[y]
    return _Training(X, y, weights / weights.mean())
