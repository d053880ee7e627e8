"""No resampling, and class weights: what every search compares resampling against."""

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.method import Method, estimator
from rarefind.methods.resamplers.resampler import Resampler


@estimator
class ClassWeights(Resampler):
    """Keep every row, and weight it by its class's size to the power of minus `power`."""

    power: float = 1.0

    def weights(self, y: Array) -> Array:
        return np.bincount(y)[y] ** -float(self.power)


NONE = Method(estimator=None, always_tried=True)
CLASS_WEIGHTS = Method(estimator=ClassWeights, always_tried=True, only_weighs=True)
