"""Row weights for a learner that takes none."""

import numpy as np

from rarefind.arrays import Array


def drawn_by_weight(weights: Array, y: Array, seed: int) -> Array:
    """Row numbers, each repeated in proportion to its weight, and at least one of each class.

    Systematic sampling: a row's count is within one of what it is due, so equal weights give
    every row once.
    """
    order = (rng := np.random.default_rng(seed)).permutation(len(y))
    due = np.cumsum(weights[order], dtype=float) * len(y) / weights.sum(dtype=float)
    counts = np.empty(len(y), int)
    counts[order] = np.diff(np.floor(due + rng.random()), prepend=0)
    for label in np.setdiff1d(y, y[counts > 0]):
        counts[np.argmax(np.where(y == label, weights, -1))] = 1
    return np.repeat(np.arange(len(y)), counts)
