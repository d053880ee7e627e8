"""One study's use of the pool. It gets a worker only when no older study wants one."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Self

import ray
from ray.exceptions import RayError

from rarefind.devices import DeviceUse
from rarefind.evaluation.workspace import Problem
from rarefind.execution.ray.actor import SharedProblem, Stored
from rarefind.execution.ray.code_shipping import own_code
from rarefind.execution.ray.pool import RayPool, Slot
from rarefind.execution.resources import Allowance
from rarefind.tasks import Outcome, Task

_POLL = 0.01  # How soon a study notices a worker that another has freed.


class Lease(AbstractContextManager["Lease"]):
    def __init__(self, pool: RayPool, allowance: Allowance, device_use: DeviceUse) -> None:
        self._pool, self._allowance, self.device_use = pool, allowance, device_use
        self._wants_workers = True
        self._is_working = False  # From its first worker until it stands aside.

    def __enter__(self) -> Self:
        with self._pool.lock:
            self._pool.leases.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        with self._pool.lock:
            self.stand_aside()
            self._pool.leases.remove(self)

    @property
    def workers(self) -> int:
        return self._pool.size

    @property
    def cores(self) -> int:
        return self._pool.size * self._allowance.cores

    @property
    def gpu_workers(self) -> int:
        return self._pool.gpu_workers

    def load(self, problem: Problem, import_roots: list[str]) -> None:
        code = None
        if self._pool.is_remote:
            paths = [*problem.toolkit.classes, problem.goal.metric]
            code = ray.put(own_code(paths, import_roots))
        self._problem = SharedProblem(ray.put(problem), import_roots, self._allowance, code)

    def share[T](self, value: T) -> Callable[[], T]:
        return Stored(ray.put(value))

    def has_room(self, *, on_gpu: bool = False) -> bool:
        with self._pool.lock:
            self._wants_workers = True
            older = self._pool.leases[: self._pool.leases.index(self)]
            if any(lease._wants_workers for lease in older):
                return False
            if not self._is_working and (not older or self._idle(None)):
                self._is_working = True
                self._fit_the_pool()
            if slot := self._idle(self, on_gpu) or self._idle(None, on_gpu):
                slot.owner = self  # Reserved until `submit` uses it or `collect` gives it back.
            return slot is not None

    def next_worker(self) -> object:
        with self._pool.lock:
            return self._idle(self)

    def submit(self, task: Task, *, seconds: float, on_gpu: bool = False) -> None:
        with self._pool.lock:
            slot = self._idle(self, on_gpu) or self._idle(self)
            assert slot is not None, "`has_room` reserves one"
            run = slot.actor.run.options(num_returns=2)
            slot.awaited, slot.handle = run.remote(self._problem, task, seconds)
            slot.task, slot.started = task, time.monotonic()
            slot.deadline = slot.started + seconds

    def collect(self, *, timeout: float) -> list[Outcome]:
        pool = self._pool
        if pool.interrupted.is_set():
            raise KeyboardInterrupt
        with pool.lock:
            if self._give_back():  # It had no task for a free worker, so younger studies may.
                self._wants_workers = False
            pool.maintain()
            watched = {
                slot.awaited: slot
                for slot in pool.slots
                if slot.awaited is not None and slot.owner in (None, self)
            }
            deadline = min((slot.deadline for slot in watched.values()), default=math.inf)
            if len(pool.leases) > 1 or not watched:
                timeout = min(timeout, _POLL)
            timeout = max(min(timeout, deadline - time.monotonic()), 0)
        if not watched:
            time.sleep(timeout)
            return []
        ready, waiting = ray.wait(list(watched), timeout=timeout)
        if len(waiting) > 1:
            ready += ray.wait(waiting, num_returns=len(waiting), timeout=0)[0]
        with pool.lock:
            # Another study may have seen a worker's start first.
            answered = (watched[answer] for answer in ready if watched[answer].awaited == answer)
            outcomes = [outcome for slot in answered if (outcome := pool.receive(slot))]
            late = [slot for slot in self._own() if time.monotonic() >= slot.deadline]
            outcomes += pool.time_out([slot for slot in late if not _has_answered(slot)])
            if outcomes:
                self._wants_workers = True
        return outcomes

    def fetch(self, handles: list[Any]) -> list[Any] | None:
        try:
            return copy.deepcopy(ray.get(handles, timeout=60))  # Out of Ray's shared memory.
        except RayError:
            return None

    def abandon(self) -> None:
        with self._pool.lock:
            self._give_back()
            for slot in self._own():
                slot.clear(kill=not _has_answered(slot))

    def stand_aside(self) -> None:
        with self._pool.lock:
            self.abandon()
            self._wants_workers = self._is_working = False
            self._fit_the_pool()

    def _fit_the_pool(self) -> None:
        """Any worker may run any study, so the one that needs the most memory sets their number."""
        if limits := [lease._allowance.workers for lease in self._pool.leases if lease._is_working]:
            self._pool.limit_to(min(limits))

    def _own(self) -> list[Slot]:
        return [slot for slot in self._pool.slots if slot.owner is self]

    def _idle(self, owner: Lease | None, on_gpu: bool = False) -> Slot | None:
        """An idle slot. A task for a GPU takes any, once no GPU is left that can be used."""
        pool = self._pool
        needs_gpu = on_gpu and pool.gpu_workers > 0
        for slot in pool.slots:
            if slot.is_retired and slot.owner is None:
                continue
            if slot.is_idle and slot.owner is owner and (pool.has_gpu(slot) or not needs_gpu):
                return slot
        return None

    def _give_back(self) -> bool:
        unused = [slot for slot in self._own() if slot.is_idle]
        for slot in unused:
            slot.owner = None
        return bool(unused)


def _has_answered(slot: Slot) -> bool:
    return bool(ray.wait([slot.awaited], timeout=0)[0])
