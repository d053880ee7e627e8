"""The workers of one call, started only if there turns out to be work for them."""

import functools
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rarefind import allocation
from rarefind.config.settings import CallSettings
from rarefind.execution.executor import Executor, InProcess
from rarefind.execution.ray.connection import embedded_ray, given_ray
from rarefind.execution.resources import local_workers, threads_for
from rarefind.record.study import Study

if TYPE_CHECKING:
    from rarefind.execution.ray.lease import Lease
    from rarefind.execution.ray.pool import RayPool


class Workers(ExitStack):
    def __init__(self, call: CallSettings, *, alone: bool) -> None:
        super().__init__()
        self._call, self._alone = call, alone
        self._pool: RayPool | None = None
        self._starting = threading.Lock()
        self.interrupted = threading.Event()  # Stops studies in other threads, as Ctrl-C would.

    @contextmanager
    def turn(self) -> Iterator[Callable[[Study], Executor]]:
        """One place in the queue for workers, taken on first use and kept for any outer folds."""
        with ExitStack() as stack:
            lease = functools.cache(lambda pool: stack.enter_context(_lease(pool)))

            @functools.lru_cache(maxsize=1)
            def executor(study: Study) -> Executor:
                if self._call.workers == 0:
                    return InProcess(study.problem)
                with self._starting:
                    self._pool = self._pool or self._start(study)
                lease(self._pool).load(study.problem, study.manifest["import_roots"])
                return lease(self._pool)

            yield executor

    def _start(self, study: Study) -> "RayPool":
        workers, cells = self._call.workers, study.table.values.size
        tasks = ((self._alone and self._call.trials) or sys.maxsize) * len(study.splits)
        tasks = sys.maxsize if study.table.image_column else tasks
        if self._call.address:
            self.enter_context(given_ray(self._call.address))
            setup = {"cores": 1, "threads": 1, "import_roots": [], "variables": {}}
        else:
            workers = workers or min(local_workers(study.table), tasks)
            self.enter_context(embedded_ray(workers))
            cores = max(allocation.cores() // workers, 1)
            setup = {
                "cores": cores,
                "threads": threads_for(cells, cores),
                "import_roots": sys.path,
                "variables": {"HOME": str(Path.home())},
            }
        from rarefind.execution.ray.pool import RayPool

        pool = RayPool(
            workers, tasks, setup | {"remote": bool(self._call.address)}, self.interrupted
        )
        self.callback(pool.close)
        importlib.import_module("xgboost")  # For the holdout later, while the workers start.
        return pool


def _lease(pool: "RayPool") -> "Lease":
    from rarefind.execution.ray.lease import Lease

    return Lease(pool)
