"""Units: the sets of rows that no split may divide."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.near_twins import interpolated_rows, near_twin_pairs
from rarefind.data.table import Table
from rarefind.errors import listed, plural

_CELLS_AT_A_TIME, _FEWEST_ROWS_AT_A_TIME = 1_000_000, 20_000
_FEWEST_IN_A_CHAIN = 12
_SHARE_WORTH_A_NOTE = 0.5  # Of a class. Most real tables have some rows that are nearly the same.


@dataclass(frozen=True)
class Units:
    codes: Array  # For each row.
    rows: Array  # The table's own rows, less any that were made from others.
    notes: list[str]


def identical_rows(table: Table) -> Array:
    """One code per distinct row of features or, where rows have images, per distinct picture."""
    if table.look_alikes is not None:
        return pd.factorize(table.look_alikes)[0]
    values = table.comparable()
    hashes, step = [], max(_CELLS_AT_A_TIME // max(values.shape[1], 1), _FEWEST_ROWS_AT_A_TIME)
    for rows in (slice(at, min(at + step, len(values))) for at in range(0, len(values), step)):
        cells = pd.DataFrame(np.fmin(values[rows], np.inf) + 0.0, copy=False)  # One NaN, one 0.
        if table.events and table.times is not None:  # Another past makes other features.
            ids = enumerate(table.events.codes[: table.events.entities, rows])
            cells = cells.assign(time=table.times[rows], **{f"id {k}": own for k, own in ids})
        hashes.append(pd.util.hash_pandas_object(cells, index=False).to_numpy())
    return pd.factorize(np.concatenate(hashes))[0]


def find_units(table: Table, *, folds: int, keep_twins: bool) -> Units:
    """Each row's unit: its group, joined with every row that has the same features, or nearly."""
    twins = Units(np.arange(len(table.labels)), np.arange(table.own_rows), [])
    if keep_twins:
        twins = _image_twins(table, folds) if table.image_column else _row_twins(table, folds)
    codes, notes = pd.factorize(twins.codes)[0], twins.notes
    if table.groups is None:
        return Units(codes, twins.rows, notes)
    groups = pd.factorize(table.groups)[0]
    joined = _components(groups, groups.max() + 1 + codes, groups.max() + codes.max() + 2)[groups]
    largest = int(np.bincount(groups).max())
    if np.bincount(joined).max() > max(len(joined) / folds, 2 * largest):
        note = "Identical rows link too many groups to stay together; only groups do."
        return Units(groups, twins.rows, [note])
    return Units(joined, twins.rows, notes)


def _image_twins(table: Table, folds: int) -> Units:
    twins, own = identical_rows(table), np.arange(table.own_rows)
    sizes = np.bincount(twins)
    chained = sizes[twins] > max(len(twins) / folds, _FEWEST_IN_A_CHAIN)
    twins = np.where(chained, len(sizes) + pd.factorize(table.image_digests)[0], twins)
    if sizes.max() == np.bincount(twins).max():
        return Units(twins, own, [])
    note = "Too many images look alike for one fold, so of those only copies stay together."
    return Units(twins, own, [note])


def _row_twins(table: Table, folds: int) -> Units:
    same, own = identical_rows(table), np.arange(table.own_rows)
    rows, firsts = len(same), np.unique(same, return_index=True)[1]
    if len(firsts) < min(10 * folds, rows / 2):
        note = f"Only {len(firsts)} of {rows:,} rows are distinct, so identical rows are split "
        return Units(np.arange(rows), own, [note + "plainly."])
    made = np.isin(same, same[interpolated_rows(table, firsts)])
    twins = same
    if (pairs := near_twin_pairs(table, firsts[~made[firsts]])).size:
        twins = _components(same[pairs[0]], same[pairs[1]], len(firsts))[same]
    used, notes = _without_oversampling(table, same[own], twins[own], made[own])
    distinct = used[np.unique(same[used], return_index=True)[1]]
    is_near = np.bincount(twins[distinct], minlength=len(firsts))[twins] > 1
    shares = pd.Series(is_near[distinct]).groupby(table.labels[distinct]).mean()
    if shares.max() >= _SHARE_WORTH_A_NOTE:
        notes.append(
            f"{plural(int(is_near[used].sum()), 'row')} are nearly the same as another. Such "
            "rows stay on one side of every split, and count as one in intervals."
        )
    notes += _copied_classes(table, twins[used], table.labels[used])
    crowded = np.bincount(twins)[twins] > max(rows / folds, 2)
    if crowded.any():
        notes.append(
            f"{plural(int(crowded.sum()), 'identical row')} are too many for one fold, "
            "so those are split plainly."
        )
    return Units(np.where(crowded, len(firsts) + np.arange(rows), twins), used, notes)


def _without_oversampling(
    table: Table, same: Array, twins: Array, made: Array
) -> tuple[Array, list[str]]:
    """The rows to use. Of an oversampled class: none `made`, and one of each set of twins."""
    labels = table.labels[: len(same)]
    # Noisy copies could be repeated measurements, unless they just fill the class up.
    sizes, noisy = np.bincount(labels), _copies(twins, labels).index
    filled = noisy[np.abs(sizes[noisy] / np.sort(sizes)[-2:].mean() - 1) < 0.005]
    classes = np.unique([*labels[made], *_evenly_copied(same, labels), *filled]).astype(int)
    if not len(classes):
        return np.arange(len(labels)), []
    is_copy = pd.DataFrame({"set": twins, "label": labels}).duplicated().to_numpy()
    added = made | (is_copy & np.isin(labels, classes))
    how = "lie on a line between two others" if made.any() else "are evenly spread copies"
    return np.flatnonzero(~added), [
        f"{plural(int(added.sum()), 'row')} of {listed([table.classes[k] for k in classes])} "
        f"{how}, so the data was oversampled beforehand{', as by SMOTE' if made.any() else ''}. "
        "They would inflate the scores, and are left out. `--duplicates split` keeps them."
    ]


def _copies(twins: Array, labels: Array) -> pd.DataFrame:
    """How often a row comes, as mean and variance, in each class that alone has many copies."""
    classes = labels.max() + 1
    sets, counts = np.unique(twins.astype(int) * classes + labels, return_counts=True)
    copies = pd.Series(counts).groupby(sets % classes).agg(["mean", "var", "size"])
    is_lopsided = copies["mean"][copies["size"].idxmax()] <= 1.1
    return copies[is_lopsided & (copies["mean"] >= 1.8) & (copies["size"] >= 10)]


def _evenly_copied(same: Array, labels: Array) -> Array:
    """Random copies come in Poisson numbers. Rows that repeat by nature do so far less evenly."""
    copies = _copies(same, labels)
    most = (copies["mean"] - 1) * (1 + 3 * np.sqrt(3 / copies["size"]))
    return copies.index[copies["var"] <= most].to_numpy()


def _copied_classes(table: Table, twins: Array, labels: Array) -> list[str]:
    """Keeping copies together stops the leak, but the class still seems commoner than it is."""
    if (copies := _copies(twins, labels)).empty:
        return []
    return [
        f"Each row of {listed([table.classes[label] for label in copies.index])} comes about "
        f"{copies['mean'].mean():.0f} times, and other rows once. If the data was oversampled, "
        "precision, F1 and the probabilities are too high: give the original rows instead."
    ]


def _components(first: Array, second: Array, size: int) -> Array:
    """A code for each of `size` things, the same for all that the pairs link."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(size, size))
    return connected_components(links, directed=False)[1]
