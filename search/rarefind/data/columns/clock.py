"""Times of day, stored as a fraction of the day, and durations, stored as seconds."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns.base import Column, Sample
from rarefind.data.dates import DAY, clock_seconds, span_seconds, written_date
from rarefind.data.numbers import bare_number
from rarefind.readers.cells import as_text
from rarefind.readers.conventions import Conventions

# The seconds that a bare number stands for. pandas writes days to Excel, milliseconds to JSON.
BARE_SECONDS = {"workbook": DAY, "json": 0.001}
# What Excel, Access, pandas and Java put before a time that has no date.
NO_DATES = (date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1), date(1970, 1, 1))

_OTHER_MEANING = re.compile(r"[\d. ]+[mdwA-Z]")  # `5m` and `2D` could be lengths or seats.
_TWO_PARTS = re.compile(r"(\d\d?):\d\d")


@dataclass(frozen=True)
class TimeColumn(Column):
    kind = "time"

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        if not sample.mostly(lambda value: _time_of_day(value) is not None):
            return None
        others = [value for value in sample.values if _time_of_day(value) is None]
        return None if any(map(span_seconds, others)) else cls(sample.name)

    def parse(self, value: object, written: Conventions) -> float | None:
        """What looked like times in training may have been durations, all under a day."""
        if isinstance(value, datetime):
            value = value.time()
        for seconds in (_time_of_day, span_seconds):
            if (found := seconds(value)) is not None:
                return found / DAY
        fraction = bare_number(value)  # A spreadsheet's cell that has lost its format.
        return fraction if fraction is not None and 0 <= fraction < 1 else None


def _time_of_day(value: object) -> float | None:
    if isinstance(value, datetime):
        return clock_seconds(value.time()) if value.date() in NO_DATES else None
    if (seconds := clock_seconds(value)) is not None or ":" not in (word := as_text(value)):
        return seconds
    moment = written_date(word)
    is_undated = moment and moment[:3] in [day.timetuple()[:3] for day in NO_DATES]
    return moment.seconds if moment and is_undated else None


@dataclass(frozen=True)
class DurationColumn(Column):
    kind = "duration"

    is_in_days: bool = False  # It was written as `3 days`, so a bare 3 is that too.
    has_minutes_first: bool = False  # `59:30` stood beside `1:02:10`.

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        if sample.cells.dtype.kind == "m":
            return cls(sample.name)
        if not sample.mostly(lambda value: span_seconds(value) is not None):
            return None
        words = [as_text(value) for value in sample.values if span_seconds(value) is not None]
        if all(map(_OTHER_MEANING.fullmatch, words)):
            return None
        firsts = [int(parts[1]) for parts in map(_TWO_PARTS.fullmatch, words) if parts]
        return cls(
            sample.name,
            is_in_days=all(word.endswith(("day", "days")) for word in words),
            has_minutes_first=len(firsts) < len(words) and 24 < max(firsts, default=0) < 60,
        )

    def parse(self, value: object, written: Conventions) -> float | None:
        if self.has_minutes_first and _TWO_PARTS.fullmatch(as_text(value)):
            value = f"0:{as_text(value):0>5}"
        if (seconds := span_seconds(value)) is not None:
            return seconds
        if (number := bare_number(value)) is None:
            return None
        are_days = self.is_in_days and abs(number) < 1e5
        return round(number * (DAY if are_days else BARE_SECONDS.get(written.form, 1)), 6)

    def at_once(self, cells: pd.Series, written: Conventions) -> Array | None:
        if cells.dtype.kind != "m":
            return None
        return cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
