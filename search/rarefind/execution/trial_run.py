"""A trial between its proposal and its record. Only this module changes its state.

    WAITING    for a stage that all its folds need, such as a trained GAN
       |       (the first trial to need a stage makes it; most need none)
    FITTING    its folds, in any order and on any workers        -> pruned
       |
    SCORING    the out-of-fold scores, once all folds are back   -> complete

A task that raises, runs out of time or keeps losing its worker ends the trial in any phase: failed.
"""

import time
from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from rarefind.config.configuration import Config
from rarefind.evaluation.fold import FoldScores, FoldTask
from rarefind.evaluation.scoring import ScoreTask, TrialScores
from rarefind.evaluation.training_rows import SharedTask, cache_key, shared_key
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import SharedBlocks
from rarefind.record.trial import State
from rarefind.tasks import Attempt, Order, Outcome, TimeLimit

_MOST_STAGES_KEPT = 64


class Phase(Enum):
    WAITING = auto()
    FITTING = auto()
    SCORING = auto()
    ENDED = auto()


@dataclass
class SharedStages:
    """By key: the stages that are made, with a part for each fold, and who is making the others."""

    made: OrderedDict[str, list[object]] = field(default_factory=OrderedDict)
    makers: dict[str, TrialRun] = field(default_factory=dict)


class TrialRun:
    def __init__(
        self,
        name: str,
        config: Config,
        problem: Problem,
        blocks: SharedBlocks,
        stages: SharedStages,
        *,
        limit: TimeLimit,
        on_end: Callable[[TrialRun, State], None],
        should_prune: Callable[[int, list[float]], bool] | None = None,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        """`should_prune` is given how many fold values there were before, and those there are."""
        self.config, self.started = config, time.time()
        self.phase = Phase.WAITING
        self.folds: dict[int, FoldScores] = {}
        self.handles: dict[int, object] = {}  # Of the fold models.
        self.seconds: Counter[str] = Counter()  # By stage.
        self.scores: TrialScores | None = None
        self.failure: Attempt | None = None
        self._name, self._problem, self._blocks, self._stages = name, problem, blocks, stages
        self._limit, self._on_end, self._should_prune = limit, on_end, should_prune
        self._stage, self._on_progress = shared_key(problem, config), on_progress
        self._orders: dict[int | None, Order] = {}  # By fold.

    @property
    def fold_values(self) -> list[float]:
        """Those of the first folds, up to the first that is still out."""
        values: list[float] = []
        while len(values) in self.folds:
            values.append(self.folds[len(values)].value)
        return values

    def unsent(self) -> dict[int | None, Order]:
        """The orders that could go now, by fold. None is for a task of the whole trial."""
        if self.phase is Phase.WAITING:
            self._look_for_the_stage()
        return {fold: order for fold, order in self._orders.items() if not order.is_sent}

    def _look_for_the_stage(self) -> None:
        stages = self._stages
        if self._stage is None:
            self._start_folds([None] * len(self._problem.splits))
        elif self._stage in stages.made:
            self._start_folds(stages.made[self._stage])
        elif self._stage not in stages.makers:
            stages.makers[self._stage] = self
            self._orders = {None: self._order("stage", SharedTask(self.config, self._blocks))}

    def _start_folds(self, parts: list[object]) -> None:
        self.phase, self._orders = Phase.FITTING, {}
        for fold, part in enumerate(parts):
            order = self._order(f"fold {fold}", FoldTask(fold, self.config, self._blocks, part))
            order.cache_key = fold, cache_key(self._problem, self.config)
            self._orders[fold] = order

    def _order(self, step: str, task: SharedTask | FoldTask | ScoreTask) -> Order:
        return Order(task, partial(self._receive, task), self._limit, name=f"{self._name} {step}")

    def _receive(self, task: SharedTask | FoldTask | ScoreTask, outcome: Outcome) -> None:
        attempt, stages = outcome.attempt, self._stages
        self.seconds.update(attempt.stages or {})
        self._on_progress()
        if isinstance(task, SharedTask):
            del stages.makers[str(self._stage)]
        if attempt.error:
            self.failure = attempt
            self._end("failed")
        elif isinstance(task, SharedTask):
            stages.made[str(self._stage)] = attempt.value
            if len(stages.made) > _MOST_STAGES_KEPT:
                stages.made.popitem(last=False)
        elif isinstance(task, FoldTask):
            self._add_fold(task.fold, attempt.value, outcome.handle)
        else:
            self.scores = attempt.value
            self._end("complete")

    def _add_fold(self, fold: int, found: FoldScores, handle: object) -> None:
        before = len(self.fold_values)
        self.folds[fold], self.handles[fold] = found, handle
        if len(self.folds) == len(self._problem.splits):
            scores = [self.folds[each].scores for each in sorted(self.folds)]
            self.phase = Phase.SCORING
            self._orders = {None: self._order("score", ScoreTask(scores))}
        elif self._should_prune and self._should_prune(before, self.fold_values):
            self._end("pruned")

    def _end(self, state: State) -> None:
        self.phase, self._orders, self._limit.is_cancelled = Phase.ENDED, {}, True
        self._on_end(self, state)
