"""Dates, with or without a time. The stored meaning of a cell is days since 1970, in UTC."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self, TypeGuard

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns.base import Column, Sample, are_strays
from rarefind.data.columns.clock import NO_DATES
from rarefind.data.dates import DAY, SPREADSHEET_EPOCH, Written, typed_days, written_date, year_of
from rarefind.data.numbers import bare_number
from rarefind.errors import InputError, plural
from rarefind.readers.cells import as_text
from rarefind.readers.conventions import Conventions

_YEARS_AROUND = 15  # How far from the years of training a bare number is still taken for a date.
_ISO = r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?|^$"
_DATE_NAME = re.compile(
    r"(?i:(?<!_to)(^|[\W_])(date|datetime|dob|timestamp|ts|opened|closed|created|updated)$"
    r"|^date_|^day$|_at$)|[a-z](Date|At|Timestamp)$"
)
_BIRTH_NAME = re.compile(r"(?i)birth|born|dob")
# From about 1950 to 2060 as a spreadsheet's days or as digits in a row, and from 2001 as Unix time.
_SERIALS = [(18_000, 60_000), (1.9e7, 2.1e7), (1.9e13, 2.1e13)]
_SERIALS += [(10.0**power, 3 * 10.0**power) for power in (9, 12, 15, 18)]
_VERSION = re.compile(r"\d[-.]\d\d?[-.]\d\d|\d\d[-.]\d[-.]\d\d")
_FEWEST_LOOSE = 30  # Distinct values, before the likes of `1.2.10` are dates and not versions.
_LAST_OF_OTHER_EPOCHS = 30_000  # R, SAS and Stata count days from 1970 or 1960.
_YEAR = 365.2425
_YEARS_APART = 40


@dataclass(frozen=True)
class DateColumn(Column):
    kind = "date"

    order: str | None = None  # Of `01/02/03`: "dmy", "mdy" or "ymd", if training showed it.
    first_year: int = 1970  # The years that training had.
    last_year: int = 2038
    has_placeholders: bool = False  # Whether the likes of 9999-12-31 are read as missing.

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        column = cls(sample.name)
        if (numbers := sample.numbers) is not None:
            return column._of_bare_numbers(sample, numbers[np.isfinite(numbers)])
        if (days := column.at_once(sample.cells, sample.conventions)) is None:
            if not (found := column._of_cells(sample)):
                return None
            column, days = found, found.encode(sample.cells)
        else:
            column = column._spanning(days)
        if _is_empty_text(sample, days) or _are_times_alone(days):
            return None
        column = replace(column, has_placeholders=not sample.is_kept)
        if len(far := days[column._is_placeholder(days)]):
            sample.notes.append(
                f"In the dates of {sample.name!r}, {np.datetime64(int(far[0] // 1), 'D')} lies far "
                f"from all others and is read as missing ({plural(len(far), 'cell')}). "
                "Use --keep if it is a real date."
            )
        return column

    def _of_cells(self, sample: Sample) -> Self | None:
        if not sample.mostly(_could_be_date):
            return None
        words = [word for word in sample.values if isinstance(word, str) and not word.isdigit()]
        if not any(map(written_date, words)) and not any(map(_is_typed, sample.values)):
            return None
        texts = {word: found for word in words if (found := written_date(word))}
        if len(sample.values) < _FEWEST_LOOSE and any(map(_VERSION.fullmatch, words)):
            return None
        column = replace(self, order=_order(sample, texts))
        whole: list[float | None] = [*map(typed_days, filter(_is_typed, sample.values))]
        whole += [each.days(column.order, 0) for each in texts.values() if not each.is_short]
        if short := [each for each in texts.values() if each.is_short]:
            column = column._with_century(sample, short, whole)
        else:
            column = column._spanning(np.array(whole, float))
        if serials := sample.count(lambda value: bare_number(value) and column.read_value(value)):
            sample.notes.append(
                f"{sample.name!r} is read as dates, with {plural(serials, 'bare number')} taken "
                "for dates that have lost their format. Use --categorical if they are codes."
            )
        return column

    def parse(self, value: object, written: Conventions) -> float | None:
        days = self._days(value, written)
        return (
            np.nan
            if days is not None and self.is_far(days) and self._is_placeholder(days)
            else days
        )

    def _days(self, value: object, written: Conventions) -> float | None:
        if isinstance(value, date | np.datetime64):
            return typed_days(value)
        if found := written_date(as_text(value)):
            order = self.order if self.order == "ymd" else written.date_order or self.order
            return found.days(order, self._last_short_year)
        number = bare_number(value)
        return None if number is None else self._serial(number, written)

    def at_once(self, cells: pd.Series, written: Conventions) -> Array | None:
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.to_timestamp()
        is_text = isinstance(cells.dtype, pd.StringDtype)
        is_iso = is_text and _are_iso(cells.head(20)) and _are_iso(cells)
        if not is_iso and cells.dtype.kind != "M":
            return None
        try:
            moments = pd.to_datetime(cells, format="ISO8601", utc=True)
        except ValueError:
            return None
        seconds = (moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
        days = seconds.to_numpy(float, na_value=np.nan) / DAY
        return np.where(self._is_placeholder(days), np.nan, days)

    def is_far(self, days: Any) -> Any:
        """For a number of days or an array of them."""
        years = 1970 + days / _YEAR
        return (years < self.first_year - _YEARS_APART) | (years > self.last_year + _YEARS_APART)

    def _is_placeholder(self, days: Any) -> Any:
        is_far = self.has_placeholders & self.is_far(days)
        return is_far & _is_turn_of_year(days) if np.any(is_far) else is_far

    @property
    def _last_short_year(self) -> int:
        """Two digits name one of 100 years: those of training, and some on either side."""
        spare = max(99 - (self.last_year - self.first_year), 0)
        return self.last_year + min(spare // 2, 30)

    def _serial(self, number: float, written: Conventions) -> float | None:
        """A spreadsheet's day number, or seconds to nanoseconds since 1970: whichever fits."""
        if written.form == "json" and number % (DAY * 1000) == 0:
            readings = [number / 1000 / DAY]
        elif abs(number) < 1e5:
            readings = [round((number + SPREADSHEET_EPOCH) * DAY, 3) / DAY] * (number > 366)
        else:
            readings = [number / per_second / DAY for per_second in (1, 1e3, 1e6, 1e9)]
        years = range(self.first_year - _YEARS_AROUND, self.last_year + _YEARS_AROUND + 1)
        return next((days for days in readings if year_of(days) in years), None)

    def _of_bare_numbers(self, sample: Sample, numbers: Array) -> Self | None:
        """Numbers are dates only under a name that says so, or as pandas writes them to JSON."""
        is_named, is_json = _DATE_NAME.search(sample.name), sample.conventions.form == "json"
        if not len(numbers) or not (is_named or is_json):
            return None
        low, high = numbers.min(), numbers.max()
        are_milliseconds = np.median(np.abs(numbers)) > 1e11 and max(-low, high) < 5e12
        if is_json and are_milliseconds and (is_named or not (numbers % 1000).any()):
            return self._spanning(numbers / 1000 / DAY)
        fit = any(least < low and high < most for least, most in _SERIALS)
        if not is_named or not fit or high < _LAST_OF_OTHER_EPOCHS:
            return None
        days = replace(self, first_year=1900, last_year=2100).encode(sample.cells)
        if np.isfinite(days).sum() < len(numbers):
            return None
        sample.notes.append(
            f"{sample.name!r} is read as dates, since its name says so and its "
            f"{plural(len(numbers), 'number')} fit. Use --numeric if they are quantities."
        )
        return self._spanning(days)

    def _spanning(self, days: Array) -> Self:
        if np.isnan(days).all():
            return self
        days = days[np.isfinite(days)]
        is_usual = ~_is_turn_of_year(days)
        usual = days[is_usual] if len(np.unique(days[~is_usual] // _YEAR)) < 6 else days
        usual = usual if len(usual) else days
        # A slip such as 2204 must not move the century of two-digit years.
        near = usual[np.abs(usual - np.quantile(usual, 0.5, method="lower")) < 100 * _YEAR]
        return replace(self, first_year=year_of(near.min()), last_year=year_of(near.max()))

    def _with_century(
        self, sample: Sample, short: list[Written], whole: list[float | None]
    ) -> Self:
        """The years are one run, which ends at the widest gap among their last two digits."""
        digits = [each.first if self.order == "ymd" else each.year for each in short]
        known = [year_of(days) for days in whole if days is not None]
        years = np.unique([*digits, *(year % 100 for year in known)])
        gaps = np.diff(years, append=years[0] + 100)
        today, length = date.today().year, 100 - int(gaps.max())
        end = int(years[gaps.argmax()]) if gaps.max() > 1 else today
        # The run holds any years that are written in full. Else it has begun, and is not far ahead.
        ahead = (
            0 if _BIRTH_NAME.search(sample.name) else min(length + 1, _YEARS_AROUND + length // 2)
        )
        latest = int(np.median(known)) + 99 if known else today + ahead
        last = latest - (latest - end) % 100
        column = replace(self, first_year=last - length, last_year=last)
        if 1969 <= column.first_year <= last <= today:  # As any program would read them.
            return column
        sample.notes.append(
            f"{sample.name!r} is read as dates from {last - length} to {last}, with two-digit "
            f"years in {plural(sample.count(_has_short_year), 'cell')}. Write the years in full "
            "if that is wrong, or use --categorical."
        )
        return column


def _is_turn_of_year(days: Any) -> Any:
    """As are 9999-12-31, 1900-01-01 and others that stand for "never" or "unknown"."""
    later = (np.nan_to_num(days, nan=100) // 1 + 2).astype("datetime64[D]")
    return (later - later.astype("datetime64[Y]")).astype(int) <= 2


def _are_times_alone(days: Array) -> bool:
    known = days[np.isfinite(days)]
    return bool(np.isin(known // 1, list(map(typed_days, NO_DATES))).all() and (known % 1).any())


def _are_iso(cells: pd.Series) -> bool:
    return bool(cells.str.fullmatch(_ISO, na=True).all())


def _is_typed(value: object) -> TypeGuard[date | np.datetime64]:
    return isinstance(value, date | np.datetime64)


def _has_short_year(value: object) -> bool:
    return isinstance(value, str) and (found := written_date(value)) is not None and found.is_short


def _could_be_date(value: object) -> bool:
    return _is_typed(value) or bool(written_date(as_text(value))) or bool(bare_number(value))


def _is_empty_text(sample: Sample, days: Array) -> bool:
    return sample.cells.dtype.kind != "M" and bool(np.isnan(days).all())


def _order(sample: Sample, texts: dict[str, Written]) -> str | None:
    """A column's own cells settle the order of day and month, or else the rest of its table."""
    either = {word: found for word, found in texts.items() if found.is_open}
    if not either:
        return None
    firsts, lasts = {w.first for w in either.values()}, {w.year for w in either.values()}
    if min(firsts) > 12 and lasts <= set(range(1, 32)) and len(lasts) > max(len(firsts), 20):
        return "ymd"
    misfits = {
        order: sum(found.days(order, 2068) is None for found in either.values())
        for order in ("dmy", "mdy")
    }
    fewest, most = sorted(misfits.values())
    if fewest < most and are_strays(fewest, len(either)):
        return min(misfits, key=misfits.__getitem__)
    unclear = [
        word
        for word, found in either.items()
        if found.first != found.second and max(found.first, found.second) <= 12
    ]
    are_dates = all(
        found.days("dmy", 2068) is not None or found.days("mdy", 2068) is not None
        for found in either.values()
    )
    if unclear and are_dates and not sample.conventions.date_order:
        raise InputError(
            f"In column {sample.name!r}, {unclear[0]!r} could have the day or the month first. "
            "Give --date-order dmy or --date-order mdy, or --categorical if it is no date."
        )
    return sample.conventions.date_order
