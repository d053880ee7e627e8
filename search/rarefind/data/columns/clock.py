"""Times of day, stored as a fraction of the day, and durations, stored as seconds."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns.base import Column, Sample
from rarefind.data.dates import DAY, clock_seconds, span_seconds
from rarefind.data.numbers import bare_number
from rarefind.readers.conventions import Conventions

# The seconds that a bare number stands for. pandas writes days to Excel, milliseconds to JSON.
_BARE_SECONDS = {"workbook": DAY, "json": 0.001}


@dataclass(frozen=True)
class TimeColumn(Column):
    kind = "time"

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        if not sample.mostly(lambda value: clock_seconds(value) is not None):
            return None
        others = [value for value in sample.values if clock_seconds(value) is None]
        return None if any(map(span_seconds, others)) else cls(sample.name)

    def parse(self, value: object, written: Conventions) -> float | None:
        if isinstance(value, datetime):
            value = value.time()
        seconds = span_seconds(value) if isinstance(value, timedelta) else clock_seconds(value)
        if seconds is not None:
            return seconds / DAY
        fraction = bare_number(value)  # A spreadsheet's cell that has lost its format.
        return fraction if fraction is not None and 0 <= fraction < 1 else None


@dataclass(frozen=True)
class DurationColumn(Column):
    kind = "duration"

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        if sample.cells.dtype.kind == "m":
            return cls(sample.name)
        if not sample.mostly(lambda value: span_seconds(value) is not None):
            return None
        # `5m` and `2D` alone could be lengths or seats.
        is_plain = any(
            not isinstance(value, str) or ":" in value or sum(map(str.isalpha, value)) in (2, 3, 5)
            for value in sample.values
            if span_seconds(value)
        )
        return cls(sample.name) if is_plain else None

    def parse(self, value: object, written: Conventions) -> float | None:
        if (seconds := span_seconds(value)) is not None:
            return seconds
        if (number := bare_number(value)) is None:
            return None
        return round(number * _BARE_SECONDS.get(written.form, 1), 6)

    def at_once(self, cells: pd.Series, written: Conventions) -> Array | None:
        if cells.dtype.kind != "m":
            return None
        return cells.dt.total_seconds().to_numpy(float, na_value=np.nan)
