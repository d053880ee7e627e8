"""A time column as whole ticks, so that "at least seven days earlier" has one exact answer."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import SECONDS, seconds_in
from rarefind.data.columns import Column
from rarefind.errors import InputError

_SECONDS_PER_UNIT = {"date": SECONDS["day"], "time": SECONDS["day"], "duration": 1}
_TICKS_PER_SECOND = 1000
_LAST_TICK = 2**60


@dataclass(frozen=True)
class Clock:
    column: Column
    tick: float  # In the unit that the column is encoded in.

    @classmethod
    def fit(cls, column: Column, times: Array) -> Self:
        """A millisecond or, for plain numbers, the finest decimal that is safe from rounding."""
        if column.kind in _SECONDS_PER_UNIT:
            return cls(column, 1 / (_SECONDS_PER_UNIT[column.kind] * _TICKS_PER_SECOND))
        finest = max(np.ptp(times) * 1e-10, np.abs(times).max() * 1e-14) or 1.0
        return cls(column, 10.0 ** math.ceil(math.log10(finest)))

    @property
    def second(self) -> int | None:
        """Its ticks. None for plain numbers, which may be cycles, steps or anything else."""
        return _TICKS_PER_SECOND if self.column.kind in _SECONDS_PER_UNIT else None

    def ticks(self, times: Array) -> Array:
        return np.rint(times / self.tick).clip(-_LAST_TICK, _LAST_TICK).astype(np.int64)

    def length(self, text: str, setting: str) -> int:
        """The ticks in `7d`, or for a column of plain numbers in `7`."""
        name, seconds = self.column.name, seconds_in(text)
        if seconds is not None and (self.second or not seconds):
            return round(seconds * _TICKS_PER_SECOND)
        if seconds is not None:
            raise InputError(
                f"{setting} is {text}, but the time column {name!r} holds plain numbers. Give a "
                f"number in that column's own unit, such as {seconds:.0f} if it counts seconds."
            )
        if self.second and float(text):
            raise InputError(f"{setting} needs a unit, such as {text}d or {text}h.")
        return round(float(text) / self.tick)

    def unit(self, ticks: int) -> tuple[str, float]:
        """The name and the ticks of the unit that suits a length."""
        if not self.second:
            return f"{self.column.name} unit", 1 / self.tick
        fitting = (n for n in ("day", "hour", "minute") if SECONDS[n] * self.second <= ticks)
        name = next(fitting, "second")
        return name, SECONDS[name] * self.second

    def words(self, ticks: int) -> str:
        """Such as `7 days`."""
        name, size = self.unit(ticks)
        count = f"{round(ticks / size, 1):,.12g}" if ticks >= size else f"{ticks / size:.2g}"
        return f"{count} {name}{'' if count == '1' else 's'}"

    def moment(self, ticks: int) -> str:
        if self.column.kind != "date":
            return f"{self.column.name} {ticks * self.tick:.12g}"
        moment = np.datetime64(int(ticks) // _TICKS_PER_SECOND, "s")
        return str(moment).replace("T", " ").removesuffix(" 00:00:00")
