"""Score a whole trial from its folds: calibrate, tune the rule, and judge it cross-fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.calibration import calibration_for
from rarefind.decision.ensemble import TiltedLoss
from rarefind.decision.measures import Measures, reported_metrics
from rarefind.decision.rule import rule_to_json
from rarefind.decision.tuning import cross_fitted, shortfall, tune
from rarefind.evaluation.workspace import Workspace


@dataclass(frozen=True)
class TrialScores:
    probabilities: Array
    decisions: Array  # Cross-fitted.
    findings: dict[str, Any]  # Fields of the trial's record.


@dataclass(frozen=True)
class ScoreTask:
    scores: list[Array]  # One per fold.

    def run(self, workspace: Workspace) -> tuple[TrialScores, None]:
        problem = workspace.problem
        goal, splits, truth = problem.goal, problem.splits, problem.scored
        with workspace.stage("rule"):
            validated = np.concatenate([splits.validation(fold) for fold in range(len(splits))])
            rows, scores = np.searchsorted(splits.scored, validated), np.concatenate(self.scores)
            calibration = calibration_for(goal, scores, truth.take(rows))
            # Each row has one score per round of folds; they are averaged, as the model will.
            by_row = calibration.probabilities(scores)[np.argsort(rows, kind="stable")]
            probabilities = (
                by_row.reshape(-1, splits.repeats, goal.classes).mean(axis=1).astype(np.float32)
            )
            rule = tune(goal, truth, probabilities)
            decisions = cross_fitted(goal, truth, probabilities, splits.parts)
            measures = Measures(goal, truth, probabilities, decisions)
            metrics = {name: float(measures.value(name)) for name in reported_metrics(goal)}
            if not np.isfinite(metrics[goal.metric]):
                raise ValueError(f"the metric is {metrics[goal.metric]}")
            loss = TiltedLoss(truth, goal.classes)
            findings = {
                "value": metrics[goal.metric],
                "shortfall": shortfall(goal, truth, rule.decide(probabilities, truth.amounts)),
                "loss": loss(loss.terms(probabilities)),
                "metrics": metrics,
                "per_class": {
                    k: measures.per_class(k).tolist() for k in ("precision", "recall", "f1")
                },
                "rule": {key: part for key, part in rule_to_json(rule).items() if key != "costs"},
                "calibration": {"slope": calibration.slope, "biases": calibration.biases.tolist()},
            }
        return TrialScores(probabilities, decisions.astype(np.int16), findings), None
