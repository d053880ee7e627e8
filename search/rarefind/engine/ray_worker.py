"""The Ray actor. It holds the data of the last few studies and runs one task at a time."""

import os
from dataclasses import dataclass
from typing import Any

import ray

from rarefind.config import plugins
from rarefind.evaluation.workspace import Attempt, Machine, Task, Workspace

_STUDIES_KEPT = 3


@dataclass(frozen=True)
class WorkerSetup:
    threads: int
    import_roots: list[str]
    variables: dict[str, str]


@dataclass(frozen=True)
class SharedProblem:
    """A problem in the object store, to be unpacked once its plug-ins can be imported."""

    reference: Any
    import_roots: list[str]


class Worker:
    def start(self, setup: WorkerSetup) -> None:
        os.environ.update(setup.variables)
        plugins.add_import_roots(setup.import_roots)
        self._machine = Machine(threads=setup.threads, may_use_gpu=bool(ray.get_gpu_ids()))
        self._workspaces: dict[str, Workspace] = {}

    def run(self, shared: SharedProblem, task: Task) -> tuple[Attempt, Any]:
        key = shared.reference.hex()
        if not (workspace := self._workspaces.pop(key, None)):
            plugins.add_import_roots(shared.import_roots)
            workspace = Workspace(ray.get(shared.reference), self._machine)
        self._workspaces = dict([*self._workspaces.items(), (key, workspace)][-_STUDIES_KEPT:])
        return workspace.attempt(task)
