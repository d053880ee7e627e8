"""What each level of each category becomes, in tables that serve all the columns in one look-up."""

from collections.abc import Mapping, Sequence

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.one_hot import MOST_LEVELS, hot_levels

MISSING_LEVEL = -2.0  # The lowest code.


class LevelTable:
    """A column has a slot for each code up to its highest level, and one for any higher."""

    def __init__(self, levels: Sequence[Array], shares: Sequence[Array]) -> None:
        self._beyond = np.array([own[-1] + 1 for own in levels], np.float32)
        self._codes = [np.arange(MISSING_LEVEL, last + 1) for last in self._beyond]
        self._zeros = np.cumsum([0, *map(len, self._codes)])[:-1] - int(MISSING_LEVEL)
        self._places = list(map(_places, levels, self._codes))
        self.places = np.concatenate(self._places)

        ranks, columns, hot, sizes, self._size_columns, self._width = {}, {}, {}, {}, [], 0
        for at, (own, share) in enumerate(zip(levels, shares, strict=True)):
            ranks[at] = np.append(np.argsort(np.argsort(-share, kind="stable")), len(own))
            chosen = np.searchsorted(own, hot_levels(own, share))
            columns[at], hot[at] = np.full(len(own) + 1, self._width), np.zeros(len(own) + 1)
            columns[at][chosen] += np.arange(len(chosen))
            hot[at][chosen] = 1
            self._width += len(chosen)
            sizes[at] = np.append(share / share.max(), 0)
            if len(own) > MOST_LEVELS:
                self._size_columns.append(self._width)
                self._width += 1
        self._large = np.flatnonzero([len(own) > MOST_LEVELS for own in levels])
        self._columns = self.by_slot(columns)
        # A rank is by size, with the commonest first and an unknown level last.
        self.ranks, self._hot, self._sizes = (
            self.by_slot(each).astype(np.float32) for each in (ranks, hot, sizes)
        )

    def slots(self, codes: Array) -> Array:
        return np.maximum(np.minimum(codes, self._beyond), MISSING_LEVEL).astype(int) + self._zeros

    def by_slot(self, by_level: Mapping[int, Array]) -> Array:
        """From what some columns have for each level, and last for an unknown one. Others get 0."""
        some = next(iter(by_level.values()))
        return np.concatenate(
            [
                by_level[at][places]
                if at in by_level
                else np.zeros((len(places), *some.shape[1:]), some.dtype)
                for at, places in enumerate(self._places)
            ]
        )

    def beside_one_hot(self, numbers: Array, codes: Array) -> Array:
        """The numbers, and then each category one-hot. A large one also has its level's size."""
        (rows, start), slots = numbers.shape, self.slots(codes)
        both = np.zeros((rows, start + self._width), np.float32)
        both[:, :start] = numbers
        firsts = np.arange(start, both.size, both.shape[1])[:, None]
        both.ravel()[firsts + self._columns.take(slots)] = self._hot.take(slots)
        if len(self._large):
            both[:, start:][:, self._size_columns] = self._sizes.take(slots[:, self._large])
        return both


def _places(levels: Array, codes: Array) -> Array:
    """Each code's place among the levels, or one past the last if it is not there."""
    at = np.searchsorted(levels, codes).clip(max=len(levels) - 1)
    return np.where(levels[at] == codes, at, len(levels))
