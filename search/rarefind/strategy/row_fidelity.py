"""What a trial will cost, and on how large a sample of a large table it should run."""

from collections.abc import Callable

import numpy as np

from rarefind.evaluation.column_screening import screenable
from rarefind.evaluation.workspace import Problem
from rarefind.methods.method import Work
from rarefind.methods.toolkit import Params, describe, part
from rarefind.strategy.column_fidelity import COLUMNS

SAMPLE = "prepare.sample"
_SMALLEST_SAMPLE, _GROWTH = 4000, 4  # Rows per class.
_FEWEST_ROWS_TO_SAMPLE = 16_000  # In the largest class of a fold.


class Costing:
    def __init__(self, problem: Problem, image_width: Callable[[Params], int]) -> None:
        table, splits, space = problem.table, problem.splits, problem.toolkit.space
        self._space, self._image_width, self._folds = space, image_width, len(splits)
        self._counts = (counts := splits.training_counts(table)).max(axis=0)
        self._scored = len(splits.scored) * splits.repeats / len(splits)
        self._width = sum(
            min(len(c.words), 32) if c.kind == "category" else 1 for c in table.columns
        )
        self._screenable = len(screenable(table))
        self._sizes: list[int] = []
        largest = self._counts.max()
        if problem.may_choose("sample") and largest >= _FEWEST_ROWS_TO_SAMPLE:
            ladder = (_SMALLEST_SAMPLE * _GROWTH**step for step in range(10))
            self._sizes = [size for size in ladder if 2 * size < largest]
        self.first_counts = np.minimum(counts, self._sizes[0]) if self._sizes else counts

    @property
    def samples(self) -> bool:
        return bool(self._sizes)

    def seconds(self, params: Params) -> float:
        resampler = describe(self._space, "resampler", params["resampler"])
        learner = describe(self._space, "learner", params["learner"])
        sampling = part(params, "resampler")
        counts = np.minimum(self._counts, params.get(SAMPLE) or np.inf)
        after = resampler.sizes(counts, sampling.get("ratio", 1.0)) if resampler.sizes else counts
        left_out = max(self._screenable - (params.get(COLUMNS) or self._screenable), 0)
        width, classes = self._width - left_out + self._image_width(params), len(counts)
        fit = Work(after.sum(), width, classes, part(params, "learner"))
        seconds = resampler.cost(Work(max(counts.sum(), after.sum()), width, classes, sampling))
        seconds += learner.cost(fit) + self._scored * (3e-7 * classes + learner.scoring(fit))
        return float(seconds * self._folds)

    def first_try(self, params: Params) -> Params:
        """On the smallest sample, if the table is large."""
        return params | {SAMPLE: self._sizes[0]} if self._sizes else params

    def promoted(self, params: Params) -> Params | None:
        """The same trial on the next larger sample, or on all rows. None if it had them all."""
        if params.get(SAMPLE) not in self._sizes:
            return None
        larger = [size for size in self._sizes if size > params[SAMPLE]]
        return params | {SAMPLE: next(iter(larger), 0)}
