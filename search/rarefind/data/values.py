"""What single cells mean, as text or as numbers."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarefind.arrays import Array

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"}
)
CURRENCIES = "$€£¥₹"
UNIT = rf" ?[%{CURRENCIES}]| [a-zA-Z°µμ/]{{1,8}}"
# A number as accounts and spreadsheets show it: `(1.5)`, `1.5-`, `$1.50`, `12%`, `5 kg`.
_AMOUNT = re.compile(
    rf"\(?[-+]?(?P<sign>[{CURRENCIES}])? ?-?(?P<digits>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)"
    rf"(?P<unit>{UNIT})?[-)]?"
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
    return re.sub(r"^(-?\d+)\.0*$", r"\1", unicodedata.normalize("NFKC", as_text(value))).casefold()


def as_number_text(word: str) -> str:
    """`true` as 1, `007` as 7: what is left of a code once a reader has taken it for a number."""
    word = _BOOLEANS.get(word.casefold(), word)
    try:
        return as_text(float(word))
    except ValueError:
        return loosely(word)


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
    with suppress(pa.ArrowException, OverflowError):
        given = cells
        if isinstance(cells.dtype, pd.StringDtype):
            given = cells.str.strip()
            given = given.mask(given.str.lower().isin(MISSING_WORDS))
        return pa.array(given).cast(pa.float64()).to_numpy(zero_copy_only=False), []
    codes, values = distinct(cells)
    numbers, words = np.full(len(values) + 1, np.nan), []
    spelt = [
        unicodedata.normalize("NFKC", as_text(value)).replace("\u2212", "-") for value in values
    ]
    parts = [_AMOUNT.fullmatch(word) for word in spelt]
    # `5 kg` is a number only if no other row is in another unit.
    one_unit = len({found["unit"] or found["sign"] for found in parts if found} - {None}) <= 1
    for index, (word, found) in enumerate(zip(spelt, parts, strict=True)):
        if found and (one_unit or not (found["unit"] or found["sign"])):
            negative = bool(re.search(r"[-(]", word.replace(found["digits"], "", 1)))
            numbers[index] = float(found["digits"]) * (-1 if negative else 1)
        elif word.lower() not in MISSING_WORDS and word.lower().lstrip("+-") not in (
            "inf",
            "infinity",
        ):
            words.append(as_text(values[index]))
    return numbers[codes], words
