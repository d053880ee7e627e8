"""What the search as a whole shows, whatever the operating point."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rarefind.decision.selection import corrected_estimate, paired_difference
from rarefind.record.array_files import has_scores, load_scores
from rarefind.record.documents import Interval, Spread
from rarefind.record.study import Study
from rarefind.record.trial import Trial, complete


def resampling_verdict(study: Study, trials: list[Trial]) -> dict[str, Any] | None:
    """The best resampled trial against the best without, on the same rows."""
    goal = study.problem.goal
    resampled, plain = (
        next(_with_scores(study, [t for t in trials if t.resampled == kind]), None)
        for kind in (True, False)
    )
    if not resampled or not plain:
        return None
    first, second = (load_scores(study.folder, trial.number) for trial in (resampled, plain))
    difference = paired_difference(goal, study.problem.scored, first, second, study.settings.seed)
    worst, best = sorted((goal.sign * difference["low"], goal.sign * difference["high"]))
    outcome = "helped" if worst > 0 else "hurt" if best < 0 else "unclear"
    # Scores inside and outside the limits cannot be compared.
    if by_limits := bool(resampled.shortfall) != bool(plain.shortfall):
        outcome = "hurt" if resampled.shortfall else "helped"
    return {
        "outcome": outcome,
        "by_limits": by_limits,
        "difference": difference,
        "resampled": {"trial": resampled.number, "title": resampled.title, "cv": resampled.value},
        "plain": {"trial": plain.number, "title": plain.title, "cv": plain.value},
    }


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
