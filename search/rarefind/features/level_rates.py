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
    rare = rare[: max(np.count_nonzero(sizes) - 1, 1)]
    if parts is None or parts.min() == parts.max():
        parts = generator(0).integers(_PARTS, size=len(labels))
    shape = int(parts.max()) + 1, levels + 1
    cells = parts * shape[1] + places
    # Parts by levels: the rows of each rare class, and last of all classes.
    chosen = (*(cells[labels == label] for label in rare), cells)
    each: list[Array] = [np.bincount(own, minlength=shape[0] * shape[1]) for own in chosen]
    counts: Array = np.column_stack(each).reshape(*shape, -1)
    whole = counts.sum(axis=0)
    own = _rates(whole - counts).reshape(-1, len(rare))[cells]
    unit = own.std(axis=0) + 1e-3
    return (_rates(whole) / unit).astype(np.float32), own / unit


def _rates(counts: Array) -> Array:
    totals = counts.sum(axis=-2, keepdims=True)
    expected = counts[..., -1:] * (totals[..., :-1] / totals[..., -1:].clip(min=1))
    return np.log((counts[..., :-1] + 1) / (expected + 1))  # Little evidence, little departure.
