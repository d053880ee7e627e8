"""The driver's loop: propose trials, keep the workers busy, and record what finishes."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from rarefind.config.settings import DEFAULT_TRIALS, CallSettings
from rarefind.errors import SearchError
from rarefind.evaluation.extract_task import ExtractTask
from rarefind.evaluation.fold import FoldTask
from rarefind.evaluation.scoring import ScoreTask
from rarefind.evaluation.training_rows import SharedTask, shared_key
from rarefind.execution.executor import Executor, Outcome
from rarefind.files import read_json, write_json
from rarefind.methods.toolkit import is_resampled
from rarefind.record.array_files import save_scores
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.record.trial import State, Trial
from rarefind.strategy import configurations
from rarefind.strategy.contenders import Contenders
from rarefind.strategy.proposer import Proposal, Proposer
from rarefind.strategy.pruning import Pruner
from rarefind.study.affinity import Affinity
from rarefind.study.image_supply import ImageSupply
from rarefind.study.running_trial import RunningTrial
from rarefind.study.shared_stages import SharedStages

_FAILURES_BEFORE_GIVING_UP = 25
_OPEN_TRIALS_PER_WORKER = 8
_GRID_LOOKAHEAD = 24  # Trials. Far enough to reach folds that no other worker has begun.
_WORKERS_A_TASK_MAY_LOSE = 1  # The first may have died through no fault of the task.


class Search:
    def __init__(self, study: Study, call: CallSettings, supply: ImageSupply | None) -> None:
        folder, problem = study.folder, study.problem
        self._folder, self._problem, self._call = folder, problem, call
        self._prune, self._supply = study.settings.pruning, supply
        self._journal = Journal.for_writing(folder.journal_file)
        self._proposer = Proposer(problem, study.manifest.get("starts", []), supply)
        self._pruner = Pruner(len(problem.splits), problem.goal.sign)
        self._running: dict[int, RunningTrial] = {}
        self._shared, self._affinity = SharedStages(), Affinity()
        self.contenders = Contenders(problem.goal.sign, len(self._proposer.space.learners))
        self.trials: list[Trial] = []
        self.states: Counter[str] = Counter()
        self.is_exhausted = False
        open_ended = call.time or problem.toolkit.space.grid
        self.target = call.trials or (math.inf if open_ended else DEFAULT_TRIALS)
        for trial in self._journal.trials():
            self._proposer.note(trial.proposal, trial.params)
            self._learn(trial, configurations.distributions(self._proposer.space, trial.params))
        finished = {trial.proposal for trial in self.trials}
        pending = [Proposal(**entry) for entry in read_json(folder.pending_file, [])]
        self._interrupted = [plan for plan in pending if plan.proposal not in finished]
        for plan in self._interrupted:
            self._proposer.note(plan.proposal, plan.params)

    @property
    def is_done(self) -> bool:
        return not self._running and (len(self.trials) >= self.target or self.is_exhausted)

    @property
    def _is_extracting(self) -> bool:
        return self._supply is not None and self._supply.is_busy

    def run(
        self, executor: Executor, deadline: Callable[[], float], tick: Callable[[], None]
    ) -> None:
        """Search until done or until the deadline, but never stop without one complete trial."""
        failed_before = self.states["failed"]
        while not self.is_done:
            left = deadline() - time.monotonic() if self.states["complete"] else math.inf
            if left <= 0:
                break
            if self._supply and self._supply.is_busy:
                self._supply.plan_for(executor)
                # On CPUs that they must share, the few starting trials go before more features.
                if not executor.gpu_workers:
                    self._dispatch(executor, left, only_planned=True)
                while self._supply.submit_one(executor):
                    pass
            self._dispatch(executor, left)
            for outcome in executor.collect(timeout=min(left, 0.2)):
                if self._supply and isinstance(outcome.task, ExtractTask):
                    self._supply.receive(outcome)
                else:
                    self._receive(outcome)
            tick()
            if (
                not self.states["complete"]
                and self.states["failed"] - failed_before >= _FAILURES_BEFORE_GIVING_UP
            ):
                break
        executor.abandon()
        if self._supply:
            self._supply.forget_shards()
        self._running.clear()

    def require_a_complete_trial(self) -> None:
        if not self.states["complete"]:
            error, times = Counter(trial.error for trial in self.trials).most_common(1)[0]
            raise SearchError(
                f"All {len(self.trials)} trials failed, {times} of them with: {error} "
                f"(Failed trials are not run again. After a fix, remove {self._folder.path} "
                "or give --study a new folder.)"
            )

    def _dispatch(self, executor: Executor, left: float, *, only_planned: bool = False) -> None:
        while executor.has_room() and (trial := self._next_to_work_on(executor, only_planned)):
            offered = self._offered(trial, executor, only_planned)
            trial, task = self._affinity.take(executor.next_worker(), offered)
            executor.submit(task, seconds=min(self._call.trial_time - trial.spent, left))

    def _offered(
        self, due: RunningTrial, executor: Executor, only_planned: bool
    ) -> Iterator[tuple[RunningTrial, Any]]:
        """The tasks that may go next. A grid loses nothing by running ahead, and TPE would."""
        yield due, due.ready[0]
        yield from ((due, task) for task in due.ready[1:] if not self._awaits_pruning(due, task))
        if self._proposer.space.grid:
            while len(self._running) < _GRID_LOOKAHEAD and self._open(executor, only_planned):
                pass
            for trial in [*self._running.values()][:_GRID_LOOKAHEAD]:
                yield from ((trial, task) for task in trial.ready)

    def _next_to_work_on(self, executor: Executor, only_planned: bool) -> RunningTrial | None:
        """The oldest trial goes first, but folds that pruning may save wait for other work."""
        while True:
            self._shared.release(self._running.values())
            waiting = [trial for trial in self._running.values() if trial.ready]
            if due := next((t for t in waiting if not self._awaits_pruning(t, t.ready[0])), None):
                return due
            is_full = len(self._running) >= _OPEN_TRIALS_PER_WORKER * executor.workers
            if is_full or not self._open(executor, only_planned):
                return next(iter(waiting), None)

    def _awaits_pruning(self, trial: RunningTrial, task: Any) -> bool:
        gate = self._pruner.first_check
        held = self._prune and trial.plan.prunable and self._pruner.is_ready
        return held and isinstance(task, FoldTask) and task.fold >= gate > len(trial.glances)

    def _open(self, executor: Executor, only_planned: bool) -> RunningTrial | None:
        # Half of the trials are kept for the features that are still to come.
        most = self.target / 2 - 0.5 if self._is_extracting else self.target
        if self.is_exhausted or len(self.trials) + len(self._running) >= most:
            return None
        resumable = (plan for plan in self._interrupted if self._proposer.can_run(plan.params))
        if plan := next(resumable, None):
            self._interrupted.remove(plan)
        elif not (plan := self._proposer.propose(only_planned=only_planned)):
            # A trial that is still running may yet earn a larger sample.
            self.is_exhausted = not (only_planned or self._is_extracting or self._running)
            return None
        trial = RunningTrial(
            plan,
            len(self._problem.splits),
            needs=shared_key(self._problem, plan.params),
            features=self._supply.shared(plan.params, executor) if self._supply else None,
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
        trial.spent += 0 if outcome.mishap == "evicted" else attempt.seconds
        trial.seconds.update(attempt.stages or {})
        trial.losses[which := getattr(task, "fold", -1)] += outcome.mishap == "lost"
        if trial.spent >= self._call.trial_time:
            limit = f"The trial ran past its time limit of {self._call.trial_time:g} s."
            self._finish(trial, "failed", error=limit)
        elif outcome.mishap and trial.losses[which] <= _WORKERS_A_TASK_MAY_LOSE:
            trial.ready.insert(0, task)
        elif attempt.error:
            self._finish(trial, "failed", error=attempt.error, traceback=attempt.traceback)
        elif isinstance(task, SharedTask):
            self._shared.keep(trial.needs, attempt.value)
        elif isinstance(task, ScoreTask):
            scores = attempt.value
            save_scores(self._folder, len(self.trials), scores.probabilities, scores.decisions)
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
        distributions = configurations.distributions(space, params)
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
        self._proposer.learn(trial, distributions)
        self._pruner.learn(trial.glances)
        if trial.state == "complete":
            self.contenders.offer(trial, handles)
