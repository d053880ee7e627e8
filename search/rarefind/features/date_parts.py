"""Dates and times as their parts: hour, weekday, day of the month, season, and gaps between them.

In a study split in time, nothing is given that cannot carry into the future: no date as it stands,
no cycle that the data has not been through twice, and no gap that just follows the clock.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.configuration import USE, Options
from rarefind.config.settings import Settings
from rarefind.config.space import Component
from rarefind.data.columns import DateColumn, TimeColumn, encode
from rarefind.data.table import Table
from rarefind.features.fitted import Encoder, Feature, Inputs, Piece, Request, figure
from rarefind.features.source import FeatureSource, FoldRows, optional
from rarefind.readers.conventions import Conventions

_TIME = "the time column"
_MOST_DATES_WITH_GAPS = 8
_FOLLOWS_THE_CLOCK = 0.9  # Rank correlation.
_YEAR = 365.2425


def _day_of_the_month(days: Array) -> Array:
    dates = np.nan_to_num(np.floor(days)).astype(int).astype("M8[D]")
    return (dates - dates.astype("M8[M]")).astype(float) + 1 + 0 * days


# Each part: what it is called, the days in its cycle, and its value. Day 0 was a Thursday.
_PARTS: dict[str, tuple[str, float, Callable[[Array], Array]]] = {
    "hour": ("the hour", 1, lambda days: np.round(days % 1 * 86400) / 3600),
    "hour sine": ("the hour", 1, lambda days: np.sin(2 * np.pi * (days % 1))),
    "hour cosine": ("the hour", 1, lambda days: np.cos(2 * np.pi * (days % 1))),
    "weekday": ("the weekday", 7, lambda days: (np.floor(days) + 3) % 7),
    "weekend": ("the weekday", 7, lambda days: (np.floor(days) + 3) % 7 // 5),
    "day": ("the day of the month", 30, _day_of_the_month),
    "season sine": ("the season", _YEAR, lambda days: np.sin(2 * np.pi * days / _YEAR)),
    "season cosine": ("the season", _YEAR, lambda days: np.cos(2 * np.pi * days / _YEAR)),
}
_SAYINGS = {
    "the hour": "at {0.hour:02}:{0.minute:02}",
    "the weekday": "on a {0:%A}",
    "the day of the month": "on day {0.day} of the month",
    "the season": "in {0:%B}",
}


@dataclass(frozen=True)
class DateParts:
    places: list[int]  # Of each date among the table's columns, or -1 for the time column.
    names: list[str]
    parts: list[list[str]]  # For each date, keys of `_PARTS`.
    gaps: list[list[int]]  # Pairs of dates: the one that is usually earlier, and the other.

    def apply(self, inputs: Inputs) -> Array:
        dates = [_days(inputs, place) for place in self.places]
        parts = zip(dates, self.parts, strict=True)
        found = [_PARTS[part][2](days) for days, own in parts for part in own]
        # In hours, on a scale that keeps a minute and a year both apart from zero.
        found += [np.arcsinh(24 * (dates[last] - dates[first])) for first, last in self.gaps]
        return np.column_stack(found) if found else np.empty((len(inputs), 0))

    def features(self) -> list[Feature]:
        features = [
            Feature(f"{_PARTS[part][0]} of {name}", (name,), is_category=part == "weekday")
            for name, own in zip(self.names, self.parts, strict=True)
            for part in own
        ]
        ends = [(self.names[first], self.names[last]) for first, last in self.gaps]
        return features + [Feature("the time from {} to {}".format(*two), two) for two in ends]

    def tell(self, place: int, inputs: Inputs) -> list[str]:
        dates = [_days(inputs, at) for at in self.places]
        parts = [(at, part) for at, own in enumerate(self.parts) for part in own]
        if place >= len(parts):
            (first, last), name = self.gaps[place - len(parts)], self.features()[place].name
            return [f"{name} is {_length(days)}" for days in (dates[last] - dates[first]).tolist()]
        at, part = parts[place]
        moments = np.round(dates[at] * 86400).astype("M8[s]").tolist()
        saying = _SAYINGS[_PARTS[part][0]]
        return [saying.format(each) if isinstance(each, datetime) else "" for each in moments]


@dataclass(frozen=True)
class TimeEncoder(Encoder):
    """The time column orders the splits, so it is not among the table's features."""

    column: DateColumn

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        for piece in pieces:
            blocks = {**piece.inputs.blocks, _TIME: encode(piece.raw, [self.column])}
            yield replace(piece, inputs=Inputs(piece.inputs.values, blocks))

    def encode_one(
        self, record: Mapping[str, object], values: Array, written: Conventions
    ) -> Mapping[str, Array]:
        days = self.column.read_one(record[self.column.name], written)
        return {_TIME: np.array([[days]], float)}

    def origins(self) -> dict[str, list[str]]:
        return {self.column.name: [_TIME]}


class DateSource(FeatureSource):
    name, title = "dates", "parts of dates"
    stored = (DateParts, TimeEncoder)

    @classmethod
    def check(cls, given: Component) -> None:
        given.require_names(cls.name, {USE}, {USE: (False, True)})

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        return optional(given, {USE: [True, False]}, is_grid=is_grid) if _dates(table) else None

    @classmethod
    def withheld(cls, table: Table) -> list[int]:
        dates = [at for at, column in enumerate(table.columns) if isinstance(column, DateColumn)]
        return [] if table.times is None else dates

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[DateParts, Array]:
        table, columns = fold.table, _dates(fold.table)
        dates = pd.DataFrame({at: _days(fold.inputs, place) for at, place in enumerate(columns)})
        times = None if table.times is None else pd.Series(table.times[fold.rows])
        parts = [
            _parts_of(column, dates[at], in_time=times is not None)
            for at, column in enumerate(columns.values())
        ]
        gaps = []
        for kind in (DateColumn, TimeColumn):
            alike = [at for at, column in enumerate(columns.values()) if isinstance(column, kind)]
            for first, last in itertools.combinations(alike[:_MOST_DATES_WITH_GAPS], 2):
                gap = dates[last] - dates[first]
                if gap.nunique() > 1 and not _follows(gap, times):
                    gaps.append([first, last] if gap.median() >= 0 else [last, first])
        names = [column.name for column in columns.values()]
        transform = DateParts(list(columns), names, parts, gaps)
        return transform, transform.apply(fold.inputs)

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        times = self.context.table.times
        if times is None or -1 not in _dates(self.context.table):
            return {}
        return {_TIME: lambda: times[:, None]}

    def width(self, options: Options) -> int:
        return 12 * len(_dates(self.context.table))

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> TimeEncoder | None:
        column = self.context.table.time_column
        return TimeEncoder(column) if isinstance(column, DateColumn) else None


def _dates(table: Table) -> dict[int, DateColumn | TimeColumn]:
    found: dict[int, DateColumn | TimeColumn] = {}
    if isinstance(table.time_column, DateColumn):
        found[-1] = table.time_column
    for at, column in enumerate(table.columns):
        if isinstance(column, DateColumn | TimeColumn):
            found[at] = column
    return found


def _days(inputs: Inputs, place: int) -> Array:
    return inputs.blocks[_TIME][:, 0] if place < 0 else inputs.values[:, place]


def _length(days: float) -> str:
    if np.isnan(days):
        return figure(days)
    units = ((days, "days"), (days * 24, "hours"))
    size, unit = next((u for u in units if abs(u[0]) >= 2), (days * 1440, "minutes"))
    return f"{figure(size)} {unit}"


def _parts_of(column: DateColumn | TimeColumn, days: pd.Series, *, in_time: bool) -> list[str]:
    if isinstance(column, TimeColumn):  # The column itself is the hour.
        return ["hour sine", "hour cosine"]
    span = days.quantile(0.99) - days.quantile(0.01)
    has_hours = (days % 1).nunique() > 1
    return [
        part
        for part, (_, cycle, _) in _PARTS.items()
        if (has_hours or cycle > 1) and span >= cycle * (2 if in_time else 0.5)
    ]


def _follows(gap: pd.Series, times: pd.Series | None) -> bool:
    return times is not None and abs(gap.corr(times, method="spearman")) > _FOLLOWS_THE_CLOCK
