"""One-hot encoding, for learners and for distances between rows."""

import numpy as np

from rarefind.arrays import Array

MOST_LEVELS = 32


def one_hot(codes: Array, levels: Array, shares: Array) -> Array:
    return codes[:, None] == hot_levels(levels, shares)


def hot_levels(levels: Array, shares: Array) -> Array:
    """The commonest, which each get a column. Of just two, the rarer says it all."""
    commonest = levels[np.argsort(-shares, kind="stable")]
    return commonest[1:] if len(levels) == 2 else commonest[:MOST_LEVELS]
