"""Quantities. The stored meaning of a cell is its number, with `12%` as 0.12."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from math import inf, isinf, nan
from typing import Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns.base import OPEN, Column, Reading, Sample
from rarefind.data.columns.clock import BARE_SECONDS
from rarefind.data.dates import DAY, SECONDS_IN, SPREADSHEET_EPOCH, moment_days, span_seconds
from rarefind.data.numbers import (
    CURRENCIES,
    NOT_FINITE,
    bare_number,
    could_be_number,
    parse_amount,
    plain_numbers,
    require_clear_mark,
    singular,
)
from rarefind.errors import InputError, listed, plural
from rarefind.readers.cells import as_text, as_truth
from rarefind.readers.conventions import Conventions, decimal_lean, other_mark
from rarefind.readers.raw_table import RawTable

_USUAL_DECIMAL = {",": ".", ";": ","}  # By the delimiter.
_DOUBTED_MARKS = {";": ".,", "\t": ",", "|": ","}
_PADDED = r"0\d{2,}(\.\d+)?"
_LETTERED = re.compile(r"[A-Za-z]{1,3}-?\d[\d.]*[A-Za-z]?|\d+[A-Z]\d*|\d{5}-\d{4}")
_ABRIDGED = re.compile(r"\d{1,3}[KM]")
_CODE_NAME = re.compile(r"(?i)code|icd|diag|zip|postal|(\b|_)(id|dx|cpt|drg|sku|mcc)(\b|_|\d)")
_QUANTITY_NAME = re.compile(
    r"(?i)(\b|_)(amount|amt|price|cost|total|balance|qty|quantity|count|age|weight|time|hhmm)$"
)
_PRINTED_SPAN = re.compile(r"-?\d+ days?,? \+?\d+:|-?P[T\d]")
_LARGEST_INTEGERS = {2.0**bits - less for bits in (15, 16, 31, 32, 63, 64) for less in (0, 1)}
_FEWEST_DISTINCT = 6
_FAR = 10  # Times the largest size in training.
_LEEWAY = 1.5  # A share may be this many times the largest of training.


@dataclass(frozen=True)
class NumberColumn(Column):
    kind = "number"

    decimal: str = "."
    unit: str = ""
    is_flag: bool = False  # Numbers that were all 0 or 1, which may come as `no` and `yes`.
    was_empty: bool = False  # Then nothing was learnt from it, and words in it do no harm.
    whole_percent: float = 1.0  # The value of `100%`: 100 in a column of percentage points.
    # In a column of shares, bare numbers over this size are percentages that lack their sign.
    largest_share: float | None = None
    unknown_codes: list[float] = field(default_factory=list)  # Such as 9999999999.
    far: float | None = None  # Past this size, a code such as 9999 that training lacked is odd.
    form: str = "typed"  # Of the training table. pandas writes durations to some as bare numbers.

    @classmethod
    def fit(cls, sample: Sample) -> Self | None:
        cells, decimal = sample.cells, sample.conventions.decimal_in(sample.name) or "."
        if not sample.is_declared and pd.api.types.infer_dtype(cells) == "boolean":
            return None
        if (values := sample.numbers if decimal == "." else plain_numbers(cells, ",")) is not None:
            column, odd = cls(sample.name, decimal), Counter[str]()
        elif sample.is_declared or not sample.values or sample.mostly(_could_be_number):
            column = cls._in_unit_of_most(sample, decimal)
            values, odd = column.read(cells, replace(OPEN, head=sample.conventions.head))
        else:
            return None
        are_spans = column.unit == "day" or (
            column.unit in SECONDS_IN and any(map(span_seconds, odd))
        )
        if are_spans and not sample.is_declared:
            return None
        if not sample.is_declared and (sign := _sign_of_codes(sample, values, odd)):
            sample.notes.append(
                f"{sample.name!r} is read as a category of codes, since {sign}. "
                "Use --numeric if they are quantities."
            )
            return None
        _require_known_mark(cells, sample.conventions)
        return column._described_by(sample, values[np.isfinite(values)])

    @classmethod
    def _in_unit_of_most(cls, sample: Sample, decimal: str) -> Self:
        """With this decimal mark, unless the other fits more cells."""
        amounts = [parse_amount(value, decimal) for value in sample.values]
        if None in amounts:
            others = [parse_amount(value, other_mark(decimal)) for value in sample.values]
            if others.count(None) < amounts.count(None):
                amounts, decimal = others, other_mark(decimal)
        units = Counter(amount.unit for amount in amounts if amount)
        if units["%"]:  # A spreadsheet holds the same cells as bare numbers.
            del units[""]
        unit = max(sorted(units), key=units.__getitem__, default="")
        shares = [abs(amount.number) / 100 for amount in amounts if amount and amount.unit == "%"]
        largest = max(1.0, *shares) if unit == "%" else None
        return cls(sample.name, decimal, unit, largest_share=largest)

    def _described_by(self, sample: Sample, values: Array) -> Self:
        codes = [] if sample.is_kept else _unknown_codes(values)
        if codes:
            is_code = np.isin(values, codes)
            values, named = values[~is_code], listed(f"{code:.15g}" for code in codes)
            sample.notes.append(
                f"In the numbers of {sample.name!r}, {named} lies far from all others and is read "
                f"as missing ({plural(is_code.sum(), 'cell')}). Use --keep if it is a real value."
            )
        far = _FAR * float(np.abs(values).max(initial=0))
        are_points = self.unit != "%" and len(values) and (np.abs(values) > 1.5).mean() > 0.25
        return replace(
            self,
            is_flag=bool(((values == 0) | (values == 1)).all()),
            was_empty=not len(values),
            whole_percent=100.0 if are_points else 1.0,
            unknown_codes=codes,
            far=far if far < inf and not sample.is_kept else None,
            form=sample.conventions.form,
        )

    def parse(self, value: object, written: Conventions) -> float | None:
        """A cell with the other decimal mark, or in another unit, is not a number."""
        if isinstance(value, bool | np.bool_):
            return float(value)
        if isinstance(value, timedelta):
            return value.total_seconds() / BARE_SECONDS.get(self.form, 1)
        if not (amount := parse_amount(value, written.decimal or self.decimal)):
            word = as_text(value)
            if self.is_flag and (truth := as_truth(word)):
                return float(truth)
            if self.was_empty or word.lower() in NOT_FINITE:
                return nan
            return self._as_bare_number(value)
        number, unit = amount
        if unit == "%" and self.unit in ("", "%"):
            number = number if self.whole_percent == 100 else _hundredth(number)
        elif not unit and self.largest_share and abs(number) > self.largest_share * _LEEWAY:
            number = _hundredth(number)
        elif unit not in ("", singular(self.unit)) and (self.unit or unit not in CURRENCIES):
            return None
        return self._known(number)

    def _known(self, number: float) -> float | None:
        if isinf(number) or number in self.unknown_codes:
            return nan
        return None if self.far and abs(number) > self.far and _is_usual_code(number) else number

    def _as_bare_number(self, value: object) -> float | None:
        """A duration or a date, where training had the column as the numbers that they become."""
        if self.form in BARE_SECONDS and _PRINTED_SPAN.match(as_text(value)):
            seconds = span_seconds(value)
            return None if seconds is None else seconds / BARE_SECONDS[self.form]
        if not self.far or (days := moment_days(value)) is None:
            return None
        counts, largest = (days - SPREADSHEET_EPOCH, days * DAY, days * DAY * 1000), self.far / _FAR
        return next((count for count in counts if 0.75 < count / largest < 1.25), None)

    def read_one(self, value: object, written: Conventions) -> float | None:
        is_bare = type(value) is float or (type(value) is int and abs(value) < 2**63)
        if is_bare and not self.largest_share:
            return self._known(float(value))  # type: ignore[arg-type]
        if (decimal := written.decimal_in(self.name)) != written.decimal:
            written = replace(written, decimal=decimal)
        column = self._in_scale_of([value]) if self.largest_share else self
        return column.read_value(value, written)

    def at_once(self, cells: pd.Series, written: Conventions) -> Array | None:
        values = plain_numbers(cells, written.decimal or self.decimal)
        if values is None or self.largest_share:
            return None
        gaps = np.isinf(values)
        if self.unknown_codes:
            gaps |= np.isin(values, self.unknown_codes)
        values = np.where(gaps, nan, values) if gaps.any() else values
        far = np.unique(values[np.abs(values) > self.far]) if self.far else ()
        return None if any(map(_is_usual_code, far)) else values

    def read(self, cells: pd.Series, written: Conventions = OPEN) -> Reading:
        """Another file may have another decimal mark. It is that of training unless it shows."""
        decimal = written.decimal_in(cells.name)
        if not decimal and _USUAL_DECIMAL.get(written.delimiter or "") == other_mark(self.decimal):
            require_clear_mark(cells, other_mark(self.decimal))
        column = self
        if self.largest_share:  # The first rows decide for all whether bare numbers are shares.
            has_head = written.head is not None and cells.name in written.head
            head = written.head[cells.name] if has_head else cells  # type: ignore[index]
            column = self._in_scale_of(head.dropna())
        return Column.read(column, cells, replace(written, decimal=decimal))

    def _in_scale_of(self, cells: Iterable[object]) -> Self:
        sizes = [abs(number) for number in map(bare_number, cells) if number]
        are_points = bool(sizes) and np.quantile(sizes, 0.75) > (self.largest_share or 0) * _LEEWAY
        return replace(self, largest_share=1e-300 if are_points else None)


def encode_amounts(raw: RawTable, name: str, role: str, columns: Sequence[Column] = ()) -> Array:
    """A column of weights or costs, which must be known and not negative in every row."""
    cells = raw.cells(name)
    amounts = amount_column(raw, name, columns).encode(cells, raw.conventions)
    if len(bad := np.flatnonzero(~(amounts >= 0))):
        raise InputError(
            f"The {role} column {name!r} needs a number of 0 or more in every row, "
            f"but row {cells.index[bad[0]] + 1} has {as_text(cells.iloc[bad[0]])!r}."
        )
    return amounts


def amount_column(raw: RawTable, name: str, columns: Sequence[Column] = ()) -> NumberColumn:
    """The parser of a column that must hold numbers: that of training if it is among `columns`."""
    for column in columns:
        if column.name == name and isinstance(column, NumberColumn):
            return replace(column, unknown_codes=[], far=None)
    sample = Sample(name, raw.cells(name), raw.conventions, is_declared=True, is_kept=True)
    return replace(NumberColumn.fit(sample) or NumberColumn(name), was_empty=False)


def _hundredth(number: float) -> float:
    """Exactly the float that a spreadsheet holds for 12.3%, which division can miss."""
    digits, _, exponent = repr(number).partition("e")
    return number if isinf(number) else float(f"{digits}e{int(exponent or 0) - 2}")


def _could_be_number(value: object) -> bool:
    return could_be_number(as_text(value))


def _sign_of_codes(sample: Sample, values: Array, odd: Counter[str]) -> str | None:
    """Why cells that read as numbers are names and not quantities."""
    cells, known = sample.cells, values[np.isfinite(values)]
    if not len(known):
        return None
    is_whole, is_named = known == np.round(known), bool(_CODE_NAME.search(sample.name))
    lettered = [word for word in odd if _LETTERED.fullmatch(word) and not _ABRIDGED.fullmatch(word)]
    if lettered and (is_named or (len(lettered) > 1 and _could_be_codes(known, is_whole))):
        count = sum(odd[word] for word in lettered)
        return f"letters are in {plural(count, 'cell')}, such as {lettered[0]!r}"
    if is_whole.all() and _are_long_codes(cells, known):
        return f"there are 15 digits or more in {plural((np.abs(known) >= 1e14).sum(), 'cell')}"
    if cells.dtype.kind in "fiu" or is_whole.mean() < 0.2 or _QUANTITY_NAME.search(sample.name):
        return None
    words = pd.Series(cells.unique()).astype("str")
    if len(padded := words[words.str.fullmatch(rf"\s*{_PADDED}\s*")]):
        count = int(cells.isin(padded).sum())
        return f"a zero leads in {plural(count, 'cell')}, such as {padded.iloc[0].strip()!r}"
    return None


def _could_be_codes(known: Array, is_whole: Array) -> bool:
    """They repeat, or they all have as many digits before any point."""
    widths = {len(str(int(end))) for end in (known.min(), known.max())}
    repeat = len(pd.unique(known)) < len(known) / 2 and is_whole.mean() > 0.7
    return bool(known.min() >= 0 and (repeat or (len(widths) == 1 and min(widths) > 2)))


def _are_long_codes(cells: pd.Series, known: Array) -> bool:
    """Floats may be huge measurements, unless they repeat."""
    long = known[np.abs(known) >= 1e14]
    if len(long) <= len(known) / 2 or (len(long) < len(known) and len(pd.unique(long)) < 2):
        return False
    if cells.dtype.kind == "f":
        return len(pd.unique(long)) < len(long) / 2
    return bool(cells.dropna().head(1000).astype("str").str.fullmatch(r"\s*-?\d{15,}\s*").any())


def _is_usual_code(number: float) -> bool:
    """All nines, or the largest number of some type."""
    size = abs(float(number))
    return (
        size >= 1e30 or size in _LARGEST_INTEGERS or bool(re.fullmatch(r"9{3,}\.(0|9+)", str(size)))
    )


def _unknown_codes(values: Array) -> list[float]:
    """A few repeated values 100 times the size of any other, or 5 times if they look like codes."""
    sizes = np.abs(values)
    largest = float(sizes.max(initial=0))
    is_top = sizes >= 0.9 * largest
    rest, is_usual = values[~is_top], _is_usual_code(largest)
    apart = largest / (float(np.abs(rest).max(initial=0)) or inf)
    if apart < (5 if is_usual else 100 if is_top.sum() > 1 else 10_000):
        return []
    codes = np.unique(values[is_top]).tolist()
    fewest = 2 if is_usual and apart > 100 else _FEWEST_DISTINCT
    if len(codes) >= _FEWEST_DISTINCT or len(pd.unique(np.abs(rest))) < fewest:
        return []
    return codes + _unknown_codes(rest)


def _require_known_mark(cells: pd.Series, table: Conventions) -> None:
    if table.decimal or not (doubted := _DOUBTED_MARKS.get(table.delimiter or "")):
        return
    if not isinstance(cells.dtype, pd.StringDtype):
        return
    marked = cells[cells.str.contains("[.,]")]
    if len(marked) and not decimal_lean("\n".join(marked.str.strip())):
        require_clear_mark(marked, doubted)
