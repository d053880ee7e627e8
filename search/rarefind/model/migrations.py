"""Turn parts of a model in an older format into today's."""

from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.similarity import Kernel
from rarefind.methods.learners.svm import SupportVectors


def kernel_of_format_2(
    rows: Array, coefficients: Array, intercepts: Array, kernel: dict[str, Any], paired_classes: int
) -> Predictor:
    """Formats 1 and 2 give an SVM a coefficient for every row in every pair of classes."""
    if paired_classes < 3:
        return Kernel(rows, coefficients, intercepts, kernel)
    first, second = np.triu_indices(paired_classes, 1)
    strongest = np.abs(coefficients).argmax(axis=1)
    is_first = coefficients[np.arange(len(rows)), strongest] > 0
    owners = np.where(is_first, first[strongest], second[strongest])
    own_pairs = (first == owners[:, None]) | (second == owners[:, None])
    own = coefficients[own_pairs].reshape(len(rows), -1)
    return SupportVectors(rows, owners, own, intercepts, kernel)
