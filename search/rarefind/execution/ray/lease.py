"""One study's use of the pool. It gets a worker only when no older study wants one."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Self

import ray
from ray.exceptions import RayError

from rarefind.evaluation.workspace import Problem, Task
from rarefind.execution.executor import Outcome
from rarefind.execution.ray.actor import SharedProblem, Stored
from rarefind.execution.ray.code_shipping import own_code
from rarefind.execution.ray.pool import RayPool, Slot

_POLL = 0.01  # How soon a study notices a worker that another has freed.


class Lease(AbstractContextManager["Lease"]):
    def __init__(self, pool: RayPool) -> None:
        self._pool, self.is_hungry = pool, True

    def __enter__(self) -> Self:
        with self._pool.lock:
            self._pool.leases.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        with self._pool.lock:
            self.abandon()
            self._pool.leases.remove(self)

    @property
    def workers(self) -> int:
        return self._pool.cpus

    @property
    def cores(self) -> int:
        return self._pool.cpus * self._pool.setup["cores"]

    @property
    def gpu_workers(self) -> int:
        return self._pool.gpu_workers

    def load(self, problem: Problem, import_roots: list[str]) -> None:
        code = None
        if self._pool.setup["remote"]:
            paths = [*problem.toolkit.classes, problem.goal.metric]
            code = ray.put(own_code(paths, import_roots))
        self._problem = SharedProblem(ray.put(problem), import_roots, code)

    def share(self, value: Any) -> Callable[[], Any]:
        return Stored(ray.put(value))

    def has_room(self, *, on_gpu: bool = False) -> bool:
        with self._pool.lock:
            older = self._pool.leases[: self._pool.leases.index(self)]
            slot = None
            if not any(lease.is_hungry for lease in older):
                slot = next(self._idle(self, on_gpu), None) or next(self._idle(None, on_gpu), None)
            if slot:
                slot.owner = self  # Held until `submit` uses it or `collect` gives it back.
            self.is_hungry = True
            return slot is not None

    def next_worker(self) -> object:
        with self._pool.lock:
            return next(self._idle(self, False), None)

    def submit(self, task: Task, *, seconds: float, on_gpu: bool = False) -> None:
        with self._pool.lock:
            slot = next(self._idle(self, on_gpu))
            slot.awaited, slot.handle = slot.actor.run.options(num_returns=2).remote(
                self._problem, task, seconds
            )
            slot.task, slot.started = task, time.monotonic()
            slot.deadline = slot.started + seconds

    def collect(self, *, timeout: float) -> list[Outcome]:
        pool = self._pool
        if pool.interrupted.is_set():
            raise KeyboardInterrupt
        with pool.lock:
            # A worker that was offered and not used shows that the study has enough.
            self.is_hungry &= not self._give_back()
            pool.maintain()
            watched = {
                s.awaited: s
                for s in pool.slots
                if s.awaited is not None and s.owner in (None, self)
            }
            soonest = (
                min((s.deadline for s in watched.values()), default=math.inf) - time.monotonic()
            )
            timeout = max(min(timeout, soonest, _POLL if len(pool.leases) > 1 else math.inf), 0)
        if not watched:
            time.sleep(min(timeout, _POLL))
            return []
        ready, waiting = ray.wait(list(watched), timeout=timeout)
        if len(waiting) > 1:
            ready += ray.wait(waiting, num_returns=len(waiting), timeout=0)[0]
        with pool.lock:
            # Another study may have seen a worker's start first.
            answered = (watched[answer] for answer in ready if watched[answer].awaited == answer)
            outcomes = [outcome for slot in answered if (outcome := pool.receive(slot))]
            now = time.monotonic()
            for slot in (s for s in pool.slots if s.owner is self and now >= s.deadline):
                if not ray.wait([slot.awaited], timeout=0)[0]:
                    outcomes.append(pool.time_out(slot))
            self.is_hungry |= bool(outcomes)
        return outcomes

    def fetch(self, handles: list[Any]) -> list[Any] | None:
        try:
            return copy.deepcopy(ray.get(handles, timeout=60))  # Out of Ray's shared memory.
        except RayError:
            return None

    def abandon(self) -> None:
        with self._pool.lock:
            self._give_back()
            for slot in (slot for slot in self._pool.slots if slot.owner is self):
                slot.clear(kill=not ray.wait([slot.awaited], timeout=0)[0])

    def stand_aside(self) -> None:
        self.abandon()
        self.is_hungry = False

    def _idle(self, owner: object, on_gpu: bool) -> Iterator[Slot]:
        slots = self._pool.slots
        return (s for s in slots if s.is_idle and s.owner is owner and (s.gpus or not on_gpu))

    def _give_back(self) -> bool:
        unused = list(self._idle(self, False))
        for slot in unused:
            slot.owner = None
        return bool(unused)
