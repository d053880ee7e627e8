"""A pool of long-lived Ray actors, which each study uses through a lease."""

import copy
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rarefind.engine.executor import Outcome
from rarefind.engine.ray_worker import SharedProblem, Worker, WorkerSetup
from rarefind.errors import SearchError
from rarefind.evaluation.workspace import Attempt, Problem, Task

_WORKERS_PER_GPU = 4
_PATIENCE = 600.0  # Seconds to wait for a cluster to give any worker at all.
_FAILED_STARTS_PER_WORKER = 3
_POLL = 0.01  # How soon a study notices a worker that another has freed.


@dataclass
class _Slot:
    gpus: float
    actor: Any = None
    awaited: Any = None  # The answer to `start` or to `run`.
    owner: "Lease | None" = None
    task: Task | None = None
    handle: Any = None
    started: float = 0.0
    deadline: float = math.inf

    @property
    def is_idle(self) -> bool:
        return self.actor is not None and self.awaited is None

    def clear(self, *, kill: bool) -> None:
        if kill:
            ray.kill(self.actor)
            self.actor = None
        self.awaited = self.owner = self.task = self.handle = None
        self.deadline = math.inf


class RayPool:
    def __init__(
        self, workers: int | None, setup: WorkerSetup, interrupted: threading.Event
    ) -> None:
        workers = workers or max(1, int(ray.cluster_resources().get("CPU", 0)))
        with_gpu = _gpu_workers()
        self.slots = [_Slot((i < with_gpu) / _WORKERS_PER_GPU) for i in range(workers)]
        self.leases: list[Lease] = []  # Oldest first.
        self.lock, self.interrupted = threading.RLock(), interrupted
        self._setup, self._kind = setup, ray.remote(num_cpus=1)(Worker)
        self._failed_starts, self._last_ready = 0, time.monotonic()
        self.replace_the_dead()

    @contextmanager
    def lease(self) -> Iterator["Lease"]:
        lease = Lease(self)
        with self.lock:
            self.leases.append(lease)
        try:
            yield lease
        finally:
            with self.lock:
                lease.abandon()
                self.leases.remove(lease)

    def replace_the_dead(self) -> None:
        for slot in self.slots:
            if slot.actor is None:
                slot.actor = self._kind.options(num_gpus=slot.gpus).remote()
                slot.awaited = slot.actor.start.remote(self._setup)
        if any(slot.is_idle or slot.task for slot in self.slots):
            self._last_ready = time.monotonic()
        elif time.monotonic() - self._last_ready > _PATIENCE:
            raise SearchError(
                f"The Ray cluster has had no free CPU for {_PATIENCE / 60:.0f} minutes."
            )

    def receive(self, slot: _Slot) -> Outcome | None:
        task, handle, seconds = slot.task, slot.handle, time.monotonic() - slot.started
        try:
            attempt = ray.get(slot.awaited)
        except RayError as error:
            slot.clear(kill=True)
            reason = str(error).strip().splitlines()[-1][:300]
            if task and not isinstance(error, RayTaskError):
                died = f"The worker died, from a crash or lack of memory: {reason}"
                return Outcome(
                    task, Attempt(seconds, error=died, traceback=str(error)), mishap="lost"
                )
            self._failed_starts += 1
            if task or self._failed_starts >= _FAILED_STARTS_PER_WORKER * len(self.slots):
                raise SearchError(f"The Ray workers cannot load the study: {reason}") from None
            return None
        slot.clear(kill=False)
        self._failed_starts, self._last_ready = 0, time.monotonic()
        return Outcome(task, attempt, handle) if task else None

    def close(self) -> None:
        for slot in self.slots:
            if slot.actor is not None:
                slot.clear(kill=True)


class Lease:
    """One study's executor. It gets a worker only when no older study wants one."""

    def __init__(self, pool: RayPool) -> None:
        self._pool, self.workers, self.is_hungry = pool, len(pool.slots), True

    def load(self, problem: Problem, import_roots: list[str]) -> None:
        self._problem = SharedProblem(ray.put(problem), import_roots)

    def has_room(self) -> bool:
        with self._pool.lock:
            older = self._pool.leases[: self._pool.leases.index(self)]
            free = (s for s in self._pool.slots if s.is_idle and s.owner in (None, self))
            if slot := None if any(lease.is_hungry for lease in older) else next(free, None):
                slot.owner = self  # Held until `submit` uses it or `collect` gives it back.
            self.is_hungry = True
            return slot is not None

    def submit(self, task: Task, *, seconds: float) -> None:
        with self._pool.lock:
            slot = next(slot for slot in self._pool.slots if slot.is_idle and slot.owner is self)
            slot.awaited, slot.handle = slot.actor.run.options(num_returns=2).remote(
                self._problem, task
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
            pool.replace_the_dead()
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
        ready = ray.wait(list(watched), timeout=timeout)[0]
        with pool.lock:
            # Another study may have seen a worker's start first.
            answered = (watched[answer] for answer in ready if watched[answer].awaited == answer)
            outcomes = [outcome for slot in answered if (outcome := pool.receive(slot))]
            now = time.monotonic()
            for slot in (
                slot for slot in pool.slots if slot.owner is self and now >= slot.deadline
            ):
                if not ray.wait([slot.awaited], timeout=0)[0]:
                    outcomes.append(
                        Outcome(slot.task, Attempt(now - slot.started), mishap="timeout")
                    )
                    slot.clear(kill=True)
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

    def _give_back(self) -> bool:
        unused = [slot for slot in self._pool.slots if slot.is_idle and slot.owner is self]
        for slot in unused:
            slot.owner = None
        return bool(unused)


def _gpu_workers() -> int:
    """A worker needs its CPU on the node that has the GPU."""
    nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return int(sum(min(n.get("CPU", 0), n.get("GPU", 0) * _WORKERS_PER_GPU) for n in nodes))
