"""Lengths of time as users write them, and counts per length of time."""

import re
from dataclasses import dataclass
from typing import Self

SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}

_BY_INITIAL = {name[0]: seconds for name, seconds in SECONDS.items()}
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:r|our)?s?|d(?:ays?)?|w(?:eeks?)?"
_SPAN = rf"(\d+(?:\.\d*)?|\.\d+)\s*({_UNIT})"
_PERIOD = r"\s*(?:/|[ _]per[ _])\s*(hour|day|week|h|d|w)"
_METRIC = "precision_at_"


def seconds_in(text: str) -> float | None:
    """Those of `90s` or `1h30m`. None for any other text, a bare number included."""
    if not re.fullmatch(rf"(\s*{_SPAN})+\s*", text.lower()):
        return None
    return sum(float(n) * _BY_INITIAL[unit[0]] for n, unit in re.findall(_SPAN, text.lower()))


def latency_seconds(text: str) -> float:
    """Those of `0.5ms`, `200us` or `1s`."""
    found = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+) ?([muµμ]?)s", text)
    if not found or not float(found[1]):
        raise ValueError("write a time with its unit, such as 0.5ms or 200us, or `none`")
    return float(found[1]) / {"": 1, "m": 1e3}.get(found[2], 1e6)


def in_milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:f}".rstrip("0").rstrip(".") + "ms"


def written(seconds: float) -> str:
    """One spelling for each length: `7d` for a week, `90m` for an hour and a half."""
    units = (unit for unit in "dhm" if seconds and seconds % _BY_INITIAL[unit] == 0)
    unit = next(units, "s")
    return f"{seconds / _BY_INITIAL[unit]:f}".rstrip("0").rstrip(".") + unit


@dataclass(frozen=True)
class Quota:
    """So many rows in each hour, day or week."""

    rows: int
    period: str

    @classmethod
    def parse(cls, text: object) -> Self | None:
        found = re.fullmatch(rf"([1-9]\d*){_PERIOD}", str(text).strip().lower())
        if not found:
            return None
        return cls(int(found[1]), next(name for name in SECONDS if name[0] == found[2][0]))

    @classmethod
    def of_metric(cls, name: str) -> Self | None:
        """Of `precision_at_100_per_day`, which may also be written `precision@100/day`."""
        found = re.fullmatch(rf"(?:{_METRIC}|precision@)(.+)", name)
        return cls.parse(found[1]) if found else None

    @property
    def metric(self) -> str:
        """The name of the precision among each period's top rows, in a form that MLflow takes."""
        return f"{_METRIC}{self.rows}_per_{self.period}"

    def __str__(self) -> str:
        return f"{self.rows}/{self.period}"
