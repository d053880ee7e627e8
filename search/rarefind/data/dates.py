"""Dates, times of day and durations, as spreadsheets, databases and people write them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np

DAY = 86400  # Seconds.
SPREADSHEET_EPOCH = -25569  # 30 December 1899.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:size]: at
    for at, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for size in (3, 4, 5, 10)
    if name[:size] != "jui"
}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "bst": 1, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7}
_ZONE_HOURS |= {"pst": -8, "msk": 3, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?))?|(?= ?[ap]\.?m))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)})?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
    r"(?(offset)(?: [a-z]{3,5}| \(.*\)|\[.*\])?)"
)
_TIME = re.compile(_CLOCK)
# Unix's `date` puts the year after the time, and SAS a colon before it.
_DATE_AND_TIME = re.compile(
    rf"(?P<date>[^:]{{5,40}}?)(?:,? (?:at )?|(?<=\d)[t:_]|-(?=\d\d:\d\d:))"
    rf"{_CLOCK}(?P<year> \d{{4}})?"
)
_RESPELLINGS = [
    (re.compile(pattern), usual)
    for pattern, usual in (
        (r"(?<=\d[ -])(\d\d)\.(\d\d)\.(\d\d)(?=[. ]|$)", r"\1:\2:\3"),  # Oracle and Db2.
        (r"^((?:19|20)\d{6})[t_ ]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
        (r"^(\d{4})[年년.] ?(\d\d?)[月월.] ?(\d\d?)[日일.]", r"\1-\2-\3"),
        (r"^#(.*)#$", r"\1"),  # Access.
    )
]
_MILLISECONDS = re.compile(r"/date\((-?\d{1,14})(?:[-+]\d{4})?\)/")  # .NET's JSON.
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_QUARTER = re.compile(r"((?:19|20)\d\d)[- ]?q([1-4])|(?:q([1-4])|([1-4]) ?q)[-/ ]?((?:19|20)\d\d)")
_WEEK = re.compile(r"((?:19|20)\d\d)-?w(\d\d?)(?:-([1-7]))?")
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>[a-zäçéû]{3,10})\.?"
_DATES = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}(?:[-/ ]| de )?{_MONTH}(?:[-/ ]|, | de )?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]?{_MONTH}(?:[-/ ]?{_DAY})?",
        rf"{_MONTH}(?:[-/ ]|, )?(?P<year>\d{{4}})",
        r"(?P<month>[a-z]{3})-(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?:[-/](?=\d\d)|m)(?P<month>\d\d?)",
        r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)",
    )
]
_OPEN_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
# As pandas and Postgres write it, or with the days as in .NET and Oracle.
_SPAN_OF_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?|\+?(?P<bare_days>\d+)[. ](?=\d\d:\d\d:))?"
    r"(?P<sign>[-+])?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
)
SECONDS_IN = {
    name: seconds
    for names, seconds in {
        "w wk wks week weeks": 7 * DAY,
        "d day days": DAY,
        "h hr hrs hour hours": 3600,
        "m min mins minute minutes": 60,
        "s sec secs second seconds": 1,
        "ms": 1e-3,
        "us µs": 1e-6,
    }.items()
    for name in names.split()
}
_AMOUNT_OF_TIME = re.compile(
    rf"(\d+(?:\.\d+)?) ?({'|'.join(sorted(SECONDS_IN, key=len, reverse=True))})"
)
# In ISO's form, `P1M` is a month and `PT1M` a minute.
_SPAN_OF_UNITS = re.compile(rf"-?(?:p(?!\d+m))?(?:t?{_AMOUNT_OF_TIME.pattern},? ?)+")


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
    if len(word) > 80:
        return None
    text = " ".join(word.lower().split())
    if counted := _MILLISECONDS.fullmatch(text):
        return Written(1970, 1, 1, False, False, int(counted[1]) / 1000)
    for pattern, usual in _RESPELLINGS:
        text = pattern.sub(usual, text)
    if not (parts := _DATE_AND_TIME.fullmatch(text)):
        return _calendar_date(text)
    day, seconds = _calendar_date(parts["date"] + (parts["year"] or "")), _seconds(parts)
    if day is None or seconds is None:
        return None
    return day._replace(seconds=day.seconds + seconds - _zone_seconds(parts))


@lru_cache(maxsize=1 << 15)
def _calendar_date(text: str) -> Written | None:
    text = _WEEKDAY.sub("", text)
    if quarter := _QUARTER.fullmatch(text):
        number, year = sorted(map(int, filter(None, quarter.groups())))
        return Written(year, 3 * number - 2, 1, False, False)
    if week := _WEEK.fullmatch(text):
        first_monday = date.fromisocalendar(int(week[1]), 1, 1)
        days = 7 * (int(week[2]) - 1) + int(week[3] or 1) - 1
        return Written(*first_monday.timetuple()[:3], False, False, days * DAY)
    if parts := _OPEN_ORDER.fullmatch(text):
        first, _, second, digits = parts.groups()
        return Written(int(digits), int(first), int(second), True, len(digits) == 2)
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


def moment_days(value: object) -> float | None:
    """Since 1970, of a date that can be read in only one way."""
    if isinstance(value, date | np.datetime64):
        return typed_days(value)
    found = written_date(value) if isinstance(value, str) else None
    return found.days(None, 0) if found and not found.is_short else None


def month_of(word: str) -> int | None:
    return _MONTHS.get(word.lower())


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
    """A duration: `1 days 04:30:02`, `28:30:02`, `P1DT4H30M2S` or `4 hours 30 min`."""
    if isinstance(value, timedelta | np.timedelta64):
        one = timedelta(seconds=1) if isinstance(value, timedelta) else np.timedelta64(1, "s")
        return float(value / one)
    if not isinstance(value, str) or not (text := value.strip().lower()):
        return clock_seconds(value)
    if parts := _SPAN_OF_CLOCK.fullmatch(text):
        days, bare_days, sign, hours, minutes, seconds = parts.groups("0")
        clock = int(hours) * 3600 + int(minutes) * 60 + float(seconds)
        return (int(days) + int(bare_days)) * DAY + (-clock if sign == "-" else clock)
    if len(text) > 80 or not _SPAN_OF_UNITS.fullmatch(text):
        return None
    total = sum(float(amount) * SECONDS_IN[unit] for amount, unit in _AMOUNT_OF_TIME.findall(text))
    return -total if text.startswith("-") else total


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
