"""One ratio for any number of classes: the size of a rare class over that of the largest."""

import numpy as np

from rarefind.arrays import Array

# A class with fewer rows would have undersampling throw nearly everything away.
_FEWEST_TO_SET_THE_SCALE = 5


def oversampled(counts: Array, ratio: float) -> Array:
    """Class sizes once every class has at least `ratio` times the rows of the largest."""
    return np.where(counts > 0, np.maximum(counts, int(ratio * counts.max())), 0)


def undersampled(counts: Array, ratio: float) -> Array:
    """Class sizes once the rare class has at least `ratio` times the rows of any other."""
    return np.minimum(counts, int(rare_size(counts) / ratio))


def rare_size(counts: Array) -> int:
    others = (
        np.sort(counts[counts > 0])[:-1] if np.count_nonzero(counts) > 1 else counts[counts > 0]
    )
    sizeable = others[others >= _FEWEST_TO_SET_THE_SCALE]
    return int(sizeable[0] if len(sizeable) else others[-1])
