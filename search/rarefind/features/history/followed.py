"""Choose the columns whose past is followed, and take a table's rows as events."""

import math

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import Column, DurationColumn, NumberColumn
from rarefind.data.event_log import EventLog, holds_codes
from rarefind.data.labels import UNLABELLED
from rarefind.data.table import Table
from rarefind.features.history.events import Events
from rarefind.features.history.recipe import Quantity, Recipe
from rarefind.features.history.timeline import grouped
from rarefind.features.history.windows import window_lengths

_MOST_CELLS = 80_000_000  # Of all blocks of one set of windows, about.
_FEATURES_PER_QUANTITY = 18
_FEWEST_QUANTITIES, _MOST_QUANTITIES = 2, 24
_EARLY_SHARE, _MOST_EARLY_ROWS = 0.25, 50_000


def recipe_for(table: Table, windows: object) -> Recipe:
    """Only the earliest rows have a say in it. They come before any that are validated on."""
    log = _log_of(table)
    times = table.times[: table.own_rows]  # type: ignore[index]
    early = times.argsort(kind="stable")[
        : min(math.ceil(len(times) * _EARLY_SHARE), _MOST_EARLY_ROWS)
    ]
    common = int(table.counts.argmax())
    places = [at for at, column in enumerate(table.columns) if _is_quantity(column, log)]
    affordable = _MOST_CELLS // (log.codes.shape[1] * log.entities * _FEATURES_PER_QUANTITY)
    if len(places) > (most := min(max(affordable, _FEWEST_QUANTITIES), _MOST_QUANTITIES)):
        is_rare, ids = table.labels[early] != common, log.codes[0, early]
        promise = {at: _promise(table.values[early, at], ids, is_rare) for at in places}
        places = sorted(sorted(places, key=lambda at: -promise[at])[:most])
    return Recipe(
        clock=table.clock,
        coders=log.coders,
        entities=log.entities,
        quantities=[_quantity(table.columns[at], table.values[:, at], early) for at in places],
        target=table.target,
        classes=table.classes,
        common=common,
        delay=table.label_delay,
        windows=window_lengths(table.clock, windows),
    )


def events_of(table: Table, recipe: Recipe) -> Events:
    """The table's rows, and then those without a label."""
    log, names = _log_of(table), [column.name for column in table.columns]
    places = [names.index(each.column.name) for each in recipe.quantities]
    times, others = table.unlabelled_times, log.unlabelled
    labels = np.append(table.labels, np.full(len(others), UNLABELLED)).astype(np.int16)
    if recipe.delay is None:  # So that a model holds no label that it has no use for.
        labels[:] = UNLABELLED
    return Events(
        times=recipe.clock.ticks(np.append(table.times, times)),  # type: ignore[arg-type]
        codes=log.codes,
        values=np.ascontiguousarray(np.hstack([table.values[:, places].T, others[:, places].T])),
        labels=labels,
    )


def _log_of(table: Table) -> EventLog:
    assert table.events is not None
    return table.events


def _is_quantity(column: Column, log: EventLog) -> bool:
    is_number = isinstance(column, NumberColumn | DurationColumn) and not holds_codes(column)
    return is_number and column.name not in log.entity_names


def _quantity(column: Column, values: Array, early: Array) -> Quantity:
    """The unit is a power of two, so that whole numbers lie on the grid."""
    levels = np.unique(values[early][np.isfinite(values[early])])
    if len(levels) < 2:  # It only varies later.
        levels = np.unique(values[np.isfinite(values)])
    if not len(levels):
        return Quantity(column, 0.0, 1.0, is_size=False)
    low, middle, high = np.quantile(levels, [0.25, 0.5, 0.75], method="lower")
    unit = 2.0 ** math.floor(math.log2(high - low or levels[-1] - levels[0] or abs(middle) or 1))
    return Quantity(column, float(np.rint(middle / unit) * unit), unit, bool(levels[0] >= 0))


def _promise(values: Array, ids: Array, is_rare: Array) -> float:
    """How far apart the classes lie in a value, its entity's last one, or the change between."""
    order, starts = grouped(ids)
    own = values[order]
    last = np.where(starts, np.nan, np.roll(own, 1))
    views = own, last, own - last, np.abs(own - last)
    return max(_separation(view, is_rare[order]) for view in views)


def _separation(values: Array, is_rare: Array) -> float:
    """The size of Wilcoxon's rank-sum statistic, in standard deviations but for a constant."""
    known = ~np.isnan(values)
    values, is_rare, ordered = values[known], is_rare[known], np.sort(values[known])
    ranks = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)
    pairs = int(is_rare.sum()) * int((~is_rare).sum())
    return abs(int(ranks[is_rare].sum())) / math.sqrt(pairs * len(values)) if pairs else 0.0
