"""Which columns have moved since training.

A column has moved when its population stability index (PSI) is large, and exact tests also rule out
chance. Size alone would raise alarms on few rows, and a test alone on many.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import CategoryColumn, Column
from rarefind.monitoring.bands import as_written
from rarefind.monitoring.rates import Rate

LEAST_PSI = 0.1  # The usual mark. A normal column reaches it by moving a third of its spread.
_RISK = 0.02  # Of naming any column by chance.
# Tenths, and more cuts in the tails, where a few wild values would be lost in a tenth.
_QUANTILES = np.array([0.01, *np.arange(1, 10) / 10, 0.99, 1])
_MOST_LEVELS = 20
_SURE_TO_BE_SEEN = 5  # Training rows or groups that a level is expected to have.
_LEAST_SHARE = 0.001  # For an empty cell, whose logarithm would be infinite.
_SINGLETON_DOUBT = 4  # The variance of Good and Turing's estimate, over that of a plain share.


class Drift(TypedDict):
    column: str
    psi: float
    moved: bool
    where: str  # The values whose share changed most, such as "above 250".
    before: float  # Their share of the training rows.
    after: float


@dataclass(frozen=True)
class Rows:
    values: Array  # Rows by columns, encoded.
    groups: Array | None = None


@dataclass(frozen=True)
class _Cells:
    """A column cut into cells, and the sets of cells whose shares are compared."""

    before: Array  # Each training row's cell.
    after: Array
    sets: Array  # Sets by cells, of booleans.
    names: list[str]  # Of the sets.
    doubts: Array  # For each set, by how much to divide the number of training rows.


def column_drift(
    columns: Sequence[Column], training: Rows, new: Rows, *, in_time_order: bool = False
) -> list[Drift]:
    """Every column, those that moved first, and then by size.

    A study `in_time_order` was judged on later rows, so dates that have only moved on are no news.
    """
    found = []
    for column, before, after in zip(columns, training.values.T, new.values.T, strict=True):
        if isinstance(column, CategoryColumn):
            cells = _by_level(column, before, after, training.groups)
        else:
            is_later = in_time_order and column.kind == "date" and _is_later(before, after)
            cells = _by_quantile(column, before, after, only_gaps=is_later)
        found.append(_compared(column.name, cells, training, new, _RISK / len(columns)))
    return sorted(found, key=lambda drift: (not drift["moved"], -drift["psi"]))


def _is_later(before: Array, after: Array) -> bool:
    before, after = before[~np.isnan(before)], after[~np.isnan(after)]
    return bool(len(before) and len(after) and np.median(after) > np.quantile(before, 0.9))


def _by_quantile(column: Column, before: Array, after: Array, *, only_gaps: bool) -> _Cells:
    known = before[:0] if only_gaps else before[~np.isnan(before)]
    cuts = np.empty(0)
    if len(known):
        cuts = np.quantile(known, _QUANTILES, method="lower")
        cuts = np.union1d(cuts, np.nextafter(known.min(), -np.inf))
    missing = len(cuts) + 1

    def cell(values: Array) -> Array:
        return np.where(np.isnan(values), missing, np.searchsorted(cuts, values))

    above, below = ("after", "before") if column.kind in ("date", "time") else ("above", "below")
    place = np.arange(missing + 1)
    sets = {"missing": place == missing}
    if len(known):
        points = np.union1d(known.min(), cuts[1:])
        text = dict(zip(points, as_written(column, points), strict=True))
        sets[f"{below} {text[known.min()]}"] = place == 0
        for at, cut in enumerate(cuts[1:], start=1):
            sets[f"{above} {text[cut]}"] = (place > at) & (place < missing)
            sets[f"up to {text[cut]}"] = place <= at
            for to, end in enumerate(cuts[at + 1 :], start=at + 1):  # For a change of spread.
                sets[f"{above} {text[cut]} and up to {text[end]}"] = (place > at) & (place <= to)
    return _Cells(
        cell(before), cell(after), np.array([*sets.values()]), [*sets], np.ones(len(sets))
    )


def _by_level(column: CategoryColumn, before: Array, after: Array, groups: Array | None) -> _Cells:
    """The commonest levels, and then all the others, those not seen in training, and gaps."""
    missing, unseen = len(column.levels), len(column.levels) + 1
    before, after = (
        np.where(np.isnan(values), missing, np.where(values < 0, unseen, values)).astype(int)
        for values in (before, after)
    )
    # A column of many codes always brings new ones. Their usual share is that of the training rows
    # whose level no other row or group has (Good and Turing).
    owners = before if groups is None else np.unique(np.stack([before, groups]), axis=1)[0]
    owners = np.bincount(owners, minlength=unseen + 1)
    # Chosen by both samples together, so that the choice favours neither. A level that training
    # could well have missed is here only by luck, and would seem to have become rarer.
    shares = np.bincount(np.append(before, after), minlength=unseen) / (len(before) + len(after))
    is_common = (shares[:missing] * owners.sum() >= _SURE_TO_BE_SEEN) & (owners[:missing] > 0)
    kept = np.argsort(-shares[:missing] * is_common, kind="stable")
    kept = kept[: min(_MOST_LEVELS, is_common.sum())]
    owners[[*kept, missing]] = len(before) + 1
    alone, is_new = owners[before] == 1, owners[after] == 0
    # Fewer new levels than were expected are no news, and count among the rarer ones.
    apart = unseen if is_new.mean() > alone.mean() else unseen + 1
    before, after = np.where(alone, apart, before), np.where(is_new, apart, after)
    names = [repr(column.levels[level]) for level in kept]
    names += ["missing", "at levels not seen in training", "at its rarer levels"]
    cell = np.full(unseen + 2, len(names) - 1)
    cell[[*kept, missing, unseen]] = np.arange(len(names) - 1)
    doubts = np.ones(len(names))
    doubts[-2:] = _SINGLETON_DOUBT
    return _Cells(cell[before], cell[after], np.eye(len(names), dtype=bool), names, doubts)


def _compared(name: str, cells: _Cells, training: Rows, new: Rows, risk: float) -> Drift:
    size, rows = cells.sets.shape[1], (len(cells.before), len(cells.after))
    before = np.bincount(cells.before, minlength=size) / rows[0]
    after = np.bincount(cells.after, minlength=size) / rows[1]
    floor = max(_LEAST_SHARE, 0.5 / min(rows))
    low, high = np.maximum(before, floor), np.maximum(after, floor)
    psi = float(((high - low) * np.log(high / low)).sum())

    before, after = np.clip(cells.sets @ before, 0, 1), np.clip(cells.sets @ after, 0, 1)
    # Cohen's h, by which a rise from 0% to 5% is larger than one from 50% to 60%.
    change = np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before))
    most = int(np.argmax(np.abs(change) / np.sqrt(cells.doubts)))
    moved = False
    if psi >= LEAST_PSI:
        worth = _independent_rows(cells, training.groups, new.groups)
        then = Rate(before[most], worth[0] / cells.doubts[most])
        now = Rate(after[most], worth[1])
        larger, smaller = (now, then) if change[most] > 0 else (then, now)
        moved = larger.chance_if_equal(smaller) < risk / (2 * len(cells.names))
    # A rise reads more easily than the fall that mirrors it.
    told = int(np.argmax(change)) if change.max() > 0.8 * abs(change[most]) else most
    return {
        "column": name,
        "psi": psi,
        "moved": moved,
        "where": cells.names[told],
        "before": float(before[told]),
        "after": float(after[told]),
    }


def _independent_rows(
    cells: _Cells, groups: Array | None, new_groups: Array | None
) -> tuple[float, float]:
    """Each sample's rows over its design effect: a patient's age counts once, not once a visit."""
    rows, new_rows = len(cells.before), len(cells.after)
    if groups is None:
        return rows, new_rows
    groups = np.unique(groups, return_inverse=True)[1]
    size = cells.sets.shape[1]
    flat = np.bincount(groups * size + cells.before, minlength=(groups.max() + 1) * size)
    counts = flat.reshape(-1, size)
    sizes, shares = counts.sum(axis=1), counts.sum(axis=0) / rows
    spread = ((counts - np.outer(sizes, shares)) ** 2).sum(axis=0)
    # The worst cell speaks for all, since groups may be alike in one range and not in another.
    effect = max((spread / np.maximum(rows * shares * (1 - shares), 1e-12)).max(), 1)
    usual_size = (sizes**2).sum() / rows
    if shares.max() == 1:  # Nothing shows how alike a group's rows are, so take the worst.
        effect = usual_size
    correlation = min((effect - 1) / (usual_size - 1), 1) if usual_size > 1 else 1
    new_size = min(usual_size, new_rows)
    if new_groups is not None:
        new_size = (np.unique(new_groups, return_counts=True)[1] ** 2).sum() / new_rows
    return rows / effect, new_rows / (1 + correlation * (new_size - 1))
