"""The only loop over an executor: what goes next and to which worker, retries, and the deadline."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from rarefind.execution.crashes import CrashRecord
from rarefind.execution.executor import Executor
from rarefind.tasks import Attempt, Job, Order, Outcome

WORKERS_A_TASK_MAY_LOSE = 1  # The first may have died through no fault of the task.
_MOST_KEYS_REMEMBERED = 2000
_SECONDS_BETWEEN_TICKS = 0.2


class Scheduler:
    def __init__(self, executor: Executor, crashes: CrashRecord | None = None) -> None:
        """`crashes` is for an executor whose tasks would take this process down with them."""
        self.executor, self._crashes = executor, crashes
        self._running: dict[int, Order] = {}  # By the id of the task.
        self._retries: list[Order] = []
        self._homes: OrderedDict[Hashable, set[object]] = OrderedDict()

    def run(
        self,
        jobs: Callable[[], Sequence[Job]],
        *,
        until: Callable[[], bool],
        deadline: Callable[[], float] = lambda: math.inf,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Keep the workers busy with `jobs`, the most urgent first. Whatever is left is abandoned.

        `deadline` is on `time.monotonic()`, and may move.
        """
        while not until() and (left := deadline() - time.monotonic()) > 0:
            try:
                self._dispatch(jobs(), left)
                outcomes = self.executor.collect(timeout=min(left, _SECONDS_BETWEEN_TICKS))
            finally:
                if self._crashes:
                    self._crashes.survived()
            for outcome in outcomes:
                self._receive(outcome)
            tick()
        self.executor.abandon()
        self._running.clear()
        self._retries.clear()

    def _dispatch(self, jobs: Sequence[Job], left: float) -> None:
        executor = self.executor
        has_gpus = executor.gpu_workers > 0
        for retry in list(self._retries):
            if retry.limit.is_cancelled:
                self._retries.remove(retry)
            elif executor.has_room(on_gpu=retry.on_gpu):
                self._retries.remove(retry)
                self._submit(retry, left)
        # A job for the GPUs must have its pick before the others fill them.
        for job in sorted(jobs, key=lambda job: not (has_gpus and job.prefers_gpu)):
            on_gpu = has_gpus and job.prefers_gpu
            while executor.has_room(on_gpu=on_gpu) and (order := self._pick(job.offers(executor))):
                order.on_gpu = on_gpu
                self._submit(order, left)

    def _pick(self, offers: Iterable[Order]) -> Order | None:
        """The first order that is cached on no other worker or, failing that, the first of all."""
        worker, first = self.executor.next_worker(), None
        for order in offers:
            first = first or order
            if order.cache_key is None:
                return order
            if worker in self._homes.setdefault(order.cache_key, {worker}):
                return order
        if first:
            self._homes[first.cache_key].add(worker)
        return first

    def _submit(self, order: Order, left: float) -> None:
        order.is_sent = True
        if len(self._homes) > _MOST_KEYS_REMEMBERED:
            self._homes.popitem(last=False)
        if self._crashes and order.name:
            if (times := self._crashes.count(order.name)) > WORKERS_A_TASK_MAY_LOSE:
                error = f"It ended the process {times} times, by a crash or lack of memory."
                order.on_done(Outcome(order.task, Attempt(0, error=error), mishap="lost"))
                return
            self._crashes.starting(order.name)
        self._running[id(order.task)] = order
        self.executor.submit(order.task, seconds=min(order.limit.left, left), on_gpu=order.on_gpu)

    def _receive(self, outcome: Outcome) -> None:
        order = self._running.pop(id(outcome.task))
        limit = order.limit
        if limit.is_cancelled:
            return
        if outcome.mishap != "evicted":
            limit.spent += outcome.attempt.seconds
        order.workers_lost += outcome.mishap == "lost"
        if limit.left <= 0:
            error = f"The trial ran past its time limit of {limit.seconds:g} s."
            attempt = replace(outcome.attempt, value=None, error=error, traceback=None)
            order.on_done(Outcome(order.task, attempt, mishap="timeout"))
        elif outcome.mishap and order.workers_lost <= WORKERS_A_TASK_MAY_LOSE:
            self._retries.append(order)
        else:
            order.on_done(outcome)
