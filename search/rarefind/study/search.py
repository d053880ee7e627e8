"""A study's search: start the trials that the strategy proposes, and record those that end."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rarefind.config.configuration import Config
from rarefind.config.settings import DEFAULT_TRIALS, CallSettings
from rarefind.errors import SearchError
from rarefind.execution.scheduler import Scheduler
from rarefind.execution.trial_run import Phase, SharedStages, TrialRun
from rarefind.features.feature_set import FeatureSet
from rarefind.files import read_json, write_json
from rarefind.methods.toolkit import is_resampled
from rarefind.record.array_files import save_scores
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.record.trial import State, Trial
from rarefind.strategy.adaptive import AdaptiveSearch
from rarefind.strategy.configurations import distributions
from rarefind.strategy.strategy import GridSearch, Proposal, Strategy
from rarefind.study.score_files import ScoreFiles
from rarefind.tasks import Capacity, Job, Order, TimeLimit

_FAILURES_BEFORE_GIVING_UP = 25
_OPEN_TRIALS_PER_WORKER = 8
_OPEN_TRIALS_PER_NOTE = 32


@dataclass(frozen=True)
class _Trials:
    """The search as a job for the scheduler."""

    offers: Callable[[Capacity], Iterator[Order]]
    prefers_gpu: bool = False


class Search:
    def __init__(self, study: Study, call: CallSettings, features: FeatureSet) -> None:
        problem, is_grid = study.problem, study.problem.toolkit.space.grid
        self._study, self._call, self._features = study, call, features
        self._journal = Journal.for_writing(study.folder.journal_file)
        self._strategy: Strategy = (
            GridSearch(problem, features)
            if is_grid
            else AdaptiveSearch(problem, features, study.manifest.get("starts", []))
        )
        self._running: dict[Proposal, TrialRun] = {}
        self._stirred: set[Proposal] = set()  # Those of the running that may have work due.
        self._end, self._fitted_again = math.inf, 0.0
        self._stages = SharedStages()
        self.leaderboard = self._strategy.leaderboard
        self.handles: dict[int, list[object]] = {}  # Of the ensemble candidates' fold models.
        self.target = call.trials or (math.inf if call.time or is_grid else DEFAULT_TRIALS)
        self.is_exhausted = False
        for trial in self._journal.trials():
            self._strategy.note_start(trial.proposal, trial.config)
            self._strategy.tell(trial)
        self._score_files = ScoreFiles(study, self.leaderboard)
        self._interrupted = self._read_pending()
        for proposal in self._interrupted:
            self._strategy.note_start(proposal.number, proposal.config)

    @property
    def is_done(self) -> bool:
        is_over = len(self.leaderboard.trials) >= self.target or self.is_exhausted
        return is_over and not self._running

    def run(
        self,
        scheduler: Scheduler,
        deadline: Callable[[], float],
        tick: Callable[[], None],
        fitted_again: float,
    ) -> None:
        """Search until done or until the deadline, but never stop without one complete trial.

        A member of the model takes the share `fitted_again` of its time once more, on one worker.
        """
        self._fitted_again = fitted_again
        states = self.leaderboard.states
        most_failures = states["failed"] + _FAILURES_BEFORE_GIVING_UP

        def is_hopeless() -> bool:
            return not states["complete"] and states["failed"] >= most_failures

        def latest_deadline() -> float:
            self._end = deadline() if states["complete"] else math.inf
            return self._end

        scheduler.run(
            self._jobs,
            until=lambda: self.is_done or is_hopeless(),
            deadline=latest_deadline,
            tick=tick,
        )
        for extraction in self._features.extractions.values():
            extraction.forget_sent()
        self._running.clear()
        self._stirred.clear()

    def require_a_complete_trial(self) -> None:
        if not self.leaderboard.best:
            trials = self.leaderboard.trials
            error, times = Counter(trial.error for trial in trials).most_common(1)[0]
            raise SearchError(
                f"All {len(trials)} trials failed, {times} of them with: {error} "
                f"(Failed trials are not run again. After a fix, remove {self._study.folder.path} "
                "or give --study a new folder.)"
            )

    def _jobs(self) -> list[Job]:
        """On cores that they must share, the few starting trials go before more extraction."""
        planned, any_trial = (_Trials(partial(self._offers, only)) for only in (True, False))
        busy = self._features.busy
        return [planned, *busy, any_trial] if busy else [any_trial]

    def _offers(self, only_planned: bool, capacity: Capacity) -> Iterator[Order]:
        """The oldest trial goes first, but folds that pruning may save wait for other work."""
        most_open = _OPEN_TRIALS_PER_WORKER * capacity.workers
        while not (due := self._oldest_due()):
            if len(self._running) >= most_open or not self._start_one(capacity, only_planned):
                held_back = (order for run in self._running.values() for order in _unsent(run))
                if first := next(held_back, None):
                    yield first
                return
        yield from due
        lookahead = self._strategy.lookahead
        while len(self._running) < lookahead and self._start_one(capacity, only_planned):
            pass
        for run in list(self._running.values())[:lookahead]:
            yield from _unsent(run)

    def _oldest_due(self) -> list[Order]:
        for proposal in sorted(self._stirred, key=lambda each: each.number):
            if proposal in self._running and (due := self._due(proposal)):
                return due
            if proposal not in self._running or self._running[proposal].phase is not Phase.WAITING:
                self._stirred.remove(proposal)
        return []

    def _due(self, proposal: Proposal) -> list[Order]:
        run, checks = self._running[proposal], self._strategy.pruner.checks
        if not (self._may_prune(proposal) and checks and len(run.fold_values) < checks[0]):
            return _unsent(run)
        return [order for fold, order in run.unsent().items() if (fold or 0) < checks[0]]

    def _may_prune(self, proposal: Proposal) -> bool:
        return self._study.settings.pruning and proposal.prunable

    def _start_one(self, capacity: Capacity, only_planned: bool) -> bool:
        if not (proposal := self._next_proposal(capacity, only_planned)):
            return False
        self._running[proposal] = TrialRun(
            f"trial {proposal.number}",
            proposal.config,
            self._study.problem,
            self._features.shared(proposal.config, capacity),
            self._stages,
            limit=TimeLimit(self._call.trial_time),
            on_end=partial(self._record, proposal),
            should_prune=self._strategy.should_prune if self._may_prune(proposal) else None,
            on_progress=partial(self._stirred.add, proposal),
        )
        self._stirred.add(proposal)
        if proposal.number % (1 + len(self._running) // _OPEN_TRIALS_PER_NOTE) == 0:
            self._note_pending()
        return True

    def _note_pending(self) -> None:
        """So that a resumed study runs them first. A large one may forget its latest few."""
        pending = [
            {"proposal": each.number, "params": each.config.params, "prunable": each.prunable}
            for each in (*self._running, *self._interrupted)
        ]
        write_json(self._study.folder.pending_file, pending)

    def _next_proposal(self, capacity: Capacity, only_planned: bool) -> Proposal | None:
        is_extracting = bool(self._features.busy)
        # Half of the trials are kept for the features that are still to come.
        most = (self.target - 1) / 2 if is_extracting else self.target
        if self.is_exhausted or len(self.leaderboard.trials) + len(self._running) >= most:
            return None
        for proposal in self._interrupted:
            if self._features.can_run(proposal.config):
                self._interrupted.remove(proposal)
                return proposal
        folds = len(self._study.splits)
        on_the_clock = math.ceil(folds / capacity.workers) / folds + self._fitted_again
        seconds = (self._end - time.monotonic()) / on_the_clock
        if fresh := self._strategy.ask(only_planned=only_planned, seconds=seconds):
            return fresh
        # A trial that is still running may yet earn a larger sample.
        self.is_exhausted = not (only_planned or is_extracting or self._running)
        return None

    def _read_pending(self) -> list[Proposal]:
        finished = {trial.proposal for trial in self.leaderboard.trials}
        return [
            Proposal(entry["proposal"], Config.of(entry["params"]), entry["prunable"])
            for entry in read_json(self._study.folder.pending_file, [])
            if entry["proposal"] not in finished
        ]

    def _record(self, proposal: Proposal, run: TrialRun, state: State) -> None:
        number, space = len(self.leaderboard.trials), self._strategy.space
        if scores := run.scores:
            save_scores(self._study.folder, number, scores.probabilities, scores.decisions)
        folds = [run.folds[fold] for fold in sorted(run.folds)]
        trial = Trial(
            number=number,
            proposal=proposal.number,
            state=state,
            params=run.config.params,
            resampled=is_resampled(space, run.config.params),
            started=run.started,
            ended=time.time(),
            seconds={stage: round(seconds, 5) for stage, seconds in run.seconds.items()},
            glances=run.fold_values,
            rows_before=_mean([fold.rows_before for fold in folds]),
            rows_after=_mean([fold.rows_after for fold in folds]),
            diagnostics=_mean_diagnostics([fold.diagnostics for fold in folds]),
            error=run.failure.error if run.failure else None,
            traceback=run.failure.traceback if run.failure else None,
            **(scores.findings if scores else {}),
        )
        self._journal.append(trial, distributions(space, run.config))
        del self._running[proposal]
        self._strategy.tell(trial)
        if scores:
            self._score_files.add(trial)
        self.handles[number] = [run.handles[fold] for fold in sorted(run.handles)]
        candidates = {each.number for each in self.leaderboard.ensemble_candidates()}
        self.handles = {key: held for key, held in self.handles.items() if key in candidates}


def _unsent(run: TrialRun) -> list[Order]:
    return list(run.unsent().values())


def _mean(rows: list[np.ndarray]) -> list[float]:
    return np.mean(rows, axis=0).tolist() if rows else []


def _mean_diagnostics(folds: list[dict[str, list[float]]]) -> dict[str, list[float]]:
    """Each over the folds that have a finite value for it."""
    known: dict[str, list[list[float]]] = {}
    for fold in folds:
        for name, values in fold.items():
            if np.isfinite(values).all():
                known.setdefault(name, []).append(values)
    return {name: np.mean(values, axis=0).round(5).tolist() for name, values in known.items()}
