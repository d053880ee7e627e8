"""Score rows with a model's members, doing once whatever their fold models have in common."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.decision.calibration import logarithms
from rarefind.features.fitted import Inputs, Transform
from rarefind.features.preparation import Preparation
from rarefind.model.members import Member, below_the_lead

_CELLS_AT_A_TIME = 1_000_000
_FEWEST_ROWS_FOR_THREADS = 500
_MOST_ROWS_AT_ONCE = 20  # For so few, the time goes on NumPy's calls and not on the rows.


class Scorer:
    def __init__(self, members: Sequence[Member]) -> None:
        self.members, self._folds = members, range(len(members[0].folds))

    def probabilities(self, inputs: Inputs) -> Array:
        """The mean over folds."""
        summed = self._summed(inputs, logs=False)
        return summed / summed.sum(axis=1, keepdims=True)

    def logarithms(self, inputs: Inputs) -> Array:
        """Their mean. The difference of two is linear in whatever the members' scores are."""
        return self._summed(inputs, logs=True) / len(self._folds)

    def _summed(self, inputs: Inputs, *, logs: bool) -> Array:
        """A bounded number of rows at a time."""
        if 0 < len(inputs) <= _MOST_ROWS_AT_ONCE:
            return self._whole.summed(inputs, logs=logs)
        threads = allocation.cores() if len(inputs) >= _FEWEST_ROWS_FOR_THREADS else 1
        if threads > 1:  # Libraries are imported on first use, which is unsafe from two threads.
            self._each[0].summed(inputs.take(slice(2)), logs=logs)
        step = _CELLS_AT_A_TIME // (inputs.values.shape[1] + self._added_cells)
        if threads > len(self._folds):
            step = min(step, max(-(-len(inputs) // threads), _FEWEST_ROWS_FOR_THREADS))
        pieces = [slice(at, at + max(step, 1)) for at in range(0, len(inputs), max(step, 1))]
        jobs = list(product(pieces, self._each))
        summed = np.zeros((len(inputs), len(self.members[0].calibration.biases)))

        def score(job: tuple[slice, _Steps]) -> Array:
            return job[1].summed(inputs.take(job[0]), logs=logs)

        with ThreadPoolExecutor(threads) as pool:
            scored = (pool.map if threads > 1 else map)(score, jobs)
            for (rows, _), part in zip(jobs, scored, strict=True):
                summed[rows] += part
        return summed

    @cached_property
    def _whole(self) -> _Steps:
        return _Steps(self.members, self._folds)

    @cached_property
    def _each(self) -> list[_Steps]:
        return [_Steps(self.members, [fold]) for fold in self._folds]

    @cached_property
    def _added_cells(self) -> int:
        """To each row."""
        added = max(sum(len(t.features()) for t in m.folds[0].transforms) for m in self.members)
        return added + len(self.members) * len(self.members[0].calibration.biases)


def fold_probabilities(members: Sequence[Member], inputs: Inputs, fold: int) -> Array:
    """The ensemble as one fold knows it."""
    return _Steps(members, [fold]).summed(inputs, logs=False)


class _Steps:
    """The distinct transforms and preparations of some folds, and the models that take each."""

    def __init__(self, members: Sequence[Member], folds: Sequence[int]) -> None:
        self._transforms: list[Transform] = []
        self._preparations: list[tuple[list[int], Preparation]] = []
        self._models = [member.folds[fold] for fold in folds for member in members]
        self._takers: dict[int, dict[bool, list[int]]] = {}  # By preparation, and then by form.
        for at, model in enumerate(self._models):
            used = [_place(self._transforms, transform) for transform in model.transforms]
            place = _place(self._preparations, (used, replace(model.preparation, native=False)))
            self._takers.setdefault(place, {}).setdefault(model.preparation.native, []).append(at)
        calibrations = [member.calibration for member in members] * len(folds)
        self._weights = np.array([member.weight for member in members] * len(folds))
        self._slopes = np.array([each.slope for each in calibrations])[:, None]
        self._biases = np.array([each.biases for each in calibrations]).T[:, :, None]

    def summed(self, inputs: Inputs, *, logs: bool) -> Array:
        """The weighted sum of the models' calibrated probabilities, or of their logarithms."""
        features = [transform.apply(inputs) for transform in self._transforms]
        margins = np.empty((len(self._biases), len(self._models), len(inputs)))
        for place, forms in self._takers.items():
            used, preparation = self._preparations[place]
            values = inputs.values
            if used:
                values = np.concatenate([values, *(features[at] for at in used)], axis=1)
            compact = preparation.compact(values)
            for native, takers in forms.items():
                prepared = (preparation.with_codes if native else preparation.expand)(compact)
                for at in takers:
                    margins[:, at] = self._models[at].margins(prepared).T
        logits = self._slopes * below_the_lead(margins) + self._biases
        each = np.exp(logits - logits.max(axis=0))
        each /= each.sum(axis=0)
        return (self._weights @ (logarithms(each) if logs else each)).T


def _place[T](known: list[T], new: T) -> int:
    """That of an equal one. If there is none, it is added."""
    for at, each in enumerate(known):
        if _are_equal(each, new):
            return at
    known.append(new)
    return len(known) - 1


def _are_equal(first: object, second: object) -> bool:
    """By content: members come from different workers, or from a file."""
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_are_equal, first, second))
    if is_dataclass(first):
        names = (field.name for field in fields(first))
        return all(_are_equal(getattr(first, name), getattr(second, name)) for name in names)
    return first == second
