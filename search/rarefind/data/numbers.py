"""Numbers as people write them: `1.234,5`, `$1,200`, `(3.5)`, `12%`, `5 kg`."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.readers.cells import MISSING_WORDS, as_text, distinct

_CURRENCIES = "$€£¥₹"
_CURRENCY = f"[{_CURRENCIES}]"
_NOT_FINITE = MISSING_WORDS | {
    sign + w for sign in ("", "-", "+") for w in ("inf", "infinity", "∞")
}


@dataclass(frozen=True)
class Numbers:
    values: Array
    words: list[str]  # What is neither a number nor missing.
    decimal: str = "."
    unit: str = ""


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _number(mark: str) -> re.Pattern[str]:
    group = rf"[{other_mark(mark)}'\u2019 ]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return re.compile(
        rf"(?:(?P<bracket>\()|(?P<sign>[-+]))?(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>-)?)?"
        rf"(?P<digits>(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?)"
        rf"(?P<unit> ?%| ?{_CURRENCY}| [a-zA-Z°μ/]{{1,8}})?(?(bracket)\)|(?(sign)|(?P<minus>-)?))"
    )


def _proof(mark: str) -> re.Pattern[str]:
    """One mark before exactly three digits, as in `1,234`, proves nothing."""
    own, other = f"[{mark}]", f"[{other_mark(mark)}]"
    return re.compile(
        rf"^[^\w\n]*?(?:(?:0|\d{{4,}}|\d+(?:[{other_mark(mark)}' \xa0]\d{{3}})+){own}\d+"
        rf"|\d+{own}(?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)|\d{{1,3}}(?:{other}\d{{3}}){{2}})"
        r"(?: \w+|[^\w\n]*)$",
        re.M,
    )


_NUMBER = {mark: _number(mark) for mark in ".,"}
_PROOF = {mark: _proof(mark) for mark in ".,"}


def decimal_lean(lines: str) -> int:
    """How many more lines prove the decimal mark to be a point than a comma."""
    if "." not in lines and "," not in lines:
        return 0
    return len(_PROOF["."].findall(lines)) - len(_PROOF[","].findall(lines))


def require_clear_mark(cells: pd.Series, doubted: str) -> None:
    """Refuse a cell in which one of the `doubted` marks could group thousands or start decimals."""
    if not doubted or not isinstance(cells.dtype, pd.StringDtype):
        return
    if len(open_cells := cells[cells.str.fullmatch(rf"\W*[1-9]\d{{0,2}}[{doubted}]\d{{3}}\D*")]):
        cell = open_cells.iloc[0].strip()
        mark = "," if "," in cell else "."
        raise InputError(
            f"In column {cells.name!r}, row {open_cells.index[0] + 1}, the mark in {cell!r} could "
            f"start decimals (--decimal '{mark}') or group thousands (--decimal "
            f"'{other_mark(mark)}'). Give one of the two."
        )


def plain_numbers(cells: pd.Series, decimal: str) -> Array | None:
    """The values, quickly, if the cells hold nothing but bare numbers and gaps."""
    if pd.api.types.is_numeric_dtype(cells.dtype):
        return cells.to_numpy(dtype=float, na_value=np.nan)
    if pd.api.types.is_timedelta64_dtype(cells.dtype):
        return cells.dt.total_seconds().to_numpy()
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    text = pa.array(cells.array)
    # Arrow is slow to fail on a long column, so a short stretch goes first.
    if len(text) > 1000 and _cast(text[:100], decimal) is None:
        return None
    return _cast(text, decimal)


def _cast(text: pa.Array, decimal: str) -> Array | None:
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    text = pc.utf8_trim_whitespace(text)
    gaps = pc.is_in(pc.ascii_lower(text), pa.array(_NOT_FINITE, text.type))
    with suppress(pa.ArrowInvalid):
        return pc.if_else(gaps, None, text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def parse_numbers(cells: pd.Series, decimal: str = ".") -> Numbers:
    """Read with this decimal mark, unless the other fits more cells, in the unit of most cells."""
    read = numbers_as(cells, decimal, None)
    if not read.words:
        return read
    return min(read, numbers_as(cells, other_mark(decimal), None), key=lambda r: len(r.words))


def numbers_as(cells: pd.Series, decimal: str, unit: str | None) -> Numbers:
    """A cell with the other decimal mark, or in another unit, is not a number.

    A currency sign is let through where the unit is known to be none: it changes no value.
    """
    if (plain := plain_numbers(cells, decimal)) is not None:
        return Numbers(plain, [], decimal, unit or "")
    codes, values = distinct(cells)
    amounts = [_amount(value, decimal) for value in values]
    harmless = list(_CURRENCIES) if unit == "" else []
    if unit is None:
        units = Counter(amount[1] for amount in amounts if amount)
        unit = max(sorted(units), key=units.__getitem__, default="")
    numbers, words = np.full(len(values) + 1, np.nan), []
    for at, amount in enumerate(amounts):
        if amount and amount[1] in ("", unit, *harmless):
            numbers[at] = amount[0]
        elif (word := as_text(values[at])).lower() not in _NOT_FINITE:
            words.append(word)
    return Numbers(numbers[codes], list(dict.fromkeys(words)), decimal, unit)


def could_be_number(word: str) -> bool:
    return bool(_amount(word, ".") or _amount(word, ",")) or word.lower() in _NOT_FINITE


def _amount(value: object, decimal: str) -> tuple[float, str] | None:
    """A cell's number and unit."""
    if isinstance(value, int | float | np.number | Decimal) and not isinstance(value, bool):
        return float(str(value)), ""
    text = unicodedata.normalize("NFKC", as_text(value)).replace("\u2212", "-")
    if not (parts := _NUMBER[decimal].fullmatch(text)) or parts["digits"].count(decimal) > 1:
        return None
    number = float(re.sub(rf"[^\deE{decimal}+-]", "", parts["digits"]).replace(",", "."))
    negative = parts["bracket"] or "-" in parts.group("sign", "late_sign", "minus")
    unit = (parts["currency"] or "") + (parts["unit"] or "").strip()
    return -number if negative else number, unit
