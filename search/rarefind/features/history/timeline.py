"""Rows in order of entity and time, in which any window is the stretch between two places."""

import numpy as np

from rarefind.arrays import Array

_ODD = np.uint64(0x9E3779B97F4A7C15)
_PLACE_BITS = 32


def mixed(first: Array, second: Array) -> Array:
    """One 64-bit hash of two."""
    scrambled = first * _ODD
    return (scrambled ^ (scrambled >> np.uint64(29))) * _ODD + second


def grouped(keys: Array) -> tuple[Array, Array]:
    """A stable order by key, and whether each place in it starts a key.

    Two of NumPy's vectorised sorts take a fraction of the time of its stable one.
    """
    order = keys.argsort()
    starts = changes(keys[order])
    both = (starts.cumsum() << _PLACE_BITS) | order
    both.sort()
    return both & (2**_PLACE_BITS - 1), starts


def running(values: Array) -> Array:
    """The total before each place, and last the whole, along the last axis."""
    kind = np.int32 if values.dtype == bool else np.int64
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1), kind)
    values.cumsum(axis=-1, dtype=kind, out=totals[..., 1:])
    return totals


def latest(marks: Array) -> Array:
    """For each place, the nearest marked one that is not after it."""
    return np.maximum.accumulate(np.arange(len(marks)) * marks)


def changes(values: Array) -> Array:
    """Whether each value is the first, or differs from the one before."""
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


class Timeline:
    def __init__(self, ids: Array, times: Array, by_time: Array, reach: int) -> None:
        """`by_time` sorts the rows by time, and `reach` is the furthest that a row looks back."""
        order, starts = grouped(ids[by_time])
        self.rows = by_time[order]  # The row at each place.
        self.ids, self.times = ids[self.rows], times[self.rows]
        # All entities lie on one axis, out of each other's reach, so one search serves them all.
        self._apart = min(reach, int(times[by_time[-1]] - times[by_time[0]])) + 2
        steps = np.full(len(order), self._apart)
        np.minimum(self.times[1:] - self.times[:-1], self._apart, out=steps[1:], where=~starts[1:])
        self._axis = steps.cumsum()
        self.entity_start = latest(starts)
        self.instant_start = latest(steps > 0)  # Rows that are tied in time never see each other.

    def start_of(self, places: Array, back: int) -> Array:
        """For each of these ascending places, its entity's first that is at most `back` earlier."""
        wanted = self._axis[places] - min(back, self._apart - 1)
        low = self._axis.searchsorted(wanted[0])
        return self._axis[low : places[-1] + 1].searchsorted(wanted) + low

    def instant_end(self) -> Array:
        """For each place, the first one after its instant."""
        starts = changes(self.instant_start)
        return np.append(np.flatnonzero(starts)[1:], len(starts))[starts.cumsum() - 1]
