"""Median pruning: stop a trial whose first folds put it in the worse half."""

import math

from rarefind.record.trial import first_check
from rarefind.strategy.leaderboard import Leaderboard

_FEWEST_TO_COMPARE_WITH = 8


class MedianPruner:
    def __init__(self, leaderboard: Leaderboard, folds: int) -> None:
        self._leaderboard = leaderboard
        # With one fold to go, finishing costs little and gives the ensemble a candidate.
        checks = {first_check(folds), math.ceil(2 * folds / 3)}
        self._checks = sorted(check for check in checks if check < folds - 1)

    @property
    def checks(self) -> list[int]:
        """The numbers of folds after which there are trials enough to judge by."""
        reached = self._leaderboard.reached
        return [check for check in self._checks if reached(check) >= _FEWEST_TO_COMPARE_WITH]

    def should_prune(self, before: int, fold_values: list[float]) -> bool:
        """Judge a trial at each check that it has passed since it had `before` folds."""
        passed = [check for check in self.checks if before < check <= len(fold_values)]
        return any(self._leaderboard.is_below_median(fold_values[:check]) for check in passed)
