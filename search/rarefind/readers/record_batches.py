"""Gather Arrow's batches into DataFrames."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa


def as_frames(
    batches: Iterable[pa.RecordBatch], schema: pa.Schema, rows: int | None
) -> Iterator[pd.DataFrame]:
    """Frames of `rows` rows and then what is left, or one of all rows. There is at least one."""
    waiting: list[pa.RecordBatch] = []
    count, is_first = 0, True
    for batch in batches:
        waiting.append(batch)
        count += len(batch)
        while rows and count >= rows:
            table = pa.Table.from_batches(waiting, schema)
            yield as_frame(table[:rows])
            waiting, count, is_first = table[rows:].to_batches(), count - rows, False
    if count or is_first:
        yield as_frame(pa.Table.from_batches(waiting, schema))


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Left to itself, Arrow turns 64-bit whole numbers into floats if one of them is null."""
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    has_gaps = any(column.null_count and column.type in exact for column in table.columns)
    return table.to_pandas(
        types_mapper=exact.get if has_gaps else None,
        integer_object_nulls=any(pa.types.is_nested(column.type) for column in table.columns),
        maps_as_pydicts="lossy",
    )
