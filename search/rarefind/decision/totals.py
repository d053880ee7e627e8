"""Sum rows into cells: once, or under many bootstrap draws at a time.

Every metric is a function of such sums, so one definition serves both the value and its interval.
"""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.truth import Truth

_MOST_UNITS = 2000


def total(cells: Array, size: int, values: Array | None) -> Array:
    return np.bincount(cells, values, minlength=size).astype(float, copy=False)


@dataclass(frozen=True)
class Draws:
    units: Array  # Each row's unit.
    weights: Array  # Draws by units.

    def __call__(self, cells: Array, size: int, values: Array | None) -> Array:
        from scipy.sparse import csr_array

        values = np.ones(len(cells)) if values is None else values.astype(float)
        by_unit = csr_array((values, (cells, self.units)), shape=(size, self.weights.shape[1]))
        return (by_unit @ self.weights.T).T


def _units(truth: Truth, rng: np.random.Generator, most: int) -> Array:
    """Groups, or rows. Very many are pooled at random, which leaves the variance as it is."""
    rows = np.arange(len(truth.labels))
    units = rows if truth.groups is None else np.unique(truth.groups, return_inverse=True)[1]
    return rng.permutation(units.max() + 1)[units] % most


def smooth_draws(truth: Truth, count: int, rng: np.random.Generator) -> Draws:
    """The Bayesian bootstrap, in which no draw loses a rare class."""
    units = _units(truth, rng, _MOST_UNITS)
    return Draws(units, rng.standard_exponential((units.max() + 1, count)).T)


def whole_draws(truth: Truth, count: int, rng: np.random.Generator) -> Draws:
    """The ordinary bootstrap: each unit is drawn a whole number of times."""
    units = _units(truth, rng, _MOST_UNITS // 4)
    size = units.max() + 1
    return Draws(units, rng.multinomial(size, np.full(size, 1 / size), count).astype(float))
