"""Send a fold to the worker that already has its stages in its cache."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from rarefind.evaluation.fold import FoldTask
from rarefind.evaluation.training_rows import training_key
from rarefind.study.running_trial import RunningTrial

_MOST_REMEMBERED = 2000
_EDITING = ("resampler.n_neighbors", "resampler.kind_sel")


def _stages(task: FoldTask) -> object:
    """Names the costly stages of a fold. Tomek links and ENN search the same neighbours."""
    name = task.params["resampler"]
    if not name.endswith(("tomek", "enn")):
        return training_key(task.params, task.fold)
    shared = {key: value for key, value in task.params.items() if key not in _EDITING}
    return training_key(shared | {"resampler": name.replace("tomek", "enn")}, task.fold)


class Affinity:
    def __init__(self) -> None:
        self._homes: OrderedDict[object, set[object]] = OrderedDict()

    def take(
        self, worker: object, offered: Iterable[tuple[RunningTrial, Any]]
    ) -> tuple[RunningTrial, Any]:
        """The first task that is at no other worker's home or, failing that, the first of all."""
        first = None
        for trial, task in offered:
            first = first or (trial, task)
            if not isinstance(task, FoldTask):
                break
            if worker in self._homes.setdefault(_stages(task), {worker}):
                break
        else:
            assert first is not None
            trial, task = first
            self._homes[_stages(task)].add(worker)
        if len(self._homes) > _MOST_REMEMBERED:
            self._homes.popitem(last=False)
        trial.ready[:] = [other for other in trial.ready if other is not task]
        return trial, task
