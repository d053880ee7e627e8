"""Stop a trial whose first folds are worse than those of the median complete trial."""

import bisect
import itertools
import math
from collections.abc import Sequence

_FEWEST_TO_COMPARE_WITH = 8


class Pruner:
    def __init__(self, folds: int, sign: int) -> None:
        self.first_check = math.ceil(folds / 3)  # One fold alone is too noisy to judge by.
        self._sign = sign
        self._sums: list[list[float]] = [[] for _ in range(folds)]

    @property
    def is_ready(self) -> bool:
        return len(self._sums[0]) >= _FEWEST_TO_COMPARE_WITH

    def learn(self, glances: Sequence[float]) -> None:
        for sums, value in zip(self._sums, itertools.accumulate(glances), strict=True):
            bisect.insort(sums, self._sign * value)

    def should_stop(self, glances: Sequence[float]) -> bool:
        # With one fold to go, finishing costs little and gives the ensemble a candidate.
        if not self.is_ready or not self.first_check <= len(glances) < len(self._sums) - 1:
            return False
        sums = self._sums[len(glances) - 1]
        return self._sign * sum(glances) < sums[(len(sums) - 1) // 2] - 1e-12
