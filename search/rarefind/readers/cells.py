"""What single cells mean as text."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.errors import unknown

MISSING_WORDS = frozenset(
    {"", "?", "-", "--", ".", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "null", "none"}
    | {"<na>", "<null>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
    | {"(null)", "[null]", "(blank)", "#missing", "n.a", "??", "???", "#nv", "#n/d", "#n/b"}
)
# Curly quotes and dashes as a keyboard has them, and invisible marks left out.
_AS_TYPED = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---", "\xad\u200b\u200e\u200f\u2060\ufeff"
)
_BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_INITIALS = {"t": "1", "y": "1", "f": "0", "n": "0"}


def as_text(value: Any) -> str:
    """One spelling for a cell, whichever type a reader gave it."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    elif not isinstance(value, str):
        value = as_plain(value)
    return str(value).strip().strip("\0")


def as_plain(value: Any) -> Any:
    """Parquet's lists come as arrays, and JSON's as lists."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return [as_plain(item) for item in value] if isinstance(value, list | tuple) else value


def is_missing(value: Any, *, marks: bool = True) -> bool:
    """Whether a cell is null or blank, or with `marks` the likes of `NA` and `?`."""
    if isinstance(value, str | bytes):
        word = as_text(value)
        return not word or (marks and (word.lower() in MISSING_WORDS or word == "NaT"))
    if isinstance(value, float | np.generic | Decimal):
        return bool(value != value)
    return value is None or value is pd.NA or value is pd.NaT


def has_lost_digits(value: object) -> bool:
    """Whether it is a float too large to hold every whole number."""
    return isinstance(value, float) and 2**53 <= abs(value) < float("inf")


def folded(name: str) -> str:
    """A key under which case, spacing and the way that an accent is stored do not matter."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).translate(_AS_TYPED)
    return " ".join(name.casefold().split())


def find_name(names: Collection[str], name: str, role: str) -> str:
    """The one that a typed name means. Case matters only where it tells two apart."""
    if name in names:
        return name
    matches = [known for known in names if folded(known) == folded(name)]
    if len(matches) != 1:
        raise unknown(role, name, names)
    return matches[0]


def loosely(value: Any) -> str:
    """A key under which `Yes` equals `yes`, and `1` equals `1.0`."""
    return re.sub(r"^(-?\d+)(\.0*|,00?)$", r"\1", folded(as_text(value)))


def as_number_text(word: str) -> str:
    """`true` as 1, `007` as 7: what is left of a code once a reader has taken it for a number."""
    word = _BOOLEANS.get(word.casefold(), word)
    if whole := re.fullmatch(r"([-+]?\d{1,99})(?:\.0*)?", word):
        return str(int(whole[1]))  # A float would round a long code.
    return as_text(float(word)) if re.fullmatch(r"[-+]?\d*\.\d+", word) else loosely(word)


def as_truth(word: str) -> str | None:
    """The digit 1 for `Yes`, `T` or `1.0`, 0 for their opposites, and None for any other word."""
    number = _INITIALS.get(word.casefold()) or as_number_text(word)
    return number if number in ("0", "1") else None


def is_boolean(words: Collection[str]) -> bool:
    """Single letters count only as `y` with `n`, or `t` with `f`: other pairs are codes."""
    if not all(map(as_truth, words)):
        return False
    letters = {word.casefold() for word in words} & _INITIALS.keys()
    return letters <= {"y", "n"} or letters <= {"t", "f"}


def is_blank(cells: pd.Series) -> bool:
    return all(not as_text(value) for value in cells.dropna())


def distinct(cells: pd.Series) -> tuple[Array, list[Any]]:
    """Each row's position among the distinct values, with -1 for a null."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError, NotImplementedError:  # Lists and mappings are not hashable.
        codes, values = pd.factorize(cells.map(as_text, na_action="ignore"))
    return codes, values.tolist()
