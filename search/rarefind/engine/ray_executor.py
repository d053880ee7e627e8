"""Long-lived Ray actors that hold a study's data and run one task at a time."""

import copy
import math
import os
import time
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError

from rarefind.config import plugins
from rarefind.engine.executor import Outcome
from rarefind.errors import SearchError
from rarefind.evaluation.workspace import Attempt, Problem, Task, Workspace

_WORKERS_PER_GPU = 4
_PATIENCE = 600.0  # Seconds to wait for a cluster to give any worker at all.
_FAILED_STARTS_PER_WORKER = 3


@dataclass(frozen=True)
class WorkerSetup:
    threads: int
    import_roots: list[str]
    variables: dict[str, str]


class _Worker:
    def load(self, setup: WorkerSetup, problem: list[Any]) -> None:
        """The problem comes wrapped, to be unpacked only once its plug-ins can be imported."""
        os.environ.update(setup.variables)
        plugins.add_import_roots(setup.import_roots)
        self._workspace = Workspace(
            ray.get(problem[0]), threads=setup.threads, may_use_gpu=bool(ray.get_gpu_ids())
        )

    def run(self, task: Task) -> tuple[Attempt, Any]:
        return self._workspace.attempt(task)


@dataclass
class _Slot:
    gpus: float
    actor: Any = None
    awaited: Any = None  # The answer to `load` or to `run`.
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
        self.awaited = self.task = self.handle = None
        self.deadline = math.inf


class RayExecutor:
    def __init__(self, workers: int | None, setup: WorkerSetup) -> None:
        resources = ray.cluster_resources()
        self.workers = workers or max(1, int(resources.get("CPU", 0)))
        with_gpu = _gpu_workers()
        self._slots = [_Slot((i < with_gpu) / _WORKERS_PER_GPU) for i in range(self.workers)]
        self._setup, self._kind = setup, ray.remote(num_cpus=1)(_Worker)
        self._failed_starts, self._last_ready = 0, time.monotonic()

    def load(self, problem: Problem) -> None:
        self._problem = ray.put(problem)
        for slot in self._slots:
            self._load(slot)

    def has_room(self) -> bool:
        return any(slot.is_idle for slot in self._slots)

    def submit(self, task: Task, *, seconds: float) -> None:
        slot = next(slot for slot in self._slots if slot.is_idle)
        slot.awaited, slot.handle = slot.actor.run.options(num_returns=2).remote(task)
        slot.task, slot.started = task, time.monotonic()
        slot.deadline = slot.started + seconds

    def collect(self, *, timeout: float) -> list[Outcome]:
        for slot in self._slots:
            if slot.actor is None:
                self._load(slot)
        busy = {slot.awaited: slot for slot in self._slots if slot.awaited is not None}
        if not busy:
            return []
        soonest = min(slot.deadline for slot in busy.values()) - time.monotonic()
        ready = ray.wait(list(busy), timeout=max(min(timeout, soonest), 0))[0]
        outcomes = [outcome for answer in ready if (outcome := self._receive(busy[answer]))]
        now = time.monotonic()
        for slot in self._slots:
            if now >= slot.deadline and not ray.wait([slot.awaited], timeout=0)[0]:
                outcomes.append(Outcome(slot.task, Attempt(now - slot.started), mishap="timeout"))
                slot.clear(kill=True)
        if any(slot.is_idle or slot.task for slot in self._slots):
            self._last_ready = now
        elif now - self._last_ready > _PATIENCE:
            raise SearchError(
                f"The Ray cluster has had no free CPU for {_PATIENCE / 60:.0f} minutes."
            )
        return outcomes

    def fetch(self, handles: list[Any]) -> list[Any] | None:
        try:
            return copy.deepcopy(ray.get(handles, timeout=60))  # Out of Ray's shared memory.
        except RayError:
            return None

    def abandon(self) -> None:
        for slot in self._slots:
            if slot.task is not None:
                slot.clear(kill=True)

    def close(self) -> None:
        for slot in self._slots:
            if slot.actor is not None:
                slot.clear(kill=True)

    def _load(self, slot: _Slot) -> None:
        slot.actor = slot.actor or self._kind.options(num_gpus=slot.gpus).remote()
        slot.awaited = slot.actor.load.remote(self._setup, [self._problem])

    def _receive(self, slot: _Slot) -> Outcome | None:
        task, handle, seconds = slot.task, slot.handle, time.monotonic() - slot.started
        try:
            attempt = ray.get(slot.awaited)
        except RayError as error:
            slot.clear(kill=True)
            reason = str(error).strip().splitlines()[-1][:300]
            if task is not None:
                died = f"The worker died, from a crash or lack of memory: {reason}"
                return Outcome(
                    task, Attempt(seconds, error=died, traceback=str(error)), mishap="lost"
                )
            self._failed_starts += 1
            if self._failed_starts >= _FAILED_STARTS_PER_WORKER * self.workers:
                raise SearchError(f"The Ray workers cannot load the study: {reason}") from None
            return None
        slot.clear(kill=False)
        self._failed_starts = 0
        return None if task is None else Outcome(task, attempt, handle)


def _gpu_workers() -> int:
    """A worker needs its CPU on the node that has the GPU."""
    nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])
    return int(sum(min(n.get("CPU", 0), n.get("GPU", 0) * _WORKERS_PER_GPU) for n in nodes))
