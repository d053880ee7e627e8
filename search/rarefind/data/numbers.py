"""Numbers as people write them: `1.234,5`, `$1,200`, `(3.5)`, `12%`, `5 kg`."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rarefind.arrays import Array
from rarefind.data.values import MISSING_WORDS, as_text, distinct

_CELLS_SAMPLED = 20_000
_CURRENCY = "[$€£¥₹]"
_INFINITIES = ("inf", "-inf", "+inf", "infinity", "-infinity")


@dataclass(frozen=True)
class Numbers:
    values: Array
    words: list[str]  # What is neither a number nor missing.
    decimal: str = "."
    unit: str = ""


def decimal_mark(frame: pd.DataFrame) -> str | None:
    """The mark that a table's text shows. One before exactly three digits could be either."""
    text = frame.head(_CELLS_SAMPLED // (frame.shape[1] + 1) + 1).select_dtypes(["str", "object"])
    sample = "\n".join(map(str, text.to_numpy().ravel()))
    dots, commas = (
        len(re.findall(rf"^\W*?(0{m}\d+|\d[\d{other}]*{m}(\d\d?|\d{{4,}}))\W*?$", sample, re.M))
        for m, other in ((r"\.", ","), (",", "."))
    )
    return None if dots == commas else "." if dots > commas else ","


def parse_numbers(cells: pd.Series, decimal: str = ".", unit: str | None = None) -> Numbers:
    """Read with this decimal mark, unless the other fits more cells.

    A cell in another unit is not a number. With no `unit` given, that of most cells is taken.
    """
    if pd.api.types.is_numeric_dtype(cells.dtype):
        return Numbers(cells.to_numpy(dtype=float, na_value=np.nan), [])
    if pd.api.types.is_timedelta64_dtype(cells.dtype):
        return Numbers(cells.dt.total_seconds().to_numpy(), [])
    if decimal == "." and isinstance(cells.dtype, pd.StringDtype):
        with suppress(pa.ArrowException):  # Plain numbers, which is nearly always.
            return Numbers(pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False), [])
    codes, values = distinct(cells)
    written = pd.Series([as_text(value) for value in values], dtype="str")
    text = written.str.normalize("NFKC").str.replace("\u2212", "-")
    marks = (decimal, "," if decimal == "." else ".")
    fits, decimal = max(
        ((text.str.fullmatch(_pattern(m)), m) for m in marks), key=lambda f: f[0].sum()
    )
    units = text.str.replace(r"\d[eE][-+]?\d+|[-+()\d.,' ]", "", regex=True)
    if unit is None:
        unit = units[fits].mode()[0] if fits.any() else ""
    fits &= units.isin(["", unit])
    digits = text.str.replace(unit, "").str.replace(
        rf"[^\deE{decimal}+-]|^[^\d.,]*-|-$", "", regex=True
    )
    numbers = digits.str.replace(",", ".").where(fits).astype(float).to_numpy()
    numbers = np.where(text.str.contains(r"^[^\d.,]*[-(]|-$"), -numbers, numbers)
    words = written[~fits & ~text.str.lower().isin([*MISSING_WORDS, *_INFINITIES])]
    return Numbers(np.append(numbers, np.nan)[codes], list(words.unique()), decimal, unit)


def _pattern(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{'.' if decimal == ',' else ','}' ]\d{{3}})+"
    digits = rf"(({grouped}|\d+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    amount = rf"({_CURRENCY} ?)?{digits}( ?%| ?{_CURRENCY}| [a-zA-Z°μ/]{{1,8}})?"
    return rf"([-+]?{amount}|{amount}-|\({amount}\)|{_CURRENCY} ?-{digits})"
