"""A sample in which large classes do not drown the small ones."""

import pandas as pd

from rarefind.arrays import Array
from rarefind.chance import generator


def at_most_per_class(rows: Array, labels: Array, most: int) -> Array:
    """Always the same random rows, in random order. `labels` is for the whole table."""
    rng = generator(0)
    rows = rng.permutation(rows)
    # A large class fills its quota first, so the kept rows need shuffling again.
    return rng.permutation(rows[pd.Series(rows).groupby(labels[rows]).cumcount() < most])
