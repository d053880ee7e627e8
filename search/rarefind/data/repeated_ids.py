"""Find a column that names the owner of several rows, such as a patient, and tells their class."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import Column
from rarefind.data.identifiers import is_named_as_an_id
from rarefind.data.split_units import identical_rows
from rarefind.data.table import Table
from rarefind.readers.cells import folded

_FEWEST_IDS, _FEWEST_UNNAMED_IDS = 15, 50
_LEAST_LIKENESS, _LEAST_UNNAMED_LIKENESS = 0.1, 0.3
_LEAST_Z = 4.0
_MOST_COLUMNS = 300
_ROWS_PROBED = 50_000


@dataclass(frozen=True)
class RepeatedId:
    column: str
    codes: Array  # For each row of the table.
    likeness: float


def find_repeated_id(table: Table, rows: Array, known: Collection[str] = ()) -> RepeatedId | None:
    """The id whose `rows` are most alike in class. Ids in `known` are known to recur in use."""
    known = {folded(name) for name in known}
    if codes := _telling(table, rows, _columns_of_codes(table, rows)):
        return next((one for one in codes if folded(one.column) not in known), None)
    # Where the id is absent or was dropped, a height or a birth weight stands in for it.
    if not (traits := _columns_of_traits(table, rows)):
        return None
    rows = rows[np.unique(identical_rows(table)[rows], return_index=True)[1]]
    found = _telling(table, rows, ((table.columns[at], table.values[rows, at]) for at in traits))
    return found[0] if found and not known & {folded(one.column) for one in found} else None


def _telling(
    table: Table, rows: Array, columns: Iterable[tuple[Column, Array]]
) -> list[RepeatedId]:
    """Those whose value tells the class, the likeliest to be an id first."""
    found = []
    for column, values in columns:
        is_named = is_named_as_an_id(column.name)
        is_quantity = column.kind == "number" and not is_named
        likeness = _likeness(values, table.labels[rows], is_quantity=is_quantity)
        if likeness >= (_LEAST_LIKENESS if is_named else _LEAST_UNNAMED_LIKENESS):
            found.append(RepeatedId(column.name, id_codes(table, column.name), likeness))
    return sorted(found, key=lambda one: (not is_named_as_an_id(one.column), -one.likeness))


def is_one_code_among_many(table: Table, name: str, rows: Array) -> bool:
    """Whether rows are described mostly by codes, such as of role and resource, and this id tells
    only a little of their class. No model of such a table works unless its codes recur."""
    if 2 * sum(1 for _ in _columns_of_codes(table, rows)) <= max(len(table.columns), 6):
        return False
    ids = id_codes(table, name)[rows].astype(float)
    return _likeness(ids, table.labels[rows], is_quantity=False) < _LEAST_UNNAMED_LIKENESS


def _columns_of_codes(table: Table, rows: Array) -> Iterator[tuple[Column, Array]]:
    """Those with many categories or whole numbers, and their values."""
    for index, column in enumerate(table.columns[:_MOST_COLUMNS]):
        if (
            column.kind in ("number", "category")
            and not (table.values[rows[:1000], index] % 1 > 0).any()
        ):
            values = table.values[rows, index]
            fewest = _FEWEST_IDS if is_named_as_an_id(column.name) else _FEWEST_UNNAMED_IDS
            if len(pd.unique(values)) >= fewest:
                yield column, values


def _columns_of_traits(table: Table, rows: Array) -> list[int]:
    """The places of those with fractions that often repeat."""
    found = []
    for index, column in enumerate(table.columns[:_MOST_COLUMNS]):
        values = table.values[rows[:_ROWS_PROBED], index]
        is_fraction = column.kind == "number" and (values[:1000] % 1 > 0).any()
        if is_fraction and _FEWEST_UNNAMED_IDS <= len(pd.unique(values)) <= 0.95 * len(values):
            found.append(index)
    return found


def id_codes(table: Table, name: str) -> Array:
    """A row with no id has a code of its own."""
    index = [column.name for column in table.columns].index(name)
    codes = pd.factorize(table.values[:, index])[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _likeness(values: Array, labels: Array, *, is_quantity: bool) -> float:
    """How much more often than by chance two rows with one value share a class: Cohen's kappa.

    It is scaled by the share of rows whose value repeats, and is 0 where it could be noise.
    """
    known = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))
    order = known[np.argsort(values[known], kind="stable")]
    same, agree = np.diff(values[order]) == 0, np.diff(labels[order]) == 0
    if same.sum() < _FEWEST_IDS or same.all():
        return 0.0
    # One value that most rows have, such as 0 for none, is no one's id.
    if np.bincount(np.cumsum(~same)).max() > len(values) / 4:
        return 0.0
    chance = float(((np.bincount(labels[order][1:][same]) / same.sum()) ** 2).sum())
    noise = np.sqrt(chance * (1 - chance) / same.sum())
    if is_quantity:  # An age tells the class too, but no better than the next age does.
        nearby = _agreement_with_next_value(values[order], labels[order])
        chance, noise = max(chance, nearby), noise * 2**0.5
    excess = agree[same].mean() - chance
    if excess <= _LEAST_Z * noise:
        return 0.0
    repeats = np.count_nonzero(np.append(same, False) | np.append(False, same)) / len(values)
    return float(excess / (1 - chance) * repeats)


def _agreement_with_next_value(values: Array, labels: Array) -> float:
    """How often a row has the class of a random row with the next value. `values` are sorted."""
    _, starts, sizes = np.unique(values, return_index=True, return_counts=True)
    following = np.repeat(np.arange(1, len(sizes)), sizes[:-1])
    partners = starts[following] + np.arange(len(following)) % sizes[following]
    return float(np.average(labels[: len(partners)] == labels[partners]))
