"""Class weights: the alternative to resampling that every search compares against."""

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.sampling import Resampler, Rows, estimator


@estimator
class ClassWeights(Resampler):
    """Keep every row, and weight it by its class's size to the power of minus `power`."""

    power: float = 1.0

    def resample(self, rows: Rows) -> Rows:
        return rows

    def weights(self, y: Array) -> Array:
        return np.bincount(y)[y] ** -float(self.power)
