"""Each row's nearest other rows, by brute force in blocks that fit the processor's cache."""

import numpy as np

from rarefind.arrays import Array

_CELLS_AT_A_TIME = 400_000
_GROUP = 32
_SPARE = 2  # Candidates beyond those asked for, as the quick distances are rounded.
_TRUSTED = 2e-4  # Below this share of a row's squared norm, single precision blurs a distance.


def nearest_others(points: Array, count: int) -> Array:
    """Rows by `count` row numbers, the nearest first. There must be more rows than that."""
    centred = points - np.median(points[:: len(points) // 100 + 1], axis=0).astype(float)
    found, reach = _nearest(points, centred.astype(points.dtype), np.arange(len(points)), count)
    blurred = np.flatnonzero((reach > 0) & (reach < _TRUSTED * (centred**2).sum(axis=1)))
    if len(blurred) and points.dtype != centred.dtype:
        found[blurred] = _nearest(points, centred, blurred, count)[0]
    return found


def _nearest(points: Array, centred: Array, asked: Array, count: int) -> tuple[Array, Array]:
    """The neighbours of some rows, and the squared distance to the last of them."""
    rows, dtype = len(points), centred.dtype
    wanted = min(count + _SPARE, rows - 1)
    groups = max(-(-rows // _GROUP), wanted)
    asking = np.column_stack([centred, np.ones(rows, dtype)])
    against = np.zeros((asking.shape[1], groups * _GROUP), dtype)
    against[:-1, :rows], against[-1] = -2 * centred.T, np.finfo(dtype).max
    against[-1, :rows] = np.einsum("ij,ij->i", centred, centred)
    found, reach = [], []
    for own in np.array_split(asked, len(asked) // max(_CELLS_AT_A_TIME // rows, 64) + 1):
        block = np.arange(len(own))[:, None]
        rough = asking[own] @ against
        rough[block, own[:, None]] = np.inf
        # The nearest rows are in the groups with the nearest minima, which are far quicker to sort.
        rough = rough.reshape(len(own), _GROUP, groups)
        best = np.argpartition(rough.min(axis=1), wanted - 1)[:, :wanted]
        at = np.argpartition(rough[block, :, best].reshape(len(own), -1), wanted - 1)[:, :wanted]
        near = best[block, at // _GROUP] + groups * (at % _GROUP)
        exact = ((points[near] - points[own, None]) ** 2).sum(axis=2)
        order = np.lexsort((near, exact))[:, :count]
        found.append(near[block, order])
        reach.append(exact[block, order][:, -1])
    return np.vstack(found), np.concatenate(reach)
