"""How busy one driver keeps a thousand simulated workers.

The driver is the real one, with the default space, the journal, MLflow and Ray's calls. One actor
stands in for all the workers: it waits for as long as a fold takes, and makes up its scores.
"""

import asyncio
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from unittest import mock

import numpy as np
from sklearn.datasets import make_classification

import rarefind
from common import finish, options
from rarefind import devices
from rarefind.evaluation.fold import FoldTask
from rarefind.evaluation.workspace import Machine, Workspace
from rarefind.execution.workers import Workers

_WARM_UP = 15.0  # Seconds from the first fold.


class Crowd:
    def __init__(self, seconds):
        self._seconds, self._starts, self._answers = seconds, [], {}
        self._rng, self._scored = np.random.default_rng(0), 0

    async def run(self, shared, task, _):
        from rarefind.execution.ray.actor import Answer

        is_fold = isinstance(task, FoldTask)
        if (key := task.fold if is_fold else None) not in self._answers:
            machine = Machine(threads=1, cores=1, may_use_gpu=False)
            self._answers[key] = Workspace(await shared.reference, machine).attempt(task)[0]
        attempt, value = self._answers[key], self._rng.random()
        if is_fold:
            self._starts.append(time.time())
            await asyncio.sleep(self._seconds)
            made_up = replace(attempt.value, value=value)
        else:
            findings = attempt.value.findings | {"value": value, "loss": 1 - value}
            made_up = replace(attempt.value, findings=findings)
        return Answer(replace(attempt, value=made_up), "", devices.DeviceUse()), None

    async def seconds_in_folds(self, span):
        """Within the `span` that follows the warm-up."""
        while not self._starts or time.time() < self._starts[0] + _WARM_UP + span:
            await asyncio.sleep(0.2)
        starts = np.array(self._starts) - self._starts[0] - _WARM_UP
        return ((starts + self._seconds).clip(0, span) - starts.clip(0, span)).sum()


def busy_share(folder, workers, seconds, span):
    found, start_pool = {}, Workers._start

    def start_crowd(*arguments):
        pool = start_pool(*arguments)
        import ray

        from rarefind.execution.ray.pool import Slot

        pool.close()
        crowd = ray.remote(max_concurrency=2 * workers)(Crowd).remote(seconds)
        pool.size, pool.limit_to = workers, lambda _: None
        pool.slots = [Slot(actor=crowd, node="simulated") for _ in range(workers)]

        def watch():
            found["busy"] = ray.get(crowd.seconds_in_folds.remote(span)) / (workers * span)
            pool.interrupted.set()

        threading.Thread(target=watch, daemon=True).start()
        return pool

    X, y = make_classification(30_000, 20, weights=[0.9], random_state=0)
    with mock.patch.object(Workers, "_start", start_crowd), suppress(KeyboardInterrupt):
        rarefind.search(X, y, folds=5, time="1h", workers=1, study=folder, progress=False)
    return found | {"trials": rarefind.status(folder).trials}


if __name__ == "__main__":
    args = options(__doc__, workers=1000, seconds=5.0, span=30.0)
    with tempfile.TemporaryDirectory() as scratch:
        finish(args, **busy_share(f"{scratch}/study", args.workers, args.seconds, args.span))
