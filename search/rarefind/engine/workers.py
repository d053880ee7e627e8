"""The workers of one call, started only if there turns out to be work for them."""

import importlib
import os
import sys
from contextlib import ExitStack

from rarefind.config.settings import CallSettings
from rarefind.engine.executor import Executor, InProcess
from rarefind.engine.ray_connection import embedded_ray, given_ray
from rarefind.engine.resources import local_workers, threads_per_worker
from rarefind.record.study import Study


class Workers(ExitStack):
    def __init__(self, call: CallSettings) -> None:
        super().__init__()
        self._call = call
        self._executor: Executor | None = None
        self._loaded: Study | None = None

    def for_study(self, study: Study) -> Executor:
        self._executor = self._executor or self._start(study)
        if study is not self._loaded:
            self._executor.load(study.problem)
            self._loaded = study
        return self._executor

    def _start(self, study: Study) -> Executor:
        workers, cells = self._call.workers, study.table.values.size
        if workers == 0:
            return InProcess()
        if self._call.address:
            self.enter_context(given_ray(self._call.address))
            threads, roots, variables = 1, study.manifest["import_roots"], {}
        else:
            tasks = (self._call.trials or sys.maxsize) * len(study.splits)
            workers = workers or min(local_workers(cells), tasks)
            self.enter_context(embedded_ray(workers, meanwhile=_import_what_delivery_needs))
            threads, roots = threads_per_worker(cells, workers=workers), sys.path
            variables = {"HOME": os.environ.get("HOME", "")}
        from rarefind.engine.ray_executor import RayExecutor, WorkerSetup

        executor = RayExecutor(workers, WorkerSetup(threads, roots, variables))
        self.callback(executor.close)
        return executor


def _import_what_delivery_needs() -> None:
    importlib.import_module("xgboost")
