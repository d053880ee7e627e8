"""A pool of long-lived Ray actors, which follows the cluster as its nodes come and go."""

import math
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rarefind import devices
from rarefind.errors import InputError, SearchError
from rarefind.execution.executor import logged
from rarefind.execution.ray import output
from rarefind.execution.ray.actor import Worker
from rarefind.execution.ray.code_shipping import require_same_versions
from rarefind.execution.ray.placement import GpuPlace, Node, gpu_places
from rarefind.logs import logger
from rarefind.tasks import Attempt, Outcome, Task

if TYPE_CHECKING:
    from rarefind.execution.ray.lease import Lease

_PATIENCE = 600.0  # Seconds to wait for a cluster to give any worker at all.
_PATIENCE_FOR_A_GPU = 60.0  # Another job may hold it.
_FAILED_STARTS_PER_WORKER = 3
_SECONDS_BETWEEN_LOOKS = 1.0
_MOST_ASKED_FOR = 128  # CPUs that the autoscaler is asked for, unless `workers` is given.


@dataclass(eq=False)
class Slot:
    """A place for one worker. It outlives the actors that fill it."""

    gpus: float = 0.0
    wanted_on: str | None = None  # The node to start it on, or None for any.
    is_retired: bool = False  # It goes as soon as it is free.
    actor: Any = None
    node: str | None = None  # Known once it has started.
    output: str = ""  # The file on that node that it prints to.
    awaited: Any = None  # The answer to `start`, `ping` or `run`.
    owner: Lease | None = None
    task: Task | None = None
    handle: object = None
    started: float = 0.0
    deadline: float = math.inf

    @property
    def is_idle(self) -> bool:
        return self.actor is not None and self.awaited is None

    def clear(self, *, kill: bool) -> None:
        if kill and self.actor is not None:
            ray.kill(self.actor)
            self.actor = self.node = None
        self.awaited = self.owner = self.task = self.handle = None
        self.deadline = math.inf


class RayPool:
    def __init__(
        self,
        workers: int | None,
        most: int,
        *,
        is_remote: bool,
        may_use_gpu: bool,
        import_roots: list[str],
        interrupted: threading.Event,
    ) -> None:
        """Without a number of `workers`, there is one for each CPU of the cluster, up to `most`."""
        self.slots: list[Slot] = []
        self.leases: list[Lease] = []  # Oldest first.
        self.lock, self.interrupted, self.is_remote = threading.RLock(), interrupted, is_remote
        self.size = 1
        self._workers, self._most, self._may_use_gpu = workers, most, may_use_gpu
        self._import_roots, self._kind = import_roots, ray.remote(num_cpus=1)(Worker)
        self._failed_starts, self._last_ready, self._looked = 0, time.monotonic(), -math.inf
        self._demand: list[Any] = []
        self._useless_gpu_nodes: set[str | None] = set()
        self._look()

    def has_gpu(self, slot: Slot) -> bool:
        """Whether it has a GPU that torch has not failed to use, or is about to get one."""
        if not slot.gpus or (slot.node or slot.wanted_on) in self._useless_gpu_nodes:
            return False
        return slot.node is not None or time.monotonic() < slot.started + _PATIENCE_FOR_A_GPU

    @property
    def gpu_workers(self) -> int:
        return sum(map(self.has_gpu, self.slots))

    def limit_to(self, most: int) -> None:
        """Change the most workers that there may be. Busy ones finish their tasks first."""
        if most != self._most:
            self._most = most
            self._look()

    def maintain(self) -> None:
        now = time.monotonic()
        if (self.is_remote or not self.slots) and now - self._looked >= _SECONDS_BETWEEN_LOOKS:
            self._look()
        self._start_and_stop_actors()
        if any(slot.is_idle or slot.task for slot in self.slots):
            self._last_ready = now
        elif now - self._last_ready > _PATIENCE:
            raise SearchError(
                f"The Ray cluster has had no free CPU for {_PATIENCE / 60:.0f} minutes."
            )

    def receive(self, slot: Slot) -> Outcome | None:
        task, handle, owner = slot.task, slot.handle, slot.owner
        try:
            answer = ray.get(slot.awaited)
        except RayError as error:
            return self._after_a_failure(slot, error)
        slot.clear(kill=False)
        self._failed_starts, self._last_ready = 0, time.monotonic()
        if slot.node is None:
            if self.is_remote:
                require_same_versions(answer["host"], answer["versions"])
            slot.node, slot.output = answer["node"], answer["output"]
            logger.info("A worker started on %s, with %.2g GPU.", answer["host"], slot.gpus)
        if task is None or owner is None:
            return None
        owner.device_use.add(answer.device_use)
        if devices.TORCH in answer.device_use.problems:
            self._useless_gpu_nodes.add(slot.node)
        return logged(Outcome(task, answer.attempt, handle), answer.printed)

    def time_out(self, slots: list[Slot]) -> list[Outcome]:
        """At a study's deadline all workers stop at once, so only one on a cluster is read."""
        outcomes, now = [], time.monotonic()
        for index, slot in enumerate(slots):
            assert slot.task is not None
            outcome = Outcome(slot.task, Attempt(now - slot.started), mishap="timeout")
            is_read = index == 0 or not self.is_remote
            outcomes.append(logged(outcome, self._last_words(slot.node, slot) if is_read else ""))
            slot.clear(kill=True)
        return outcomes

    def _last_words(self, node: str | None, slot: Slot) -> str:
        if self.is_remote and node:
            return output.take_from_node(node, slot.output)
        return output.take(slot.output)

    def close(self) -> None:
        for request in self._demand:
            ray.cancel(request)
        for slot in self.slots:
            slot.clear(kill=True)

    def _after_a_failure(self, slot: Slot, error: RayError) -> Outcome | None:
        task, node, seconds = slot.task, slot.node, time.monotonic() - slot.started
        slot.clear(kill=True)
        reason = str(error).strip().splitlines()[-1][:300]
        if "No module named 'rarefind" in str(error):
            raise InputError("A node of the Ray cluster lacks rarefind. Install it on every node.")
        if node and not isinstance(error, RayTaskError):
            for other in (s for s in self.slots if s.is_idle and s.node == node):
                other.awaited, other.owner = other.actor.ping.remote(), None  # It may be gone too.
            if task is None:
                return None
            died = f"The worker died, from a crash or lack of memory: {reason}"
            attempt = Attempt(seconds, error=died, traceback=str(error))
            printed = self._last_words(node, slot) if node in _living_nodes() else ""
            if node not in _living_nodes():  # Ray may have noticed only while it was asked.
                return logged(Outcome(task, attempt, mishap="evicted"))
            return logged(Outcome(task, attempt, mishap="lost"), printed)
        logger.error("A worker could not start or load the study:\n%s", error)
        self._failed_starts += 1
        if task or self._failed_starts >= _FAILED_STARTS_PER_WORKER * len(self.slots):
            raise SearchError(f"The Ray workers cannot load the study: {reason}") from None
        return None

    def _look(self) -> None:
        """Fit the slots to the cluster.

        There are never more than it has CPUs. An actor that waited for one would take it on the
        next node to join, and leave none for the workers that are to use that node's GPUs.
        """
        self._looked, nodes = time.monotonic(), _living_nodes()
        cpus = sum(node.cpus for node in nodes.values())
        size = min(self._workers or self._most, cpus)
        self.size = max(size, 1)
        places = gpu_places(nodes, size) if self._may_use_gpu else Counter[GpuPlace]()
        self._fit_gpu_slots(places)
        self._fit_cpu_slots(size - places.total(), nodes, are_pinned=bool(places) and size == cpus)
        self._start_and_stop_actors()
        if self.is_remote and all(slot.node for slot in self.slots):
            wanted = self._workers or min(max(2 * cpus, 1), self._most, _MOST_ASKED_FOR)
            self._ask_for(wanted - cpus)

    def _fit_gpu_slots(self, places: Counter[GpuPlace]) -> None:
        unfilled = places.copy()
        for slot in (slot for slot in self.slots if slot.gpus and not slot.is_retired):
            place = GpuPlace(slot.wanted_on or "", slot.gpus)
            slot.is_retired = unfilled[place] <= 0
            unfilled[place] -= 1
        self.slots += [Slot(share, node) for node, share in unfilled.elements()]

    def _fit_cpu_slots(self, wanted: int, nodes: dict[str, Node], *, are_pinned: bool) -> None:
        """Where every CPU is needed, each slot names its node, so that none crowds out a GPU's."""
        kept = [slot for slot in self.slots if not slot.is_retired]
        own = sorted((slot for slot in kept if not slot.gpus), key=lambda s: s.node in nodes)
        for slot in own[: max(len(own) - wanted, 0)]:
            slot.is_retired = True
        room = Counter({name: node.cpus for name, node in nodes.items()})
        room.subtract(slot.node or slot.wanted_on or "" for slot in kept)
        free = room.elements()
        for _ in range(wanted - len(own)):
            self.slots.append(Slot(wanted_on=next(free, None) if are_pinned else None))

    def _start_and_stop_actors(self) -> None:
        for slot in [slot for slot in self.slots if slot.is_retired and slot.owner is None]:
            slot.clear(kill=True)
            self.slots.remove(slot)
        for slot in (slot for slot in self.slots if slot.actor is None):
            there = slot.wanted_on and NodeAffinitySchedulingStrategy(slot.wanted_on, soft=True)
            slot.actor = self._kind.options(num_gpus=slot.gpus, scheduling_strategy=there).remote()
            slot.awaited = slot.actor.start.remote(self._import_roots, self.is_remote)
            slot.started = time.monotonic()

    def _ask_for(self, cpus: int) -> None:
        """Tasks that wait for a CPU are what the autoscaler sees, and they end with the driver."""
        if self._demand:
            self._demand = ray.wait(self._demand, num_returns=len(self._demand), timeout=0)[1]
        self._demand += [_more_workers.remote() for _ in range(cpus - len(self._demand))]


_more_workers = ray.remote(num_cpus=1, max_retries=0)(lambda: None)


def _living_nodes() -> dict[str, Node]:
    living = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {
        name: Node(int(has.get("CPU", 0)), int(has.get("GPU", 0))) for name, has in living.items()
    }
