"""Deal whole units to the parts of a split: evenly by class, and with no unit favoured."""

import numpy as np

from rarefind.arrays import Array


def deal(units: Array, labels: Array, shares: Array, rng: np.random.Generator) -> Array:
    """Give each row a part, by stratified sampling of units.

    A unit's stratum is its rarest class. Within a stratum, its chance of each part depends on
    nothing about it: placing large units to even out the rows would make an unfair sample.
    """
    _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    totals, sizes = np.bincount(labels), np.bincount(units)
    waiting = rng.random(len(units))[firsts].argsort()
    part, dealt = np.empty(len(sizes), int), np.zeros(len(shares))
    for label in np.argsort(totals, kind="stable"):
        own_rows = np.bincount(units[labels == label], minlength=len(sizes))
        stratum, waiting = waiting[own_rows[waiting] > 0], waiting[own_rows[waiting] == 0]
        parts = _apportion(len(stratum), shares, dealt)
        if (sizes[stratum] > 1).any():
            # Systematic sampling from a random start gives every part units of every size.
            stratum = stratum[np.lexsort((sizes[stratum], own_rows[stratum]))]
            parts = np.roll(_interleaved(parts), rng.integers(len(parts)))
        # Like units take their parts in blocks, so a few more twins move few other rows, and two
        # studies of one table with other columns share nearly all of their holdout.
        part[stratum] = parts[np.lexsort((parts, sizes[stratum], own_rows[stratum]))]
        dealt += np.bincount(parts, minlength=len(shares))
    return part[units]


def _apportion(units: int, shares: Array, dealt: Array) -> Array:
    """A part for each of so many units. Ties go to the part that has been `dealt` the least."""
    counts = np.maximum(shares * units - 1, 0).astype(int)
    bulk, last = np.repeat(np.arange(len(shares)), counts), []
    while counts.sum() < units:
        with np.errstate(divide="ignore"):
            fullness, overall = (counts + 0.5) / shares, (dealt + counts + 0.5) / shares
        last.append(np.lexsort((overall, fullness.round(9)))[0])
        counts[last[-1]] += 1
    return np.append(bulk, np.array(last, int))


def _interleaved(parts: Array) -> Array:
    """The same parts, with each spread evenly from first to last."""
    counts = np.bincount(parts)
    places = np.concatenate([(np.arange(count) + 0.5) / count for count in counts.tolist()])
    return np.sort(parts)[np.argsort(places, kind="stable")]
