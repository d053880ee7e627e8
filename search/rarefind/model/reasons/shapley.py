"""Share a score among columns by Shapley's rule, with a bounded number of scores for each row.

A column's share is what it adds, on average over every order in which the columns could join. So
two columns that say the same get half each, though leaving out either alone would change nothing.
"""

from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np

from rarefind.arrays import Array

# Takes rows by trials by columns, true where a row keeps its own cell. Gives rows by trials.
Score = Callable[[Array], Array]

_LEADERS = 5
_MOST_SINGLY, _GROUPS = 32, 16
MOST_TRIALS = 2 * _MOST_SINGLY + 2  # For one row, in one call of a `Score`.


def shares(score: Score, rows: int, columns: int) -> Array:
    """Rows by columns. Of many columns, the leading few play against all the others as one."""
    places = np.tile(np.arange(columns), (rows, 1))
    if columns <= _LEADERS + 1:
        return _exact(score, places, columns)
    while (count := places.shape[1]) > _MOST_SINGLY:
        groups = np.arange(count) % _GROUPS
        by_group = first_and_last(score, _teams(places, groups, columns), _GROUPS)
        places = _best(places, by_group[:, groups], max(count // 4, _GROUPS))
    rough = first_and_last(score, _teams(places, np.arange(count), columns), count)
    leaders = _best(places, rough, _LEADERS)
    exact = _exact(score, _teams(leaders, np.arange(_LEADERS), columns), _LEADERS + 1)[:, :-1]
    found = np.zeros((rows, columns))
    # A rough share is too large where many columns say the same, and must not pass a leader's.
    np.put_along_axis(found, places, np.minimum(rough, exact.min(axis=1, keepdims=True)), axis=1)
    np.put_along_axis(found, leaders, exact, axis=1)
    return found


def _teams(places: Array, teams: Array, columns: int) -> Array:
    """Each column's team, for each row. Those that are not in `places` make the last."""
    found = np.full((len(places), columns), -1)
    np.put_along_axis(found, places, teams, axis=1)
    return found


def _best(places: Array, worth: Array, count: int) -> Array:
    # Rounded, since a score's last bits depend on which rows are scored with it.
    order = np.argsort(-worth.round(4), axis=1, kind="stable")
    return np.take_along_axis(places, order[:, :count], axis=1)


def first_and_last(score: Score, teams: Array, count: int) -> Array:
    """The mean of what each team adds if it joins first and if it joins last."""
    alone = np.eye(count + 1, dtype=bool)
    alone[-1] = False
    scores = score(np.vstack([alone, ~alone])[:, teams].swapaxes(0, 1))
    gaps = np.subtract(*np.hsplit(scores, 2))
    return (gaps[:, :-1] - gaps[:, -1:]) / 2


def _exact(score: Score, teams: Array, count: int) -> Array:
    coalitions, weights = _coalitions(count)
    return score(coalitions[:, teams].swapaxes(0, 1)) @ weights


@cache
def _coalitions(count: int) -> tuple[Array, Array]:
    """Every set of teams, and the weight of its score in each team's share."""
    is_in = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    others = is_in.sum(axis=1, keepdims=True) - is_in
    chances = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    return is_in, np.where(is_in, 1, -1) * chances[others]
