"""Each row's nearest other rows, by brute force in blocks that fit the processor's cache."""

import numpy as np

from rarefind.arrays import Array

_CELLS_AT_A_TIME = 400_000
_GROUP = 32
_SPARE = 2  # Candidates beyond those asked for, as the quick distances are rounded.


def nearest_others(points: Array, count: int) -> Array:
    """Rows by `count` row numbers, the nearest first. There must be more rows than that."""
    rows = len(points)
    wanted = min(count + _SPARE, rows - 1)
    groups = max(-(-rows // _GROUP), wanted)
    centred = points - np.median(points[:: rows // 100 + 1], axis=0)
    asking = np.column_stack([centred, np.ones(rows, points.dtype)])
    against = np.zeros((asking.shape[1], groups * _GROUP), points.dtype)
    against[:-1, :rows], against[-1] = -2 * centred.T, np.finfo(points.dtype).max
    against[-1, :rows] = np.einsum("ij,ij->i", centred, centred)
    found = np.empty((rows, count), int)
    for own in np.array_split(np.arange(rows), rows // max(_CELLS_AT_A_TIME // rows, 64) + 1):
        block = np.arange(len(own))[:, None]
        rough = asking[own] @ against
        rough[block, own[:, None]] = np.inf
        # The nearest rows are in the groups with the nearest minima, which are far quicker to sort.
        rough = rough.reshape(len(own), _GROUP, groups)
        best = np.argpartition(rough.min(axis=1), wanted - 1)[:, :wanted]
        at = np.argpartition(rough[block, :, best].reshape(len(own), -1), wanted - 1)[:, :wanted]
        near = best[block, at // _GROUP] + groups * (at % _GROUP)
        exact = ((points[near] - points[own, None]) ** 2).sum(axis=2)
        found[own] = near[block, np.lexsort((near, exact))[:, :count]]
    return found
