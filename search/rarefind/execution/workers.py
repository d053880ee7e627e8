"""The workers of one call, started only if there turns out to be work for them."""

import importlib
import sys
import threading
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from rarefind import allocation
from rarefind.config.settings import CallSettings
from rarefind.devices import DeviceUse
from rarefind.execution.executor import Executor, InProcess
from rarefind.execution.ray.connection import embedded_ray, given_ray
from rarefind.execution.resources import Allowance, local_allowance, most_workers
from rarefind.record.device_file import record_devices
from rarefind.record.study import Study

if TYPE_CHECKING:
    from rarefind.execution.ray.lease import Lease
    from rarefind.execution.ray.pool import RayPool


class Workers(ExitStack):
    def __init__(self, call: CallSettings, *, alone: bool) -> None:
        """A study is `alone` unless it is one of a batch."""
        super().__init__()
        self.call, self._alone = call, alone
        self._pool: RayPool | None = None
        self._starting = threading.Lock()
        self.interrupted = threading.Event()  # Stops studies in other threads, as Ctrl-C would.

    def turn(self) -> Turn:
        return Turn(self)

    def new_lease(self, study: Study, device_use: DeviceUse) -> Lease:
        allowance = self._allowance(study)
        with self._starting:
            self._pool = self._pool or self._start(allowance)
        from rarefind.execution.ray.lease import (
            Lease,  # Ray is imported once its variables are set.
        )

        return Lease(self._pool, allowance, device_use)

    @cached_property
    def _memory(self) -> int:
        """Measured once, before the workers take any."""
        return allocation.memory()

    def _allowance(self, study: Study) -> Allowance:
        tasks = sys.maxsize
        if self._alone and self.call.trials and not study.has_backbones:
            tasks = self.call.trials * len(study.splits)
        if self.call.address:
            return Allowance(self.call.workers or tasks)
        workers = self.call.workers or min(most_workers(self._memory, study), tasks)
        return local_allowance(study.table, workers)

    def _start(self, first: Allowance) -> RayPool:
        call, may_use_gpu = self.call, self.call.device == "auto"
        if call.address:
            self.enter_context(given_ray(call.address))
        else:
            # A later table of a batch may be small enough for more workers than the first.
            cpus = first.workers if self._alone or call.workers else most_workers(self._memory)
            self.enter_context(embedded_ray(cpus, may_use_gpu=may_use_gpu))
        from rarefind.execution.ray.pool import RayPool

        pool = RayPool(
            call.workers,
            first.workers,
            is_remote=bool(call.address),
            may_use_gpu=may_use_gpu,
            import_roots=[] if call.address else sys.path,
            interrupted=self.interrupted,
        )
        self.callback(pool.close)
        importlib.import_module("xgboost")  # For the holdout later, while the workers start.
        return pool


class Turn(ExitStack):
    """A study's place in the queue for workers, taken on first use and kept for its outer folds."""

    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self._workers, self._device_use = workers, DeviceUse()
        self._lease: Lease | None = None
        self._current: tuple[Study, Executor] | None = None

    def __call__(self, study: Study) -> Executor:
        """The executor for a study or one of its outer folds. The first call may start Ray."""
        if self._current is None or self._current[0] is not study:
            self._current = study, self._executor_for(study)
            self.callback(record_devices, study.folder, self._device_use)
        return self._current[1]

    def _executor_for(self, study: Study) -> Executor:
        call = self._workers.call
        if call.workers == 0:
            return InProcess(study.problem, self._device_use, may_use_gpu=call.device == "auto")
        if self._lease is None:
            self._lease = self.enter_context(self._workers.new_lease(study, self._device_use))
        self._lease.load(study.problem, study.manifest["import_roots"])
        return self._lease
