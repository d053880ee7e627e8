"""How a table writes its numbers and dates, as its first rows show it."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from rarefind.config.settings import ReadSettings
from rarefind.data.numbers import decimal_lean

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

    decimal: str | None = None
    own_decimals: Mapping[Hashable, str] = field(default_factory=dict)  # What each column shows.
    date_order: str | None = None
    delimiter: str | None = None

    def decimal_in(self, column: Hashable) -> str | None:
        return self.own_decimals.get(column, self.decimal)

    def settled_by(self, how: ReadSettings) -> Self:
        return replace(
            self, decimal=how.decimal or self.decimal, date_order=how.date_order or self.date_order
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas copies a frame's `attrs` at every step.


def conventions_of(frame: pd.DataFrame) -> Conventions:
    if isinstance(known := frame.attrs.get("conventions"), Conventions):
        return known
    texts = _sampled_text(frame)
    leans = {name: decimal_lean(text) for name, text in texts.items()}
    orders = [order for order, shows in _ORDERS.items() if any(map(shows.search, texts.values()))]
    return Conventions(
        decimal=_mark(total) if (total := sum(leans.values())) else None,
        own_decimals={name: _mark(lean) for name, lean in leans.items() if lean},
        date_order=orders[0] if len(orders) == 1 else None,
        delimiter=frame.attrs.get("delimiter"),
    )


def _mark(lean: int) -> str:
    return "." if lean > 0 else ","


def _sampled_text(frame: pd.DataFrame) -> dict[str, str]:
    """Each column's first text cells, one to a line."""
    rows = min(ROWS_SAMPLED, _CELLS_SAMPLED // (frame.shape[1] + 1) + 1)
    text = frame.head(rows).select_dtypes(["str", "string", "object"])
    return {
        str(name): "\n".join(cell.strip() for cell in cells if isinstance(cell, str))
        for name, cells in zip(text.columns, text.to_numpy().T, strict=True)
    }
