"""The Ray actor. It holds the data of the last few studies and runs one task at a time."""

import faulthandler
import socket
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from rarefind import allocation, devices, offline
from rarefind.config import plugins
from rarefind.evaluation.workspace import Attempt, Machine, Task, Workspace
from rarefind.execution.ray import output
from rarefind.execution.ray.code_shipping import versions
from rarefind.execution.resources import Allowance

_STUDIES_KEPT = 3


@dataclass(frozen=True)
class SharedProblem:
    """A problem in the object store, to be unpacked once its plug-ins can be imported."""

    reference: Any
    import_roots: list[str]
    allowance: Allowance
    code: Any = None  # A zip in the object store, for workers on other machines.


@dataclass(frozen=True)
class Stored:
    """Call it on any node to get the value."""

    reference: Any

    def __call__(self) -> Any:
        return ray.get(self.reference)


@dataclass(frozen=True)
class Answer:
    attempt: Attempt
    printed: str
    device_use: devices.DeviceUse


class Worker:
    def start(self, import_roots: list[str], is_remote: bool) -> dict[str, object]:
        """Plain values both ways, so that another version can still say which it is."""
        allocation.collect_garbage_rarely()
        self._output = output.capture()
        if not (has_gpu := bool(ray.get_gpu_ids())):
            devices.hide_gpus()
        offline.restore_home()
        plugins.add_import_roots(import_roots)
        self._machine = Machine(threads=1, cores=1, may_use_gpu=has_gpu)
        self._workspaces: dict[str, Workspace] = {}
        return {
            "node": ray.get_runtime_context().get_node_id(),
            "output": self._output,
            "host": socket.gethostname(),
            "versions": versions() if is_remote else None,
        }

    def ping(self) -> None:
        pass

    def run(self, shared: SharedProblem, task: Task, seconds: float) -> tuple[Answer, object]:
        """The stack of a task that hangs is printed shortly before the driver stops it."""
        faulthandler.dump_traceback_later(min(max(0.95 * seconds, 0.1), 1e8), file=2)
        self._machine.threads, self._machine.cores = (
            shared.allowance.threads,
            shared.allowance.cores,
        )
        attempt, by_product = self._workspace(shared).attempt(task)
        faulthandler.cancel_dump_traceback_later()
        return Answer(attempt, output.take(self._output), devices.take_use()), by_product

    def _workspace(self, shared: SharedProblem) -> Workspace:
        key = shared.reference.hex()
        if not (workspace := self._workspaces.pop(key, None)):
            if shared.code:
                _import_from(ray.get(shared.code))
            plugins.add_import_roots(shared.import_roots)
            workspace = Workspace(ray.get(shared.reference), self._machine)
        self._workspaces[key] = workspace  # Now the most recent.
        if len(self._workspaces) > _STUDIES_KEPT:
            del self._workspaces[next(iter(self._workspaces))]
        return workspace


def _import_from(archive: bytes) -> None:
    file = output.new_file(".zip")
    Path(file).write_bytes(archive)
    sys.path.insert(0, file)  # Ahead of any stale copy on the node.
