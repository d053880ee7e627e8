"""Dates as people write them, as days since 1970."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.readers.cells import MISSING_WORDS

_MOST_FORMATS = 6
_SHORT_YEAR = re.compile(r"^(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?[- ][A-Za-z]{3}[- ])(\d\d)(?= |$)")
_CLOCK = re.compile(r"(?i)\b\d\d?(:[\d:]+ ?)[ap]m\b")
_LONG_YEAR = re.compile(r"(?!0000)\d{4}[-/]|.{0,30}\b(19|20)\d\d\b")


def could_be_date(word: str) -> bool:
    return bool(_LONG_YEAR.match(word) or _SHORT_YEAR.match(word))


def parse_dates(cells: pd.Series, formats: Sequence[str] = ()) -> tuple[Array, list[str]]:
    """The days, and the words that are dates neither in ISO form nor in one of `formats`."""
    if pd.api.types.is_datetime64_any_dtype(cells.dtype):
        return _days(cells, None), []
    codes, text = pd.factorize(cells.astype("str").str.strip())
    text = pd.Series(text.where(~text.str.lower().isin([*MISSING_WORDS, "nat"])))
    days = _days(text.where(text.str.match(r"\d{4}[-/]\d\d?[-/]\d")), "ISO8601")
    for form in formats:
        days = np.where(np.isnan(days), _days(text, form), days)
    return np.append(days, np.nan)[codes], list(text[np.isnan(days) & text.notna()])


def date_formats(cells: pd.Series, order: str | None) -> list[str] | None:
    """What `parse_dates` needs to read a column, or None if it is not one of dates.

    `order` decides where the day and the month could each come first.
    """
    words = pd.Series([word for word in parse_dates(cells)[1] if could_be_date(word)], dtype="str")
    fitting = {}
    for first in sorted(("dmy", "mdy"), key=lambda first: first != order):
        formats, rest = _formats(words, first)
        if not rest and (first == order or not any(map(order_of, formats))):
            return formats
        if not rest:
            fitting[first] = formats
    if len(fitting) > 1 and len({parse_dates(words, f)[0].tobytes() for f in fitting.values()}) > 1:
        raise InputError(
            f"In column {cells.name!r}, {words.iloc[0]!r} could have the day or the month first. "
            "Give --date-order dmy or --date-order mdy, or --categorical if it is no date."
        )
    return next(iter(fitting.values()), None)


def formats_in_order(words: Sequence[str], order: str) -> list[str]:
    """Formats for as many of the words as are dates in this order."""
    return _formats(pd.Series(list(filter(could_be_date, words)), dtype="str"), order)[0]


def order_of(form: str) -> str | None:
    if form.startswith("%Y") or "%d" not in form or "%m" not in form:
        return None
    return "dmy" if form.index("%d") < form.index("%m") else "mdy"


def _formats(words: pd.Series, order: str) -> tuple[list[str], list[str]]:
    """Formats that are not in the other order, and the words that they leave unread."""
    formats: list[str] = []
    rest = list(words)
    while rest and len(formats) < _MOST_FORMATS:
        guesses = (_guess(word, order) for word in rest[:20])
        fresh = (f for f in guesses if f and f not in formats and order_of(f) in (order, None))
        if not (form := next(fresh, None)):
            break
        formats.append(form)
        rest = parse_dates(pd.Series(rest), [form])[1]
    return formats, rest


def _guess(word: str, order: str) -> str | None:
    in_full = _SHORT_YEAR.sub(r"\g<1>20\2", word)  # pandas knows years by their four digits.
    in_the_morning = _CLOCK.sub(r"10\1AM", in_full)  # And a 12-hour clock only before noon.
    with warnings.catch_warnings(action="ignore"):
        form = guess_datetime_format(in_the_morning, order == "dmy" and not word[:4].isdigit())
    return form.replace("%Y", "%y") if form and in_full != word else form


def _days(cells: pd.Series, form: str | None) -> Array:
    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    seconds = (moments - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
    return seconds.to_numpy(dtype=float, na_value=np.nan) / 86400
