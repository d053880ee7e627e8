"""Read what Python holds: a frame of pandas, polars or Arrow, an array, records, or one row."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from rarefind.errors import InputError
from rarefind.readers.nested import frame_of_records, with_types
from rarefind.readers.raw_table import RawTable
from rarefind.readers.record_batches import as_frame
from rarefind.readers.size_limits import require_shape


def read_memory(data: Any) -> RawTable:
    if len(shape := getattr(data, "shape", ())) == 2:
        require_shape("The table", *shape)
    if isinstance(data, pd.DataFrame):
        return RawTable(data)
    if _is_one_row(data):
        return RawTable(frame_of_records([dict(data)]))
    if len(shape) == 2 and hasattr(data, "__arrow_c_stream__"):
        # The stream of polars has views of text, which pandas cannot take inside a list.
        return RawTable(as_frame(pa.table(data.to_arrow() if hasattr(data, "to_arrow") else data)))
    if hasattr(data, "to_pandas"):
        return RawTable(pd.DataFrame(data.to_pandas()))
    try:
        if hasattr(data, "toarray"):
            frame = pd.DataFrame(data.toarray(), copy=False)
        else:
            frame = with_types(pd.DataFrame(data, dtype=object if isinstance(data, list) else None))
    except (ValueError, TypeError) as error:
        raise InputError(f"A {type(data).__name__} cannot be read as a table: {error}") from None
    return RawTable(frame, has_header=not isinstance(frame.columns, pd.RangeIndex))


def _is_one_row(data: object) -> bool:
    """A mapping of columns has no single values, and a Series that is a column has no names."""
    if isinstance(data, pd.Series):
        return data.index.inferred_type == "string"
    return isinstance(data, Mapping) and not all(
        pd.api.types.is_list_like(value) and not isinstance(value, Mapping)
        for value in data.values()
    )
