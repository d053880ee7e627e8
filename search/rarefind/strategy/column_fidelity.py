"""How many of a table's columns trials should use, where many seem to be noise."""

import math

from rarefind.evaluation.column_screening import column_chances, screenable
from rarefind.evaluation.workspace import Problem
from rarefind.features.screening import telling_count
from rarefind.methods.toolkit import Params, Toolkit

COLUMNS = "prepare.columns"
_WIDE = 100
_FEWEST_OF_A_WIDE_TABLE, _FEWEST, _FEWEST_LEFT_OUT = 10, 3, 5
_MOST_KEPT = 0.75
_GROWTH = 4
_BY_POSITION = ("_constraints", "_cst", "categorical_features", "feature_weights", "feature_types")


class Widths:
    """A ladder around the number of columns that stand out. Its top rung, 0, is all columns."""

    def __init__(self, problem: Problem) -> None:
        table, total = problem.table, len(screenable(problem.table))
        self.rungs, self.start = [0], 0
        if not problem.may_choose("columns") or table.image_column:
            return
        if total < _FEWEST + _FEWEST_LEFT_OUT or _may_count_columns(problem.toolkit):
            return
        telling = telling_count(column_chances(table, problem.splits.scored))
        if total >= _WIDE:
            telling = max(telling, _FEWEST_OF_A_WIDE_TABLE)
            sizes = (int(telling * _GROWTH**step) for step in range(-3, 8))
            self.rungs[:0] = [
                n for n in sizes if _FEWEST_OF_A_WIDE_TABLE <= n <= _MOST_KEPT * total
            ]
            self.start = telling if 2 * telling <= total else 0
        elif 0 < telling <= min(_MOST_KEPT * total, total - _FEWEST_LEFT_OUT):
            self.rungs.insert(0, max(telling, _FEWEST))

    @property
    def varies(self) -> bool:
        return len(self.rungs) > 1

    def at(self, params: Params, width: int) -> Params:
        if not self.varies:
            return params
        rest = {key: value for key, value in params.items() if key != COLUMNS}
        return rest | {COLUMNS: width} if width else rest

    def nearest(self, width: int) -> int:
        """The rung most like a width from another study."""
        return width and min(self.rungs[:-1], key=lambda n: abs(math.log(n / width)), default=0)

    def from_widest(self, params: Params, leader: Params | None) -> list[Params]:
        """The trial at the leader's width, and then at two narrower ones that cost less."""
        place = self._place(leader.get(COLUMNS, 0) if leader else self.start)
        return [self.at(params, width) for width in self.rungs[place::-1][:3]]

    def neighbours(self, params: Params) -> list[Params]:
        place = self._place(params.get(COLUMNS, 0))
        beside = [*self.rungs[:place][-1:], *self.rungs[place + 1 :][:1]]
        return [self.at(params, width) for width in beside]

    def _place(self, width: int) -> int:
        return self.rungs.index(width if width in self.rungs else 0)


def _may_count_columns(toolkit: Toolkit) -> bool:
    """Whether a plug-in or a parameter may refer to columns by their place."""
    names = (name for part in toolkit.space.components() for name in part.parameters)
    return bool(toolkit.classes) or any(name.endswith(_BY_POSITION) for name in names)
