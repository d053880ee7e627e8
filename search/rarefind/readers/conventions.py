"""How a table writes its numbers and dates, as its form and its first rows show it."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import pandas as pd

from rarefind.config.settings import ReadSettings

ROWS_SAMPLED = 1000

_CELLS_SAMPLED = 40_000
_OVER_12 = r"(?:1[3-9]|2\d|3[01])"
_YEAR = r"(?:[/.-]\d{4}|/\d\d)\b"
_ORDERS = {
    "dmy": re.compile(rf"^{_OVER_12}[/.-]\d\d?{_YEAR}", re.M),
    "mdy": re.compile(rf"^\d\d?[/.-]{_OVER_12}{_YEAR}", re.M),
}


@dataclass(frozen=True)
class Conventions:
    """None is for what the table leaves open."""

    # "typed" is for Parquet and for tables in memory, whose cells are what their writer meant.
    form: Literal["typed", "text", "workbook", "json"] = "typed"
    delimiter: str | None = None
    decimal: str | None = None
    own_decimals: Mapping[Hashable, str] = field(default_factory=dict)  # What each column shows.
    date_order: str | None = None
    head: pd.DataFrame | None = None  # The first rows, which decide for every piece of a file.

    def decimal_in(self, column: Hashable) -> str | None:
        return self.own_decimals.get(column, self.decimal)

    def shown_by(self, frame: pd.DataFrame, how: ReadSettings | None = None) -> Self:
        """With what the first rows show, except where a setting says it."""
        return replace(self.shown_in(_sampled_text(frame), how), head=frame.head(ROWS_SAMPLED))

    def shown_in(self, texts: Mapping[str, str], how: ReadSettings | None = None) -> Self:
        """`texts` has each column's cells, one to a line."""
        leans = {name: lean for name, text in texts.items() if (lean := decimal_lean(text))}
        lines = "\n".join(texts.values())
        orders = [name for name, shows in _ORDERS.items() if shows.search(lines)]
        return replace(
            self,
            decimal=(how and how.decimal) or _mark(sum(leans.values())),
            own_decimals={name: mark for name, lean in leans.items() if (mark := _mark(lean))},
            date_order=(how and how.date_order) or (orders[0] if len(orders) == 1 else None),
        )


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _proof(mark: str) -> re.Pattern[str]:
    """One mark before exactly three digits, as in `1,234`, proves nothing."""
    own, other = f"[{mark}]", f"[{other_mark(mark)}]"
    return re.compile(
        rf"^[^\w\n]*?(?:(?:0|\d{{4,}}|\d+(?:[{other_mark(mark)}' \xa0]\d{{3}})+){own}\d+"
        rf"|\d+{own}(?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)|\d{{1,3}}(?:{other}\d{{3}}){{2}})"
        r"(?: \w+|[^\w\n]*)$",
        re.M,
    )


_PROOF = {mark: _proof(mark) for mark in ".,"}


def decimal_lean(lines: str) -> int:
    """How many more lines prove the decimal mark to be a point than a comma."""
    if "." not in lines and "," not in lines:
        return 0
    return len(_PROOF["."].findall(lines)) - len(_PROOF[","].findall(lines))


def _mark(lean: int) -> str | None:
    if not lean:
        return None
    return "." if lean > 0 else ","


def _sampled_text(frame: pd.DataFrame) -> dict[str, str]:
    """Each column's first text cells, one to a line."""
    rows = min(ROWS_SAMPLED, _CELLS_SAMPLED // (frame.shape[1] + 1) + 1)
    text = frame.head(rows).select_dtypes(["str", "string", "object"])
    return {
        str(name): "\n".join(cell.strip() for cell in cells if isinstance(cell, str))
        for name, cells in zip(text.columns, text.to_numpy().T, strict=True)
    }
