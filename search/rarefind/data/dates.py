"""Dates as people write them, as days since 1970."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from rarefind.arrays import Array
from rarefind.data.values import MISSING_WORDS
from rarefind.errors import InputError

_HAS_A_YEAR = r".*\b(19|20)\d\d\b"


def parse_dates(cells: pd.Series, formats: Sequence[str] = ()) -> tuple[Array, list[str]]:
    """The days, and the words that are dates neither in ISO form nor in one of `formats`."""
    words = []
    if not pd.api.types.is_datetime64_any_dtype(cells.dtype):
        text = _text(cells)
        iso = text.where(text.str.match(r"\d{4}[-/]\d\d?[-/]\d"))
        cells = pd.to_datetime(iso, format="ISO8601", errors="coerce", utc=True)
        for form in formats:
            cells = cells.combine_first(
                pd.to_datetime(text, format=form, errors="coerce", utc=True)
            )
        words = list(text[cells.isna() & text.notna()].unique())
    seconds = (
        pd.to_datetime(cells, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    ).dt.total_seconds()
    return seconds.to_numpy(dtype=float, na_value=np.nan) / 86400, words


def date_formats(cells: pd.Series) -> list[str] | None:
    """What `parse_dates` needs to read the whole column, or None if it is not one of dates."""
    if pd.api.types.is_datetime64_any_dtype(cells.dtype):
        return []
    sample = _text(cells.head(1000)).dropna().head(20)
    if not sample.str.match(rf"\d{{4}}[-/]|{_HAS_A_YEAR}").all():
        return None
    if not parse_dates(cells)[1]:
        return []
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(word, first) for word in sample for first in (False, True)}
    fitting = {
        form: read[0]
        for form in sorted(filter(None, guesses))
        if not (read := parse_dates(cells, [form]))[1]
    }
    readings = {days.tobytes() for days in fitting.values()}
    if len(readings) > 1:
        raise InputError(
            f"In column {cells.name!r}, {sample.iloc[0]!r} could have the day or the month first. "
            "Write the dates as 2024-01-31, or use --drop or --categorical."
        )
    return list(fitting)[:1] or None


def _text(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").str.strip()
    return text.mask(text.str.lower().isin(MISSING_WORDS))
