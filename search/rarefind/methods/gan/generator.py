"""What a GAN learns from and what it leaves, in NumPy: sampling needs no torch.

Each column of a class is mapped to its rank, spread evenly over -1 to 1, with ties smeared over
the ranks that they share. Skewed, whole-number and categorical columns then all look alike to the
networks, and mapping back gives values of the right kind and range.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array

LEAK = 0.2
# Each checkpoint, and the curve at whose lowest point it is taken.
CHECKPOINTS = {"last": None, "least_loss": "generator_loss", "closest": "distance"}
_ROWS_COMPARED = 128


@dataclass(frozen=True)
class Lesson:
    """The rows of one GAN. A cell lies anywhere from `low` to `low + span`."""

    low: Array
    span: Array
    labels: Array  # From 0.
    conditions: int  # The number of classes, or 0 for an unconditional GAN.

    @classmethod
    def of(cls, classes: Sequence[Array], *, conditional: bool) -> Lesson:
        from scipy.stats import rankdata

        first = [2 * (rankdata(rows, "min", axis=0) - 1) / len(rows) - 1 for rows in classes]
        last = [2 * rankdata(rows, "max", axis=0) / len(rows) - 1 for rows in classes]
        labels = np.repeat(np.arange(len(classes)), list(map(len, classes)))
        return cls(
            np.vstack(first), np.vstack(last) - np.vstack(first), labels, len(classes) * conditional
        )


def from_ranks(ranks: Array, real: Array, discrete: Array) -> Array:
    """The values at these ranks: real ones in a discrete column, interpolated in any other."""
    ordered, last = np.sort(real, axis=0), len(real) - 1
    places = ((ranks[:, : real.shape[1]] + 1) / 2 * len(real) - 0.5).clip(0, last)
    places = np.where(discrete, places.round(), places)
    below, above = (
        np.take_along_axis(ordered, at(places).astype(int), 0) for at in (np.floor, np.ceil)
    )
    return (below + places % 1 * (above - below)).astype(real.dtype)


@dataclass(frozen=True)
class Generator:
    arrays: list[Array]  # Weights and biases in turn.
    latent_size: int

    def ranks(self, labels: Array, rng: np.random.Generator) -> Array:
        conditions = labels[:, None] == np.arange(len(self.arrays[0]) - self.latent_size)
        rows = np.hstack([rng.standard_normal((len(labels), self.latent_size)), conditions])
        for index in range(0, len(self.arrays), 2):
            rows = np.maximum(rows, LEAK * rows) if index else rows
            rows = rows @ self.arrays[index] + self.arrays[index + 1]
        return np.tanh(rows)

    def distance_from(self, lesson: Lesson) -> float:
        """The energy distance to the real rows, as a share of their own spread. 0 is alike."""
        from scipy.spatial.distance import cdist

        rng = np.random.default_rng(0)
        picks = rng.integers(len(lesson.low), size=_ROWS_COMPARED)
        real = lesson.low[picks] + lesson.span[picks] * rng.random(lesson.span[picks].shape)
        made = self.ranks(lesson.labels[picks], rng)[:, : real.shape[1]]
        spread = cdist(real, real).mean()
        return float((2 * cdist(real, made).mean() - cdist(made, made).mean() - spread) / spread)


@dataclass(frozen=True)
class Trained:
    generators: dict[str, Generator]  # By checkpoint.
    curves: dict[str, list[float]]
    steps: list[int]  # Where the curves were measured.
