"""Reasons as columns of the predictions."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.features.fitted import Piece
from rarefind.model.one_row import Row
from rarefind.model.reasons.explainer import Explainer, Reason
from rarefind.readers.cells import as_text, is_missing

_SUFFIXES = ("", "_value", "_effect", "_detail")  # For the fields of a `Reason`.
_MOST_REASONS = 16  # As many as the search of a wide table leaves.


def check_count(count: object) -> None:
    if not isinstance(count, Integral) or not 0 <= int(count) <= _MOST_REASONS:
        raise InputError(f"`reasons` needs a whole number up to {_MOST_REASONS}, not {count!r}.")


def of_piece(explainer: Explainer, piece: Piece, decisions: Array, count: int) -> dict[str, Array]:
    is_alert = decisions != explainer.baseline.common
    is_alert[list(piece.unusable)] = False
    alerts = np.flatnonzero(is_alert)

    def cells(name: str, rows: Array) -> list[str]:
        return list(map(_written, piece.raw.cells(name).array[alerts[rows]]))

    amounts = None if piece.amounts is None else piece.amounts[alerts]
    found = explainer.reasons(piece.inputs.take(alerts), decisions[alerts], cells, count, amounts)
    places = np.where(is_alert, is_alert.cumsum() - 1, -1)
    return {
        name: pd.array(own, float if name.endswith("_effect") else "str").take(
            places, allow_fill=True
        )
        for name, own in _columns(found, count)
    }


def of_record(explainer: Explainer, row: Row, decisions: Array, count: int) -> dict[str, object]:
    def cells(name: str, rows: Array) -> list[str]:
        return [_written(row.cells[name])]

    found: list[list[Reason]] = [[]]
    if decisions[0] != explainer.baseline.common:
        found = explainer.reasons(row.inputs, decisions, cells, count, row.amounts)
    return {name: cell for name, (cell,) in _columns(found, count)}


def _columns(found: list[list[Reason]], count: int) -> Iterator[tuple[str, list[object]]]:
    """Each one's name, and its cell for each alert. An empty cell is None."""
    for rank in range(count):
        reasons = [own[rank] if rank < len(own) else None for own in found]
        for field, suffix in enumerate(_SUFFIXES):
            yield f"reason_{rank + 1}{suffix}", [(r and r[field]) or None for r in reasons]


def _written(cell: object) -> str:
    """Text stays exactly as it came. An image in memory is no value to show."""
    if isinstance(cell, str):
        return cell
    is_image = isinstance(cell, bytes | dict | np.ndarray) or hasattr(cell, "getpixel")
    return "" if is_image or is_missing(cell) else as_text(cell)
