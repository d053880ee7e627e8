"""What single cells mean as text."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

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
