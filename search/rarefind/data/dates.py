"""Dates, times of day and durations, as spreadsheets, databases and people write them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np

DAY = 86400  # Seconds.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES, 1) for size in (3, 4, 9)}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "bst": 1, "jst": 9}
_ZONE_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7}
_ZONE_HOURS |= {"pdt": -7, "pst": -8}
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?))?|(?= ?[ap]\.?m))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)})?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)
_TIME = re.compile(_CLOCK)
# Unix's `date` puts the year after the time, and SAS a colon before it.
_DATE_AND_TIME = re.compile(
    rf"(?P<date>[^:]{{5,40}}?)(?:,? (?:at )?|(?<=\d)[t:_]|-(?=\d\d:\d\d:))"
    rf"{_CLOCK}(?P<year> \d{{4}})?"
)
_DOTTED_CLOCK = re.compile(r"(?<=\d[ -])(\d\d)\.(\d\d)\.(\d\d)(?=[. ]|$)")  # Oracle and Db2.
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_QUARTER = re.compile(r"((?:19|20)\d\d)[- ]?q([1-4])")
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_DATES = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}[-/ ]?{_MONTH}(?:[-/ ]|, )?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]?{_MONTH}(?:[-/ ]?{_DAY})?",
        rf"{_MONTH}(?:[-/ ]|, )?(?P<year>\d{{4}})",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?:[-/](?=\d\d)|m)(?P<month>\d\d?)",
        r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)",
    )
]
# With a short year, points and dashes need two digits each: `1.2.10` is a version.
_OPEN_ORDER = re.compile(
    r"(?:(?=\d\d?/)|(?=\d\d[-.]\d\d[-.])|(?=.*\d{4}$))(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)"
)
_SPAN_OF_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?)?(?:(?P<sign>[-+])?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?"
)
_AMOUNT = r"(\d+(?:\.\d+)?)"
_SPAN_OF_UNITS = re.compile(
    rf"(-)?p?(?:{_AMOUNT}d ?)?t?(?:{_AMOUNT}h ?)?(?:{_AMOUNT}m(?:in)? ?)?(?:{_AMOUNT}s)?"
)


class Written(NamedTuple):
    """A date as its text has it. `first` and `second` are the month and day, if not `is_open`."""

    year: int
    first: int
    second: int
    is_open: bool  # The day or the month could come first.
    is_short: bool  # The year has two digits.
    seconds: float = 0.0  # Since midnight in UTC.

    def days(self, order: str | None, last_year: int) -> float | None:
        """Since 1970. A year of two digits is the latest such year up to `last_year`."""
        year, month, day = self.year, self.first, self.second
        if self.is_open and order == "ymd" and self.is_short:
            year, month, day = self.first, self.second, self.year
        elif self.is_open and (order == "dmy" or (order != "mdy" and month > 12)):
            month, day = day, month
        elif self.is_open and order != "mdy" and day <= 12 and day != month:
            return None
        if self.is_short:
            year = last_year - (last_year - year) % 100
        try:
            return ((date(year, month, day) - _EPOCH.date()).days * DAY + self.seconds) / DAY
        except ValueError:
            return None


def written_date(word: str) -> Written | None:
    if len(word) > 60:
        return None
    text = _DOTTED_CLOCK.sub(r"\1:\2:\3", " ".join(word.lower().split()))
    if not (parts := _DATE_AND_TIME.fullmatch(text)):
        return _calendar_date(text)
    day, seconds = _calendar_date(parts["date"] + (parts["year"] or "")), _seconds(parts)
    if day is None or seconds is None:
        return None
    return day._replace(seconds=seconds - _zone_seconds(parts))


@lru_cache(maxsize=1 << 15)
def _calendar_date(text: str) -> Written | None:
    text = _WEEKDAY.sub("", text)
    if quarter := _QUARTER.fullmatch(text):
        return Written(int(quarter[1]), 3 * int(quarter[2]) - 2, 1, False, False)
    if parts := _OPEN_ORDER.fullmatch(text):
        first, _, second, year = parts.groups()
        return Written(int(year), int(first), int(second), True, len(year) == 2)
    for parts in filter(None, (form.fullmatch(text) for form in _DATES)):
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.get(parts["month"])
        if month and month <= 12:
            day = int(parts.groupdict().get("day") or 1)
            return Written(int(parts["year"]), month, day, False, len(parts["year"]) == 2)
    return None


def typed_days(value: date | np.datetime64) -> float:
    """Since 1970. A moment with no time zone is taken as it stands."""
    if isinstance(value, np.datetime64):
        return float(value.astype("datetime64[us]").astype(float)) / 1e6 / DAY
    if not isinstance(value, datetime):
        return float((value - _EPOCH.date()).days)
    return ((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH).total_seconds() / DAY


def year_of(days: float) -> int:
    return 1970 + int(days // 365.2425)


def clock_seconds(value: object) -> float | None:
    """A time of day, as seconds since midnight."""
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if isinstance(value, str) and (parts := _TIME.fullmatch(" ".join(value.lower().split()))):
        return _seconds(parts)
    return None


def span_seconds(value: object) -> float | None:
    """A duration: `1 days 04:30:02`, `28:30:02`, `P1DT4H30M2S` or `4h 30m`."""
    if isinstance(value, timedelta | np.timedelta64):
        one = timedelta(seconds=1) if isinstance(value, timedelta) else np.timedelta64(1, "s")
        return float(value / one)  # type: ignore[operator]
    if not isinstance(value, str) or not (text := value.strip().lower()):
        return clock_seconds(value)
    if parts := _SPAN_OF_CLOCK.fullmatch(text):
        days, sign, *clock = parts.groups("0")
        seconds = _total(clock, (3600, 60, 1))
        return int(days) * DAY + (-seconds if sign == "-" else seconds)
    if (parts := _SPAN_OF_UNITS.fullmatch(text)) and any(parts.groups()[1:]):
        sign, *amounts = parts.groups("0")
        return _total(amounts, (DAY, 3600, 60, 1)) * (-1 if sign == "-" else 1)
    return None


def _total(amounts: list[str], sizes: tuple[int, ...]) -> float:
    return sum(float(amount) * size for amount, size in zip(amounts, sizes, strict=True))


def _seconds(clock: re.Match[str]) -> float | None:
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    second = float(re.sub("[,:]", ".", clock["second"])) if clock["second"] else 0.0
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    seconds = hour * 3600 + minute * 60 + second
    return seconds if minute < 60 and second < 61 and seconds <= DAY else None


def _zone_seconds(clock: re.Match[str]) -> int:
    if not (offset := clock["offset"]):
        return 3600 * _ZONE_HOURS.get(clock["zone"], 0)
    minutes = int(offset[1:3]) * 60 + int(offset[3:].lstrip(":") or 0)
    return 60 * (-minutes if offset[0] == "-" else minutes)
