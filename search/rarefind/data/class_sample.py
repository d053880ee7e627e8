"""A sample in which large classes do not drown the small ones."""

import numpy as np
import pandas as pd

from rarefind.arrays import Array


def at_most_per_class(rows: Array, labels: Array, most: int) -> Array:
    """Always the same random rows, in random order. `labels` is for the whole table."""
    rows = np.random.default_rng(0).permutation(rows)
    return rows[pd.Series(rows).groupby(labels[rows]).cumcount() < most]
