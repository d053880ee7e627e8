"""Estimates for the search as a whole, whatever the operating point."""

from collections.abc import Iterator

import numpy as np

from rarefind.decision.selection import corrected_estimate
from rarefind.record.array_files import has_scores, load_scores
from rarefind.record.documents import Interval, Spread
from rarefind.record.study import Study
from rarefind.record.trial import Trial, complete


def estimate_without_holdout(study: Study, trials: list[Trial]) -> Interval | None:
    if len(study.splits.holdout):
        return None
    problem, eligible = study.problem, list(_with_scores(study, trials))
    nearest = min(trial.shortfall for trial in eligible)
    outputs = (load_scores(study.folder, t.number) for t in eligible if t.shortfall == nearest)
    return corrected_estimate(problem.goal, problem.scored, outputs, problem.seed)


def _with_scores(study: Study, trials: list[Trial]) -> Iterator[Trial]:
    """The best first. A damaged file is made again only for trials that could be in the model."""
    ranked = sorted(complete(trials), key=lambda trial: trial.rank(study.problem.goal.sign))
    return (trial for trial in ranked if has_scores(study.folder, trial.number))


def nested_estimate(study: Study) -> dict[str, Spread] | None:
    tests = [folder.finished_result()["holdout"] or {} for folder in study.folder.with_outer()[:-1]]
    if not tests:
        return None
    metrics: dict[str, Spread] = {}
    for name in tests[0]:
        values = [test[name]["value"] for test in tests]
        mean, std = float(np.mean(values)), float(np.std(values, ddof=1))
        metrics[name] = {"mean": mean, "std": std, "folds": values}
    return metrics
