"""Numbers as people write them: `1.234,5`, `$1,200`, `(3.5)`, `12%`, `5 kg`."""

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.readers.cells import MISSING_WORDS, as_text
from rarefind.readers.conventions import other_mark

CURRENCIES = (
    *("$", "€", "£", "¥", "₹", "₩", "₽", "₺", "R$", "US$", "C$", "A$"),
    *("USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "BRL", "SEK", "PLN"),
)
NOT_FINITE = MISSING_WORDS | {
    sign + word for sign in ("", "-", "+") for word in ("inf", "infinity", "∞")
}
_JOINED_UNIT = "[kmc]?[gm]|km/h|lbs?|oz|ml|mph|ft|ms|s|h|min|°[CF]?|[KMG]B"
_ACCOUNTING_ZERO = re.compile(r"^([$€£¥₹]) *-$")


class Amount(NamedTuple):
    number: float
    unit: str


def _number(mark: str) -> re.Pattern[str]:
    group, currency = rf"[{other_mark(mark)}'\u2019 ]", "|".join(map(re.escape, CURRENCIES))
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return re.compile(
        rf"(?:(?P<bracket>\()|(?P<sign>[-+]))?"
        rf"(?:(?P<currency>{currency}) *(?:(?P<late_sign>-)|(?P<late_bracket>\())?)?"
        rf"(?P<digits>(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?)"
        rf"(?P<unit> ?%| ?(?:{currency})| [a-zA-Z°μ/]{{1,8}}|{_JOINED_UNIT})?(?(late_bracket)\))"
        r"(?(bracket)\)|(?(sign)|(?P<minus>-)?))"
    )


_NUMBER = {mark: _number(mark) for mark in ".,"}


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | Decimal) and not isinstance(
        value, bool | np.timedelta64
    )


def parse_amount(value: object, decimal: str) -> Amount | None:
    """A cell's number and unit. With the other decimal mark it is no number."""
    if is_number(value):
        return Amount(float(str(value)), "")
    text = unicodedata.normalize("NFKC", as_text(value)).replace("\u2212", "-")
    text = _ACCOUNTING_ZERO.sub(r"\g<1>0", text) if text.endswith("-") else text
    if not (parts := _NUMBER[decimal].fullmatch(text)) or parts["digits"].count(decimal) > 1:
        return None
    number = float(re.sub(rf"[^\deE{decimal}+-]", "", parts["digits"]).replace(",", "."))
    negative = parts["bracket"] or parts["late_bracket"]
    negative = negative or "-" in parts.group("sign", "late_sign", "minus")
    unit = (parts["currency"] or "") + (parts["unit"] or "").strip()
    return Amount(-number if negative else number, singular(unit))


def singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def bare_number(value: object) -> float | None:
    """A number that has no unit, with either decimal mark."""
    amount = parse_amount(value, ".") or parse_amount(value, ",")
    return amount.number if amount and not amount.unit else None


def could_be_number(word: str) -> bool:
    return bool(parse_amount(word, ".") or parse_amount(word, ",")) or word.lower() in NOT_FINITE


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
    gaps = pc.is_in(pc.ascii_lower(text), pa.array(NOT_FINITE, text.type))
    with suppress(pa.ArrowInvalid):
        return pc.if_else(gaps, None, text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None
