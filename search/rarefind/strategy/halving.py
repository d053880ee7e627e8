"""Successive halving over rows: a large table's trials start on a sample, and the best get more."""

import numpy as np

from rarefind.config.configuration import Config
from rarefind.evaluation.workspace import Problem

_SMALLEST_SAMPLE, _GROWTH = 4000, 4  # Rows per class.
_FEWEST_ROWS_TO_SAMPLE = 16_000  # In the largest class of a fold.


class RowLadder:
    def __init__(self, problem: Problem) -> None:
        counts = problem.splits.training_counts(problem.table)
        self._rungs: list[int] = []
        if problem.may_choose("sample") and counts.max() >= _FEWEST_ROWS_TO_SAMPLE:
            sizes = (_SMALLEST_SAMPLE * _GROWTH**step for step in range(10))
            self._rungs = [size for size in sizes if 2 * size < counts.max()]
        # Folds by classes, on the lowest rung.
        self.first_counts = np.minimum(counts, self._rungs[0]) if self._rungs else counts

    @property
    def varies(self) -> bool:
        return bool(self._rungs)

    def lowest(self, config: Config) -> Config:
        return config.with_rows(self._rungs[0]) if self._rungs else config

    def promoted(self, config: Config) -> Config | None:
        """The same trial on the next larger sample, or on all rows. None if it had them all."""
        if (rows := config.fidelity.rows) is None or rows not in self._rungs:
            return None
        return config.with_rows(min((size for size in self._rungs if size > rows), default=0))
