"""Stages that many trials need, such as a trained GAN: run once, and kept by the driver."""

from collections.abc import Collection
from typing import Any

from rarefind.evaluation.training_rows import SharedTask
from rarefind.study.running_trial import RunningTrial

_MOST_KEPT = 64


class SharedStages:
    def __init__(self) -> None:
        self._results: dict[str | None, list[Any]] = {}

    def keep(self, key: str | None, result: list[Any]) -> None:
        self._results = dict([*self._results.items(), (key, result)][-_MOST_KEPT:])

    def release(self, trials: Collection[RunningTrial]) -> None:
        """Start the folds of trials whose stage is here. Of the rest, one per stage makes it."""
        being_made = {trial.needs for trial in trials if trial.is_making}
        for trial in (trial for trial in trials if trial.needs):
            if trial.needs in self._results:
                trial.start_folds(self._results[trial.needs])
            elif trial.needs not in being_made:
                trial.is_making, trial.ready = (
                    True,
                    [SharedTask(trial.plan.proposal, trial.plan.params, trial.features)],
                )
                being_made.add(trial.needs)
