"""Tell a column that names rows from one that describes them."""

import re

import numpy as np
import pandas as pd

from rarefind.data.columns import Column

_FEWEST_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|idx)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")


def looks_like_identifier(column: Column, cells: pd.Series) -> bool:
    if column.kind == "date":
        return False
    values = column.encode(cells)
    values = values[~np.isnan(values)]
    if len(values) < max(_FEWEST_ROWS, len(cells) / 2) or (values != np.round(values)).any():
        return False
    count = len(pd.unique(values))
    if column.kind == "category" or _ID_NAME.search(column.name):
        return count >= 0.9 * len(values)
    # A measurement that fills its range this densely would repeat a value.
    return count == len(values) and np.ptp(values) < 2 * count
