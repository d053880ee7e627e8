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
            yield table[:rows].to_pandas()
            waiting, count, is_first = table[rows:].to_batches(), count - rows, False
    if count or is_first:
        yield pa.Table.from_batches(waiting, schema).to_pandas()
