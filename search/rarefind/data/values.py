"""What single cells mean: as text, as numbers or as dates."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarefind.arrays import Array

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"}
)
_BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def as_text(value: Any) -> str:
    """One spelling for a cell, whichever type a reader gave it."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return str(value).strip()


def loosely(value: Any) -> str:
    """A key under which `Yes` equals `yes`, and `1` equals `1.0`."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", as_text(value)).casefold()


def as_number_text(word: str) -> str:
    """`true` as 1, `007` as 7: what is left of a code once a reader has taken it for a number."""
    word = _BOOLEANS.get(word.casefold(), word)
    try:
        return as_text(float(word))
    except ValueError:
        return word.casefold()


def distinct(cells: pd.Series) -> tuple[Array, list[Any]]:
    """Each row's position among the distinct values, with -1 for a null."""
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # Lists and mappings are not hashable.
        codes, values = pd.factorize(cells.map(str, na_action="ignore"))
    return codes, values.tolist()


def parse_numbers(cells: pd.Series) -> tuple[Array, list[str]]:
    """The cells as floats, and the words among them that are neither numbers nor missing."""
    if pd.api.types.is_numeric_dtype(cells.dtype):
        return cells.to_numpy(dtype=float, na_value=np.nan), []
    if pd.api.types.is_timedelta64_dtype(cells.dtype):
        return cells.dt.total_seconds().to_numpy(), []
    try:
        return pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False), []
    except (pa.ArrowException, OverflowError):
        codes, values = distinct(cells)
    numbers, words = np.full(len(values) + 1, np.nan), []
    for index, value in enumerate(values):
        word = as_text(value)
        try:
            numbers[index] = float(word.replace("\u2212", "-").replace("_", "x"))
        except ValueError:
            if word.lower() not in MISSING_WORDS:
                words.append(word)
    return numbers[codes], words


def parse_dates(cells: pd.Series) -> tuple[Array, list[str]]:
    """The cells as days since 1970, and the words among them that are not ISO dates."""
    words = []
    if not pd.api.types.is_datetime64_any_dtype(cells.dtype):
        text = cells.astype("str").str.strip()
        text = text.mask(text.str.lower().isin(MISSING_WORDS))
        dated = text.where(text.str.match(r"\d{4}[-/]\d\d?[-/]\d").fillna(False))
        cells = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
        words = list(text[cells.isna() & text.notna()].unique())
    days = (
        pd.to_datetime(cells, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    ).dt.total_seconds()
    return days.to_numpy(dtype=float, na_value=np.nan) / 86400, words
