"""Everything that a worker holds for one study."""

import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from rarefind.data.splits import Splits
from rarefind.data.table import Table
from rarefind.decision.goal import Goal
from rarefind.decision.truth import Truth
from rarefind.evaluation.cache import StageCache
from rarefind.evaluation.goals import truth_of
from rarefind.evaluation.toolkit import Toolkit

CACHE_BYTES = 400 * 2**20


@dataclass(frozen=True)
class Problem:
    table: Table
    splits: Splits
    goal: Goal
    toolkit: Toolkit
    seed: int

    @cached_property
    def scored(self) -> Truth:
        """The rows that have out-of-fold scores."""
        return truth_of(self.table).take(self.splits.scored)


class Task(Protocol):
    def run(self, workspace: "Workspace") -> tuple[Any, Any]:
        """The result, and a bulky by-product that the driver may fetch later."""


@dataclass(frozen=True)
class Attempt:
    seconds: float
    value: Any = None
    error: str | None = None
    traceback: str | None = None


class Workspace:
    def __init__(self, problem: Problem, *, threads: int, may_use_gpu: bool) -> None:
        from threadpoolctl import ThreadpoolController

        # Loaded now, so that no trial's clock pays for it and their thread pools are known.
        from rarefind.methods import boosting

        self.problem, self.threads = problem, threads
        self.on_gpu = may_use_gpu and boosting.has_gpu()
        self.cache = StageCache(CACHE_BYTES)
        self.seconds: dict[str, float] = {}
        self._pools = ThreadpoolController()
        self._stage = ""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage, started = name, time.perf_counter()
        yield
        self.seconds[name] = time.perf_counter() - started

    def attempt(self, task: Task) -> tuple[Attempt, Any]:
        self.seconds, started = {}, time.perf_counter()
        try:
            with warnings.catch_warnings(action="ignore"), self._pools.limit(limits=self.threads):
                value, by_product = task.run(self)
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__} in {self._stage}: {error}"
            return Attempt(
                time.perf_counter() - started, None, message, traceback.format_exc()
            ), None
        return Attempt(time.perf_counter() - started, value), by_product
