"""Tell a column that names rows from one that describes them."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.readers.layout import UNNAMED

if TYPE_CHECKING:
    from rarefind.data.columns import Column

_FEWEST_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|idx)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")
_SERIAL_NAME = re.compile(r"\b(no|nr|nbr|num|number|record|row|ref|seq|serial)$")
_ENTITY_NAME = re.compile(
    r"\b(patient|subject|participant|person|customer|client|user|member|account|card|device"
    r"|machine|engine|unit|vehicle|sensor|session|household|employee|student|name)$"
)


def looks_like_identifier(column: Column, encoded: Array) -> bool:
    values = encoded[~np.isnan(encoded)]
    if column.kind in ("date", "text") or (values != np.round(values)).any():
        return False
    if column.name == f"{UNNAMED}0" and column.kind == "number":
        return True  # A saved index, whose values repeat if tables were joined.
    if len(values) < max(_FEWEST_ROWS, len(encoded) / 2):
        return False
    count = len(pd.unique(values))
    if column.kind == "category" or _ID_NAME.search(column.name):
        return count >= 0.9 * len(values)
    # A measurement that fills its range this densely would repeat a value.
    if count == len(values) and np.ptp(values) < 2 * count:
        return True
    return count >= 0.98 * len(values) and _is_record_number(column.name, values)


def is_named_as_an_id(name: str) -> bool:
    words = _words(name)
    return bool(_ID_NAME.search(name) or _SERIAL_NAME.search(words) or _ENTITY_NAME.search(words))


def _is_record_number(name: str, values: Array) -> bool:
    """Whether it is named as one, or runs up or down the file but for a few restarts."""
    if _SERIAL_NAME.search(_words(name)):
        return True
    steps = np.diff(values)
    if max(np.mean(steps > 0), np.mean(steps < 0)) < 0.95:
        return False
    # A file may be sorted by a measurement, whose values thin out towards an end.
    gaps, end = np.diff(np.sort(values)), max(len(values) // 100, 7)
    return not any(
        np.median(g[:end]) > 3 * np.median(g[end : 15 * end]) for g in (gaps, gaps[::-1])
    )


def _words(name: str) -> str:
    """`RecordNo` and `record_no` as `record no`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
