"""Stop a trial whose first folds put it in the worse half of the trials that got as far."""

import bisect
import math
from collections.abc import Sequence

from rarefind.record.trial import first_check

_FEWEST_TO_COMPARE_WITH = 8


class Pruner:
    def __init__(self, folds: int, sign: int) -> None:
        self.first_check = first_check(folds)
        self._sign = sign
        # With one fold to go, finishing costs little and gives the ensemble a candidate.
        checks = (self.first_check, math.ceil(2 * folds / 3))
        self._sums: dict[int, list[float]] = {check: [] for check in checks if check < folds - 1}

    @property
    def is_ready(self) -> bool:
        return len(self._sums.get(self.first_check, ())) >= _FEWEST_TO_COMPARE_WITH

    def learn(self, glances: Sequence[float]) -> None:
        for check, sums in self._sums.items():
            if len(glances) >= check:
                bisect.insort(sums, self._sign * sum(glances[:check]))

    def should_stop(self, before: int, glances: Sequence[float]) -> bool:
        """Judge a trial at each check that it has passed since it had `before` folds."""
        return any(
            self._sign * sum(glances[:check]) < sums[(len(sums) - 1) // 2] - 1e-12
            for check, sums in self._sums.items()
            if before < check <= len(glances) and len(sums) >= _FEWEST_TO_COMPARE_WITH
        )
