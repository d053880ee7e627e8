"""Make again what a crash lost of finished trials: their fold models, or a file of scores."""

from collections.abc import Iterator, Sequence
from functools import partial

from rarefind.errors import SearchError
from rarefind.execution.scheduler import Scheduler
from rarefind.execution.trial_run import SharedStages, TrialRun
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import FoldModel
from rarefind.record.array_files import has_scores, save_scores
from rarefind.record.study import Study
from rarefind.record.trial import State, Trial
from rarefind.tasks import Capacity, Order, TimeLimit

_MOST_RUNS = 3  # A trial runs again if a node leaves with its fold models.


class Refit:
    prefers_gpu = False

    def __init__(self, study: Study, features: FeatureSet, scheduler: Scheduler) -> None:
        self._study, self._features, self._scheduler = study, features, scheduler
        self._stages = SharedStages()
        self._runs: list[TrialRun] = []
        self._models: dict[int, list[FoldModel]] = {}

    def models_of(self, trials: Sequence[Trial]) -> dict[int, list[FoldModel]]:
        for trial in trials:
            self._start(trial, _MOST_RUNS)
        self._scheduler.run(lambda: [self], until=lambda: len(self._models) == len(trials))
        return self._models

    def offers(self, capacity: Capacity) -> Iterator[Order]:
        for run in self._runs:
            yield from run.unsent().values()

    def _start(self, trial: Trial, runs_left: int) -> None:
        blocks = self._features.shared(trial.config, self._scheduler.executor)
        run = TrialRun(
            f"refit {trial.number}",
            trial.config,
            self._study.problem,
            blocks,
            self._stages,
            limit=TimeLimit(),
            on_end=partial(self._keep, trial, runs_left - 1),
        )
        self._runs.append(run)

    def _keep(self, trial: Trial, runs_left: int, run: TrialRun, state: State) -> None:
        folder, scores = self._study.folder, run.scores
        if scores and not has_scores(folder, trial.number):
            save_scores(folder, trial.number, scores.probabilities, scores.decisions)
        handles = [run.handles[fold] for fold in sorted(run.handles)]
        if scores and (models := self._scheduler.executor.fetch(handles)):
            self._models[trial.number] = models
        elif scores and runs_left:
            self._start(trial, runs_left)
        else:
            why = run.failure.error if run.failure else "Its models were lost with their node."
            raise SearchError(f"Refitting trial {trial.number} failed: {why}")
