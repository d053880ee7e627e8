"""Everything that a worker holds: its machine, and a workspace for each study."""

import hashlib
import time
import traceback
import uuid
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from rarefind import allocation
from rarefind.arrays import Array, Memo
from rarefind.data.splits import Splits
from rarefind.data.table import Table
from rarefind.decision.goal import Goal
from rarefind.decision.goal_settings import truth_of
from rarefind.decision.truth import Truth
from rarefind.evaluation.cache import StageCache
from rarefind.features.feature_set import SharedBlocks
from rarefind.features.fitted import Inputs
from rarefind.methods.toolkit import Toolkit
from rarefind.tasks import Attempt, Task

CACHE_BYTES = 400 * 2**20


def fits_again(table: Table, *, is_tuned: bool, is_grid: bool) -> bool:
    """Whether the model is one fit on all searched rows, and not the mean of its folds."""
    return table.times is not None and is_tuned and not is_grid


@dataclass(frozen=True)
class Problem:
    table: Table
    splits: Splits
    goal: Goal
    toolkit: Toolkit
    seed: int
    pruning_goal: Goal | None = None  # Where the goal without its limits would rank nothing.

    @cached_property
    def scored(self) -> Truth:
        """The rows that have out-of-fold scores."""
        return truth_of(self.table, self.splits.units).take(self.splits.scored)

    @property
    def fits_again(self) -> bool:
        return fits_again(self.table, is_tuned=self.goal.tuned, is_grid=self.toolkit.space.grid)

    def may_choose(self, name: str) -> bool:
        """Whether the search sets `prepare.NAME` by itself.

        A grid and an untuned rule are asked for to get exactly the fits that they name.
        """
        space = self.toolkit.space
        return self.goal.tuned and not space.grid and name not in space.prepare.parameters


class Machine:
    def __init__(self, *, threads: int, cores: int, may_use_gpu: bool) -> None:
        # Loaded now, so that no trial's clock pays for it and its thread pools are known.
        import xgboost  # noqa: F401
        from threadpoolctl import ThreadpoolController

        self.threads, self.may_use_gpu = threads, may_use_gpu
        self.cores = cores  # All of which a network can use, however small the table.
        self.cache, self.pools = StageCache(CACHE_BYTES), ThreadpoolController()


class Workspace:
    def __init__(self, problem: Problem, machine: Machine, key: Hashable = None) -> None:
        self.problem, self.machine = problem, machine
        self._key, self._stage = key or uuid.uuid4(), ""
        self._seconds: dict[str, float] = {}

    def on(self, splits: Splits) -> Workspace:
        """For other folds of the same study. Tasks on the same ones share their stages."""
        key = self._key, hashlib.sha256(splits.roles.tobytes()).digest()
        return Workspace(replace(self.problem, splits=splits), self.machine, key)

    def inputs(self, rows: Array, blocks: SharedBlocks) -> Inputs:
        whole = Inputs(self.problem.table.values, {name: get() for name, get in blocks.items()})
        return whole.take(rows)

    def memo(self, *prefix: Hashable) -> Memo:
        """The stage cache, for a caller that knows only its own part of the key."""
        return lambda key, make: self.machine.cache((self._key, prefix, key), make)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage, started = name, time.perf_counter()
        yield
        self._seconds[name] = self._seconds.get(name, 0) + time.perf_counter() - started

    def attempt(self, task: Task) -> tuple[Attempt, Any]:
        self._seconds, started, machine = {}, time.perf_counter(), self.machine
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                machine.pools.limit(limits=machine.threads),
                machine.pools.limit(
                    limits=allocation.blas_threads(machine.threads), user_api="blas"
                ),
            ):
                value, by_product = task.run(self)
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__} in {self._stage}: {error}"
            return Attempt(
                time.perf_counter() - started, None, message, traceback.format_exc()
            ), None
        return Attempt(time.perf_counter() - started, value, stages=self._seconds), by_product
