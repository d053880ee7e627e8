"""The Ray actor. It holds the data of the last few studies and runs one task at a time."""

import os
import socket
import sys
import tempfile
from dataclasses import dataclass
from typing import Any

import ray

from rarefind import allocation
from rarefind.config import plugins
from rarefind.evaluation.workspace import Attempt, Machine, Task, Workspace
from rarefind.execution.ray.code_shipping import versions

_STUDIES_KEPT = 3


@dataclass(frozen=True)
class SharedProblem:
    """A problem in the object store, to be unpacked once its plug-ins can be imported."""

    reference: Any
    import_roots: list[str]
    code: Any = None  # A zip in the object store, for workers on other machines.


@dataclass(frozen=True)
class Stored:
    """Call it on any node to get the value."""

    reference: Any

    def __call__(self) -> Any:
        return ray.get(self.reference)


class Worker:
    def start(self, setup: dict[str, Any]) -> dict[str, Any]:
        """Plain values both ways, so that another version can still say which it is."""
        allocation.collect_garbage_rarely()
        os.environ.update(setup["variables"])
        plugins.add_import_roots(setup["import_roots"])
        self._machine = Machine(
            threads=setup["threads"], cores=setup["cores"], may_use_gpu=bool(ray.get_gpu_ids())
        )
        self._workspaces: dict[str, Workspace] = {}
        node = ray.get_runtime_context().get_node_id()
        return {
            "node": node,
            "host": socket.gethostname(),
            "versions": setup["remote"] and versions(),
        }

    def ping(self) -> None:
        pass

    def run(self, shared: SharedProblem, task: Task) -> tuple[Attempt, Any]:
        key = shared.reference.hex()
        if not (workspace := self._workspaces.pop(key, None)):
            if shared.code:
                _import_from(ray.get(shared.code))
            plugins.add_import_roots(shared.import_roots)
            workspace = Workspace(ray.get(shared.reference), self._machine)
        self._workspaces = dict([*self._workspaces.items(), (key, workspace)][-_STUDIES_KEPT:])
        return workspace.attempt(task)


def _import_from(archive: bytes) -> None:
    from ray._private import worker

    folder = worker._global_node.get_session_dir_path()
    with tempfile.NamedTemporaryFile(suffix=".zip", dir=folder, delete=False) as file:
        file.write(archive)
    sys.path.insert(0, file.name)  # Ahead of any stale copy on the node.
