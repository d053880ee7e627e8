"""A pool of long-lived Ray actors, which follows the cluster as its nodes come and go."""

import math
import threading
import time
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rarefind.errors import InputError, SearchError
from rarefind.evaluation.workspace import Attempt, Task
from rarefind.execution.executor import Outcome, logged
from rarefind.execution.ray import output
from rarefind.execution.ray.actor import Worker
from rarefind.execution.ray.code_shipping import require_same_versions
from rarefind.logs import logger

_WORKERS_PER_GPU = 4
_PATIENCE = 600.0  # Seconds to wait for a cluster to give any worker at all.
_PATIENCE_FOR_A_GPU = 60.0  # Another job may hold it.
_FAILED_STARTS_PER_WORKER = 3
_SECONDS_BETWEEN_LOOKS = 1.0
_MOST_ASKED_FOR = 128  # CPUs that the autoscaler is asked for, unless `workers` is given.


@dataclass(eq=False)
class Slot:
    gpus: float
    actor: Any = None
    node: str | None = None  # Known once it has started.
    output: str = ""  # The file on that node that it prints to.
    awaited: Any = None  # The answer to `start`, `ping` or `run`.
    owner: object = None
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
            self.actor = self.node = None
        self.awaited = self.owner = self.task = self.handle = None
        self.deadline = math.inf


class RayPool:
    def __init__(
        self, workers: int | None, most: int, setup: dict[str, Any], interrupted: threading.Event
    ) -> None:
        """Without a number of `workers`, there is one for each CPU of the cluster, up to `most`."""
        self.slots: list[Slot] = []
        self.leases: list[Any] = []  # Oldest first.
        self.lock, self.interrupted, self.setup = threading.RLock(), interrupted, setup
        self._workers, self._most, self._kind = workers, most, ray.remote(num_cpus=1)(Worker)
        self._failed_starts, self._last_ready, self._looked = 0, time.monotonic(), -math.inf
        self._demand: list[Any] = []
        self.cpus = 1
        self.maintain()

    @property
    def gpu_workers(self) -> int:
        recent = time.monotonic() - _PATIENCE_FOR_A_GPU
        return sum(bool(s.gpus and (s.node or s.started > recent)) for s in self.slots)

    def maintain(self) -> None:
        now = time.monotonic()
        if now - self._looked >= _SECONDS_BETWEEN_LOOKS and (
            self.setup["remote"] or not self.slots
        ):
            self._looked = now
            self._follow_the_cluster()
        for slot in (slot for slot in self.slots if slot.actor is None):
            slot.actor, slot.started = self._kind.options(num_gpus=slot.gpus).remote(), now
            slot.awaited = slot.actor.start.remote(self.setup)
        if any(slot.is_idle or slot.task for slot in self.slots):
            self._last_ready = now
        elif now - self._last_ready > _PATIENCE:
            raise SearchError(
                f"The Ray cluster has had no free CPU for {_PATIENCE / 60:.0f} minutes."
            )

    def receive(self, slot: Slot) -> Outcome | None:
        task, handle, seconds = slot.task, slot.handle, time.monotonic() - slot.started
        try:
            answer = ray.get(slot.awaited)
        except RayError as error:
            return self._after_a_failure(slot, error, seconds)
        slot.clear(kill=False)
        self._failed_starts, self._last_ready = 0, time.monotonic()
        if slot.node is None:
            slot.node, slot.output = answer["node"], answer["output"]
            if self.setup["remote"]:
                require_same_versions(answer["host"], answer["versions"])
        return logged(Outcome(task, answer.attempt, handle), answer.printed) if task else None

    def time_out(self, slot: Slot) -> Outcome:
        outcome = Outcome(slot.task, Attempt(time.monotonic() - slot.started), mishap="timeout")
        printed = output.last_words(slot.node, slot.output) if slot.node else ""
        slot.clear(kill=True)
        return logged(outcome, printed)

    def close(self) -> None:
        for request in self._demand:
            ray.cancel(request)
        for slot in self.slots:
            if slot.actor is not None:
                slot.clear(kill=True)

    def _after_a_failure(self, slot: Slot, error: RayError, seconds: float) -> Outcome | None:
        task, node = slot.task, slot.node
        slot.clear(kill=True)
        reason = str(error).strip().splitlines()[-1][:300]
        if "No module named 'rarefind" in str(error):
            raise InputError("A node of the Ray cluster lacks rarefind. Install it on every node.")
        if node and not isinstance(error, RayTaskError):
            for other in (s for s in self.slots if s.is_idle and s.node == node):
                other.awaited, other.owner = other.actor.ping.remote(), None  # It may be gone too.
            died = f"The worker died, from a crash or lack of memory: {reason}"
            attempt = Attempt(seconds, error=died, traceback=str(error))
            if not task:
                return None
            if node not in _living_nodes():
                return logged(Outcome(task, attempt, mishap="evicted"))
            printed = output.last_words(node, slot.output)
            return logged(Outcome(task, attempt, mishap="lost"), printed)
        logger.error("A worker could not start or load the study:\n%s", error)
        self._failed_starts += 1
        if task or self._failed_starts >= _FAILED_STARTS_PER_WORKER * len(self.slots):
            raise SearchError(f"The Ray workers cannot load the study: {reason}") from None
        return None

    def _follow_the_cluster(self) -> None:
        nodes = _living_nodes().values()
        cpus = sum(int(node.get("CPU", 0)) for node in nodes)
        size = self._workers or min(max(cpus, 1), self._most)
        # A worker needs its CPU on the node that has the GPU.
        shares = (min(n.get("CPU", 0), n.get("GPU", 0) * _WORKERS_PER_GPU) for n in nodes)
        with_gpu, self.cpus = min(int(sum(shares)), size), min(max(cpus, 1), size)
        for gpus, wanted in ((1 / _WORKERS_PER_GPU, with_gpu), (0.0, size - with_gpu)):
            alike = [slot for slot in self.slots if slot.gpus == gpus]
            self.slots += [Slot(gpus) for _ in range(wanted - len(alike))]
            for slot in [slot for slot in alike if not slot.node][: max(len(alike) - wanted, 0)]:
                if slot.actor is not None:
                    slot.clear(kill=True)
                self.slots.remove(slot)
        if self.setup["remote"] and not self._workers and all(slot.node for slot in self.slots):
            self._ask_for(min(2 * cpus, self._most, _MOST_ASKED_FOR) - cpus)

    def _ask_for(self, cpus: int) -> None:
        """Tasks that wait for a CPU are what the autoscaler sees, and they end with the driver."""
        if self._demand:
            self._demand = ray.wait(self._demand, num_returns=len(self._demand), timeout=0)[1]
        self._demand += [_more_workers.remote() for _ in range(cpus - len(self._demand))]


_more_workers = ray.remote(num_cpus=1, max_retries=0)(lambda: None)


def _living_nodes() -> dict[str, dict[str, float]]:
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
