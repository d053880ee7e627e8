"""Set aside some of a fold's training rows for a booster to stop on."""

import numpy as np

from rarefind.arrays import Array
from rarefind.data.dealing import deal
from rarefind.evaluation.workspace import Problem

_SHARE = 0.15


def split_for_stopping(problem: Problem, rows: Array, seed: int) -> tuple[Array, Array]:
    """Places among `rows`: those to fit on, and those to stop on.

    They part as the folds do: each group stays on one side, and in time order the latest rows are
    set aside. No class is taken wholly out of the fit.
    """
    table, labels = problem.table, problem.table.labels[rows]
    sets = table.groups if problem.splits.units is None else problem.splits.units
    units = rows if sets is None else sets[rows]
    if table.times is None:
        shares = np.array([1 - _SHARE, _SHARE])
        watched = deal(units, labels, shares, np.random.default_rng(seed)) == 1
    else:
        watched = table.times[rows] > np.quantile(table.times[rows], 1 - _SHARE)
    aside = np.isin(units, units[watched])
    of_lost_class = ~np.isin(labels, labels[~aside])
    aside &= ~np.isin(units, units[of_lost_class])
    return np.flatnonzero(~aside), np.flatnonzero(watched & aside)
