"""How many of a table's columns trials should use, where many seem to be noise."""

import math

from rarefind.config.configuration import Config
from rarefind.evaluation.column_screening import column_chances, screenable
from rarefind.evaluation.workspace import Problem
from rarefind.features.catalog import SOURCES
from rarefind.features.screening import telling_count

_WIDE = 100
_FEWEST_OF_A_WIDE_TABLE, _FEWEST, _FEWEST_LEFT_OUT = 10, 3, 5
_MOST_KEPT = 0.75
_GROWTH = 4


class ColumnLadder:
    """Rungs around the number of columns that stand out. The top one, 0, is all columns."""

    def __init__(self, problem: Problem) -> None:
        total = len(screenable(problem.table))
        self._rungs, self.start = [0], 0
        if total < _FEWEST + _FEWEST_LEFT_OUT or not _may_screen(problem):
            return
        telling = telling_count(column_chances(problem.table, problem.splits.scored))
        if total >= _WIDE:
            telling = max(telling, _FEWEST_OF_A_WIDE_TABLE)
            sizes = (int(telling * _GROWTH**step) for step in range(-3, 8))
            useful = [n for n in sizes if _FEWEST_OF_A_WIDE_TABLE <= n <= _MOST_KEPT * total]
            self._rungs = [*useful, 0]
            self.start = telling if 2 * telling <= total else 0
        elif 0 < telling <= min(_MOST_KEPT * total, total - _FEWEST_LEFT_OUT):
            self._rungs = [max(telling, _FEWEST), 0]

    @property
    def varies(self) -> bool:
        return len(self._rungs) > 1

    def at(self, config: Config, columns: int) -> Config:
        return config.with_columns(columns or None) if self.varies else config

    def nearest(self, columns: int) -> int:
        """The rung most like a number of columns from another study."""
        if not columns:
            return 0
        return min(self._rungs[:-1], key=lambda rung: abs(math.log(rung / columns)), default=0)

    def from_widest(self, config: Config, leader: Config | None) -> list[Config]:
        """The trial at the leader's width, and then at two narrower ones that cost less."""
        place = self._place(leader.fidelity.columns if leader else self.start)
        return [self.at(config, columns) for columns in self._rungs[place::-1][:3]]

    def neighbours(self, config: Config) -> list[Config]:
        place = self._place(config.fidelity.columns)
        beside = [at for at in (place - 1, place + 1) if 0 <= at < len(self._rungs)]
        return [self.at(config, self._rungs[at]) for at in beside]

    def _place(self, columns: int | None) -> int:
        return self._rungs.index(columns if columns in self._rungs else 0)


def _may_screen(problem: Problem) -> bool:
    toolkit = problem.toolkit
    allowed = all(SOURCES[name].allows_screening for name in toolkit.space.features)
    return problem.may_choose("columns") and allowed and not toolkit.counts_columns
