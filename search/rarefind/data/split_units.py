"""Units: the sets of rows that no split may divide."""

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.table import Table
from rarefind.errors import plural

_FEWEST_IN_A_CHAIN = 12


def identical_rows(table: Table) -> Array:
    """One code per distinct row of features or, where rows have images, per distinct picture."""
    if table.look_alikes is not None:
        return pd.factorize(table.look_alikes)[0]
    cells = pd.DataFrame(np.where(np.isnan(table.values), np.inf, table.values + 0.0), copy=False)
    return pd.factorize(pd.util.hash_pandas_object(cells, index=False))[0]


def find_units(table: Table, *, folds: int, keep_twins: bool) -> tuple[Array, list[str]]:
    """Each row's unit: its group, joined with every row that has the same features."""
    alone = np.arange(len(table.labels))
    twins, notes = _twins(table, folds) if keep_twins else (alone, [])
    if table.groups is None:
        return pd.factorize(twins)[0], notes
    groups, twins = pd.factorize(table.groups)[0], pd.factorize(twins)[0]
    joined = _connected(groups, twins)
    if np.bincount(joined).max() > max(len(joined) / folds, 2 * np.bincount(groups).max()):
        return groups, ["Identical rows link too many groups to stay together; only groups do."]
    return joined, notes


def _twins(table: Table, folds: int) -> tuple[Array, list[str]]:
    twins, rows = identical_rows(table), len(table.labels)
    sizes = np.bincount(twins)
    if table.image_digests is not None:  # A chain of look-alikes can outgrow a fold.
        copies = len(sizes) + pd.factorize(table.image_digests)[0]
        twins = pd.factorize(
            np.where(sizes[twins] > max(rows / folds, _FEWEST_IN_A_CHAIN), copies, twins)
        )[0]
        chained = sizes.max() > np.bincount(twins).max()
        note = "Too many images look alike for one fold, so of those only copies stay together."
        return twins, [note] if chained else []
    if len(sizes) < min(10 * folds, rows / 2):
        note = (
            f"Only {len(sizes)} of {rows:,} rows are distinct, so identical rows are split plainly."
        )
        return np.arange(rows), [note]
    crowded = sizes[twins] > max(rows / folds, 2)
    notes = []
    if crowded.any():
        notes.append(
            f"{plural(int(crowded.sum()), 'identical row')} are too many for one fold, "
            "so those are split plainly."
        )
    return np.where(crowded, len(sizes) + np.arange(rows), twins), notes


def _connected(first: Array, second: Array) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first), bool), (first, offset + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]
