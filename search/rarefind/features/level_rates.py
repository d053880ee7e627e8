"""Target encoding: how much likelier each rare class is at a level of a category."""

import numpy as np

from rarefind.arrays import Array
from rarefind.chance import generator

_PARTS = 5
_MOST_CLASSES = 5


def level_rates(
    places: Array, levels: int, labels: Array, parts: Array | None = None
) -> tuple[Array, Array]:
    """Log ratios for each level and an unknown one, and for each row from the other parts alone."""
    sizes = np.bincount(labels)
    rare = np.argsort(-sizes, kind="stable")[1 : _MOST_CLASSES + 1]
    hits = labels[:, None] == rare[: max(np.count_nonzero(sizes) - 1, 1)]

    def rates(rows: Array) -> Array:
        found = np.stack([np.bincount(places[rows], hit, levels + 1) for hit in hits[rows].T], 1)
        expected = np.bincount(places[rows], minlength=levels + 1)[:, None] * hits[rows].mean(
            axis=0
        )
        return np.log((found + 1) / (expected + 1))  # Little evidence gives little departure.

    if parts is None or len(np.unique(parts)) < 2:
        parts = generator(0).integers(_PARTS, size=len(labels))
    own = np.empty(hits.shape)
    for part in np.unique(parts):
        own[parts == part] = rates(parts != part)[places[parts == part]]
    unit = own.std(axis=0) + 1e-3
    return (rates(parts >= 0) / unit).astype(np.float32), own / unit
