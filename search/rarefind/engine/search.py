"""The driver's loop: propose trials, keep the workers busy, and record what finishes."""

import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from rarefind.config.settings import DEFAULT_TRIALS, CallSettings
from rarefind.engine import points
from rarefind.engine.contenders import Contenders
from rarefind.engine.executor import Executor, Outcome
from rarefind.engine.proposer import Proposal, Proposer
from rarefind.engine.pruning import Pruner
from rarefind.engine.running_trial import RunningTrial
from rarefind.engine.shared_stages import SharedStages
from rarefind.errors import SearchError
from rarefind.evaluation.fold import FoldTask
from rarefind.evaluation.scoring import ScoreTask
from rarefind.evaluation.toolkit import is_resampled
from rarefind.evaluation.training_rows import SharedTask, shared_key
from rarefind.evaluation.workspace import Problem
from rarefind.files import read_json, write_json
from rarefind.record.arrays import save_arrays
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.trial import State, Trial

_FAILURES_BEFORE_GIVING_UP = 25
_OPEN_TRIALS_PER_WORKER = 8
_WORKERS_A_TRIAL_MAY_LOSE = 1  # A node can be taken away through no fault of the trial.


class Search:
    def __init__(
        self, folder: StudyFolder, problem: Problem, call: CallSettings, *, prune: bool
    ) -> None:
        self._folder, self._problem, self._call, self._prune = folder, problem, call, prune
        self._journal = Journal.for_writing(folder.journal_file)
        self._proposer = Proposer(problem)
        self._pruner = Pruner(len(problem.splits), problem.goal.sign)
        self._running: dict[int, RunningTrial] = {}
        self._shared = SharedStages()
        self.contenders = Contenders(problem.goal.sign, len(self._proposer.space.learners))
        self.trials: list[Trial] = []
        self.states: Counter[str] = Counter()
        self.is_exhausted = False
        open_ended = call.time or problem.toolkit.space.grid
        self.target = call.trials or (math.inf if open_ended else DEFAULT_TRIALS)

        for trial in self._journal.trials():
            self._proposer.note(trial.proposal, trial.params)
            self._learn(trial, points.distributions(self._proposer.space, trial.params))
        finished = {trial.proposal for trial in self.trials}
        pending = [Proposal(**entry) for entry in read_json(folder.pending_file, [])]
        self._interrupted = [plan for plan in pending if plan.proposal not in finished]
        for plan in self._interrupted:
            self._proposer.note(plan.proposal, plan.params)

    @property
    def is_done(self) -> bool:
        return not self._running and (len(self.trials) >= self.target or self.is_exhausted)

    def run(
        self, executor: Executor, deadline: Callable[[], float], tick: Callable[[], None]
    ) -> None:
        """Search until done or until the deadline, but never stop without one complete trial."""
        failed_before = self.states["failed"]
        while not self.is_done:
            left = deadline() - time.monotonic() if self.states["complete"] else math.inf
            if left <= 0:
                break
            while executor.has_room() and (trial := self._next_to_work_on(executor.workers)):
                allowed = self._call.trial_time - trial.spent
                executor.submit(trial.ready.pop(0), seconds=min(allowed, left))
            for outcome in executor.collect(timeout=min(left, 0.2)):
                self._receive(outcome)
            tick()
            if (
                not self.states["complete"]
                and self.states["failed"] - failed_before >= _FAILURES_BEFORE_GIVING_UP
            ):
                break
        executor.abandon()
        self._running.clear()

    def require_a_complete_trial(self) -> None:
        if not self.states["complete"]:
            error, times = Counter(trial.error for trial in self.trials).most_common(1)[0]
            raise SearchError(
                f"All {len(self.trials)} trials failed, {times} of them with: {error} "
                f"(Failed trials are not run again. After a fix, remove {self._folder.path} "
                "or give --study a new folder.)"
            )

    def _next_to_work_on(self, workers: int) -> RunningTrial | None:
        """The oldest trial goes first, but folds that pruning may save wait for other work."""
        while True:
            self._shared.release(self._running.values())
            waiting = [trial for trial in self._running.values() if trial.ready]
            if due := next((trial for trial in waiting if not self._awaits_pruning(trial)), None):
                return due
            if len(self._running) >= _OPEN_TRIALS_PER_WORKER * workers or not self._open():
                return next(iter(waiting), None)

    def _awaits_pruning(self, trial: RunningTrial) -> bool:
        task, gate = trial.ready[0], self._pruner.first_check
        held = self._prune and trial.plan.prunable and self._pruner.is_ready
        return held and isinstance(task, FoldTask) and task.fold >= gate > len(trial.glances)

    def _open(self) -> RunningTrial | None:
        if self.is_exhausted or len(self.trials) + len(self._running) >= self.target:
            return None
        plan = self._interrupted.pop(0) if self._interrupted else self._proposer.propose()
        if plan is None:
            self.is_exhausted = True
            return None
        trial = RunningTrial(
            plan, len(self._problem.splits), needs=shared_key(self._problem, plan.params)
        )
        self._running[plan.proposal] = trial
        if not trial.needs:
            trial.start_folds()
        plans = [*(each.plan for each in self._running.values()), *self._interrupted]
        write_json(self._folder.pending_file, [vars(plan) for plan in plans])
        return trial

    def _receive(self, outcome: Outcome) -> None:
        task, attempt = outcome.task, outcome.attempt
        if not (trial := self._running.get(task.proposal)):
            return  # A straggler from a trial that was pruned or has failed.
        trial.spent += attempt.seconds
        trial.seconds.update(attempt.stages or {})
        trial.lost_workers += outcome.mishap == "lost"
        if trial.spent >= self._call.trial_time:
            limit = f"The trial ran past its time limit of {self._call.trial_time:g} s."
            self._finish(trial, "failed", error=limit)
        elif outcome.mishap and trial.lost_workers <= _WORKERS_A_TRIAL_MAY_LOSE:
            trial.ready.insert(0, task)
        elif attempt.error:
            self._finish(trial, "failed", error=attempt.error, traceback=attempt.traceback)
        elif isinstance(task, SharedTask):
            self._shared.keep(trial.needs, attempt.value)
        elif isinstance(task, ScoreTask):
            scores = attempt.value
            file = self._folder.scores_file(len(self.trials))
            save_arrays(file, probabilities=scores.probabilities, decisions=scores.decisions)
            self._finish(trial, "complete", **scores.findings)
        else:
            before = len(trial.glances)
            trial.add(task.fold, attempt.value, outcome.handle)
            may_stop = self._prune and trial.plan.prunable and len(trial.results) < trial.folds
            if may_stop and self._pruner.should_stop(before, trial.glances):
                self._finish(trial, "pruned")

    def _finish(self, running: RunningTrial, state: State, **findings: Any) -> None:
        space, params = self._proposer.space, running.plan.params
        trial = Trial(
            number=len(self.trials),
            state=state,
            resampled=is_resampled(space, params),
            **running.facts(),
            **findings,
        )
        distributions = points.distributions(space, params)
        self._journal.append(trial, distributions)
        del self._running[trial.proposal]
        self._learn(
            trial, distributions, [running.handles[fold] for fold in sorted(running.handles)]
        )

    def _learn(
        self, trial: Trial, distributions: dict[str, Any], handles: list[Any] | None = None
    ) -> None:
        self.trials.append(trial)
        self.states[trial.state] += 1
        self._proposer.sampler.learn(trial, distributions)
        self._pruner.learn(trial.glances)
        if trial.state == "complete":
            self.contenders.offer(trial, handles)
