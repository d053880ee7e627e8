"""A fitted learner as plain arrays or its library's stable format, so that it outlives versions."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rarefind.arrays import Array

VOTE_FLOOR = 2e-3  # No vote for a class is not proof against it.


@dataclass(frozen=True)
class Predictor:
    """A subclass's name and fields are part of the model file. Changing one needs a migration."""

    def scores(self, X: Array) -> Array:
        """Rows by classes, in log-odds or any scale that calibration can stretch."""
        raise NotImplementedError

    def packages(self) -> set[str]:
        """What scoring needs to be installed, beyond NumPy."""
        return set()

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves behind the library objects that scoring builds."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def by_class(margins: Array) -> Array:
    """A single column is the log-odds of the second of two classes."""
    margins = margins.reshape(len(margins), -1)
    if margins.shape[1] > 1:
        return margins
    both = np.zeros((len(margins), 2), margins.dtype)
    both[:, 1:] = margins
    return both
