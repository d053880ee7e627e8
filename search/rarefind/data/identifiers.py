"""Tell a column that names rows from one that describes them."""

import re

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import Column
from rarefind.readers.layout import UNNAMED

_FEWEST_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|idx)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")


def looks_like_identifier(column: Column, encoded: Array) -> bool:
    values = encoded[~np.isnan(encoded)]
    if column.kind == "date" or (values != np.round(values)).any():
        return False
    if column.name == f"{UNNAMED}0" and column.kind == "number":
        return True  # A saved index, whose values repeat if tables were joined.
    if len(values) < max(_FEWEST_ROWS, len(encoded) / 2):
        return False
    count = len(pd.unique(values))
    if column.kind == "category" or _ID_NAME.search(column.name):
        return count >= 0.9 * len(values)
    # A measurement that fills its range this densely would repeat a value.
    return count == len(values) and np.ptp(values) < 2 * count
