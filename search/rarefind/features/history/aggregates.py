"""The features of an entity's past. Each family makes running totals once, and then reads them.

All totals are whole numbers. So a feature depends on the rows in its window alone, to the last
bit: not on their order, nor on which other rows were in the file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rarefind.arrays import Array
from rarefind.data.event_log import NO_CODE
from rarefind.data.labels import UNLABELLED
from rarefind.features.fitted import Feature
from rarefind.features.history.events import Events
from rarefind.features.history.recipe import Recipe
from rarefind.features.history.timeline import Timeline, grouped, latest, mixed, running

_STEPS = 2.0**20  # Of the grid, in one unit of a quantity.
_FURTHEST = 2.0**19  # In units. A value further from the centre counts as this far.
_MOST_RATES = 4  # More rare classes than this share one rate.
_CELLS_AT_A_TIME = 2**14  # So that the work stays in the processor's cache.
_LARGEST = 1e30

# A name, in which {} stands for each subject in turn, and the values: subjects by rows. One
# that sets the row's own cell against the past also has a saying, for a reason that names the cell.
Aggregate = tuple[str, Array] | tuple[str, Array, str]
_VALUE = "\0"  # Its place in a saying.


@dataclass(frozen=True)
class _Asked:
    """Some places of a timeline. Each one's windows run from `starts` to just before `end`."""

    places: Array
    end: Array
    starts: list[Array]


class _Family(Protocol):
    subjects: list[tuple[str, str]]  # The words for each, and its raw column.

    def of(self, asked: _Asked) -> Iterator[Aggregate]: ...


def blocks_of(recipe: Recipe, events: Events, count: int) -> dict[str, Array]:
    """Each entity's features, for the first `count` events."""
    if not count:
        widths = (len(features_of(recipe, entity)) for entity in range(recipe.entities))
        return {b: np.empty((0, w), np.float32) for b, w in zip(recipe.blocks, widths, strict=True)}
    by_time = events.times.argsort()
    with np.errstate(all="ignore"):  # The mean of no rows is NaN, as it should be.
        return {
            name: _block(recipe, entity, events, by_time, count)
            for entity, name in enumerate(recipe.blocks)
        }


def features_of(recipe: Recipe, entity: int) -> list[Feature]:
    """What the columns of an entity's block are. Each one's first raw column answers for it."""
    codes, values = (
        np.ones((len(recipe.coders), 1), np.uint64),
        np.ones((len(recipe.quantities), 1)),
    )
    first = np.zeros(1, int)
    events = Events(first, codes, values, first)
    line, owner = Timeline(codes[entity], first, first, recipe.reach), recipe.coders[entity].name
    sizes = {each.column.name for each in recipe.quantities if each.is_size}

    def described(name: str, column: str, saying: str | None = None) -> Feature:
        if saying is None:
            return Feature(name, tuple(dict.fromkeys((owner, column))))
        against = f"{_VALUE} times" if column in sizes else f"differs by {_VALUE} from"
        words = saying.format(it=owner, against=against, value=_VALUE).split(_VALUE)
        return Feature(name, (column, owner), saying=words)

    with np.errstate(all="ignore"):
        return [
            described(name.format(subject, it=owner), column, *saying)
            for family in _families(recipe, entity, events, line)
            for name, _, *saying in family.of(_ask(recipe, line, first))
            for subject, column in family.subjects
        ]


def _block(recipe: Recipe, entity: int, events: Events, by_time: Array, count: int) -> Array:
    line = Timeline(events.codes[entity], events.times, by_time, recipe.reach)
    families, places = _families(recipe, entity, events, line), np.flatnonzero(line.rows < count)
    block, step = None, _CELLS_AT_A_TIME // max(len(recipe.quantities), 2)
    for start in range(0, count, step):
        asked = _ask(recipe, line, places[start : start + step])
        parts = [values for family in families for _, values, *_ in family.of(asked)]
        found = np.concatenate(parts, dtype=np.float32, casting="unsafe")
        found.clip(-_LARGEST, _LARGEST, out=found)
        found[:, line.ids[asked.places] == NO_CODE] = np.nan
        if block is None:
            block = np.empty((count, len(found)), np.float32)
        block[line.rows[asked.places]] = found.T
    assert block is not None
    return block


def _ask(recipe: Recipe, line: Timeline, places: Array) -> _Asked:
    starts = [line.start_of(places, window) for window in recipe.windows]
    return _Asked(places, line.instant_start[places], starts)


def _families(recipe: Recipe, entity: int, events: Events, line: Timeline) -> list[_Family]:
    families: list[_Family] = [_Activity(recipe, line)]
    if recipe.quantities:
        families.append(_Quantities(recipe, line, events.values.take(line.rows, axis=1)))
    for other, coder in enumerate(recipe.coders):
        if other != entity:
            families.append(_Category(recipe, line, coder.name, events.codes[other][line.rows]))
    if recipe.delay is not None:
        labels = events.labels[line.rows]
        families += [_Rates(recipe, line, labels), _Runs(recipe, line, labels)]
    return families


def _literal(words: str) -> str:
    """Words that may hold a column's name, as part of an aggregate's name."""
    return words.replace("{", "{{").replace("}", "}}")


def _spans(recipe: Recipe) -> Sequence[str]:
    return list(map(_literal, recipe.spans))


class _Activity:
    def __init__(self, recipe: Recipe, line: Timeline) -> None:
        self._recipe, self._line = recipe, line
        self.subjects = [(f"{recipe.time_unit[0]}s", recipe.clock.column.name)]

    def of(self, asked: _Asked) -> Iterator[Aggregate]:
        for span, start in zip(_spans(self._recipe), asked.starts, strict=True):
            yield f"this {{it}}'s rows in the last {span}", (asked.end - start)[None]
        times, first = self._line.times, self._line.entity_start[asked.places]
        now, unit = times[asked.places], self._recipe.time_unit[1]
        waited = np.where(asked.end > first, (now - times[asked.end - 1]) / unit, np.nan)
        yield "{} since this {it}'s last row", waited[None]
        yield "{} since this {it}'s first row", ((now - times[first]) / unit)[None]


class _Quantities:
    def __init__(self, recipe: Recipe, line: Timeline, values: Array) -> None:
        self._recipe, self._line, quantities = recipe, line, recipe.quantities
        self.subjects = [(each.column.name, each.column.name) for each in quantities]
        self._centre = np.array([[each.centre] for each in quantities])
        self._step = np.array([[each.unit / _STEPS] for each in quantities])
        self._is_size = np.array([[each.is_size] for each in quantities])
        furthest = _FURTHEST * _STEPS
        self._steps = np.rint((values - self._centre) / self._step).clip(-furthest, furthest)
        is_known = ~np.isnan(values)
        known = np.where(is_known, self._steps, 0)
        # A square is too large for one whole number, so it is kept in two. A total may wrap
        # round, which does no harm to the difference of two.
        squares = known * known
        high = np.floor(squares / _STEPS**2)
        parts = is_known, known, high, squares - high * _STEPS**2
        self._totals = [running(part) for part in parts]

    def of(self, asked: _Asked) -> Iterator[Aggregate]:
        own, centre, step = self._steps.take(asked.places, axis=1), self._centre, self._step
        upper = [totals.take(asked.end, axis=1) for totals in self._totals]
        value, means = centre + own * step, []
        for span, start in zip(_spans(self._recipe), asked.starts, strict=True):
            both = zip(upper, self._totals, strict=True)
            rows, total, high, low = (up - totals.take(start, axis=1) for up, totals in both)
            means.append(mean := total / rows)
            variance = ((high * _STEPS**2 + low) / rows - mean * mean) * rows / (rows - 1)
            spread = np.where(rows > 1, np.sqrt(np.maximum(variance, 0)), np.nan)
            usual = centre + mean * step
            yield f"this {{it}}'s total {{}} in the last {span}", centre * rows + total * step
            yield f"this {{it}}'s mean {{}} in the last {span}", usual
            yield f"the spread of this {{it}}'s {{}} in the last {span}", spread * step
            ratio = np.where(usual > 0, value / usual, np.nan)
            against = np.where(self._is_size, ratio, value - usual)
            past = f"this {{it}}'s mean in the last {span}"
            yield f"{{}} against {past}", against, f"{{against}} {past}"
        # A past that never varied would make any change infinite.
        unusual = (own - mean) / np.maximum(spread, _STEPS / 1024)
        yield f"{{}} in spreads from {past}", unusual, f"{{value}} standard deviations from {past}"
        if len(means) > 1:
            trend = f"{_spans(self._recipe)[0]} against {span}"
            yield f"the trend of this {{it}}'s {{}}, {trend}", (means[0] - mean) * step
        yield from self._lags(asked, own)

    def _lags(self, asked: _Asked, own: Array) -> Iterator[Aggregate]:
        """Rows that are tied in time have no order, so their mean stands for them."""
        end, (counts, totals, *_) = asked.end, self._totals
        for which in ("last", "second last", "third last"):
            start = np.where(end > asked.starts[-1], self._line.instant_start[end - 1], end)
            total = totals.take(end, axis=1) - totals.take(start, axis=1)
            earlier = total / (counts.take(end, axis=1) - counts.take(start, axis=1))
            if which == "last":
                yield "this {it}'s last {}", self._centre + earlier * self._step
            yield (
                f"the change in {{}} since this {{it}}'s {which} row",
                (own - earlier) * self._step,
                f"changed by {{value}} since this {{it}}'s {which} row",
            )
            end = start


class _Category:
    """The distinct codes in a window are its rows, less the pairs of rows that repeat one."""

    def __init__(self, recipe: Recipe, line: Timeline, name: str, codes: Array) -> None:
        self._span, self.subjects = _spans(recipe)[-1], [(name, name)]
        order, starts = grouped(mixed(line.ids, codes))
        times, is_known = line.times[order], codes != NO_CODE
        waits = np.diff(times, prepend=times[0])
        repeats = ~starts & (waits <= recipe.windows[-1]) & is_known[order]
        has_earlier, has_later, is_old = np.empty((3, len(order)), bool)
        has_earlier[order], has_later[order] = repeats, np.roll(repeats, -1)
        is_old[order] = repeats[latest(starts | (waits > 0))]
        self._is_new = np.where(is_known, ~is_old, np.float32(np.nan))
        self._firsts = running(is_known & ~has_earlier)
        self._lasts = running(is_known & ~has_later)

    def of(self, asked: _Asked) -> Iterator[Aggregate]:
        span, distinct = self._span, self._firsts[asked.end] - self._lasts[asked.starts[-1]]
        new = f"new for this {{it}} in the last {span}"
        yield f"{{}} is {new}", self._is_new[asked.places][None], new
        yield f"how many {{}} this {{it}} had in the last {span}", distinct[None]


def _arrived(recipe: Recipe, line: Timeline, places: Array) -> Array:
    """The place after the last row whose label has arrived. It is never one of the same instant."""
    return line.start_of(places, max((recipe.delay or 0) - 1, 0))


class _Rates:
    """The windows of labels end one delay ago."""

    def __init__(self, recipe: Recipe, line: Timeline, labels: Array) -> None:
        self._recipe, self._line, target = recipe, line, recipe.target
        rare = [label for label in range(len(recipe.classes)) if label != recipe.common]
        if len(rare) <= _MOST_RATES:
            names = [f"{target} {recipe.classes[label]}" for label in rare]
            is_rare = labels == np.array(rare)[:, None]
        else:
            names, is_rare = [f"a rare {target}"], np.isin(labels, rare)[None]
        self.subjects = [(name, target) for name in names]
        self._rare, self._labelled = running(is_rare), running(labels != UNLABELLED)

    def of(self, asked: _Asked) -> Iterator[Aggregate]:
        recipe, end = self._recipe, _arrived(self._recipe, self._line, asked.places)
        rare, labelled = self._rare.take(end, axis=1), self._labelled[end]
        for span, window in zip(_spans(recipe), recipe.windows, strict=True):
            start = self._line.start_of(asked.places, window + (recipe.delay or 0))
            found, period = rare - self._rare.take(start, axis=1), f"the last {span} of labels"
            yield f"this {{it}}'s rows with {{}} in {period}", found
            yield (
                f"this {{it}}'s rate of {{}} in {period}",
                found / (labelled - self._labelled[start]),
            )


class _Runs:
    """Fraud and faults come in runs, which a rate over a fixed window blurs."""

    def __init__(self, recipe: Recipe, line: Timeline, labels: Array) -> None:
        self._recipe, self._line = recipe, line
        self.subjects = [(f"rare {recipe.target}", recipe.target)]
        is_common = labels == recipe.common
        is_rare = ~is_common & (labels != UNLABELLED)
        self._rare, self._rare_times = running(is_rare), np.append(line.times[is_rare], 0)
        self._after_common = np.append(0, np.maximum.accumulate(line.instant_end() * is_common))

    def of(self, asked: _Asked) -> Iterator[Aggregate]:
        recipe, line, (name, unit) = self._recipe, self._line, self._recipe.time_unit
        start, end = line.start_of(asked.places, recipe.reach), _arrived(recipe, line, asked.places)
        now, known, units = line.times[asked.places], self._rare[end], _literal(f"{name}s")
        earlier = self._rare[np.maximum(self._after_common[end], start)]
        yield "this {it}'s latest rows in a row with a {}", (known - earlier)[None]
        began = np.where(known > earlier, now - self._rare_times[earlier], 0)
        yield f"{units} since this {{it}}'s run of {{}} began", began[None] / unit
        waited = np.where(
            known > self._rare[start], now - self._rare_times[known - 1], recipe.reach
        )
        yield f"{units} since this {{it}}'s last known {{}}", waited[None] / unit
