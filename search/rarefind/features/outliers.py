"""Remove outliers from training rows, class by class, so that being rare is not being odd."""

import numpy as np
import pandas as pd

from rarefind.arrays import Array

_FAR = 3.0  # Standard deviations from the class's median.


def inliers(numbers: Array, labels: Array, share: float) -> Array:
    """Which rows to keep: all but the furthest out, and at most `share` of each class."""
    by_class = pd.DataFrame(numbers).groupby(labels)
    distance = ((numbers - by_class.transform("median")).abs() / by_class.transform("std")).max(
        axis=1
    )
    place = distance.groupby(labels).rank(method="first", ascending=False)
    return ~((distance > _FAR) & (place <= share * np.bincount(labels)[labels])).to_numpy()
