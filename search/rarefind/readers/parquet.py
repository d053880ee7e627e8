"""Read a Parquet file, or a folder of them as Spark and Dask write it."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rarefind.errors import InputError
from rarefind.readers.record_batches import as_frames
from rarefind.readers.size_limits import require_shape
from rarefind.readers.unpacking import DataFile

_BATCH_ROWS = 1 << 16


def read_parquet(file: DataFile, rows: int | None) -> Iterator[pd.DataFrame]:
    with file.open() as stream:
        reader = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        if rows is None:
            require_shape(file, reader.metadata.num_rows, len(reader.schema_arrow))
        yield from as_frames(reader.iter_batches(_BATCH_ROWS), reader.schema_arrow, rows)


def read_parquet_folder(folder: Path, rows: int | None) -> Iterator[pd.DataFrame]:
    """A subfolder such as `year=2024` gives its rows a column."""
    import pyarrow.dataset as ds

    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    parts = ds.dataset(files := _parts(folder), **options)
    schema = pa.unify_schemas(
        [parts.schema, *(part.physical_schema for part in parts.get_fragments())],
        promote_options="permissive",
    )
    parts = ds.dataset(files, schema, **options)
    if rows is None:
        require_shape(folder, parts.count_rows(), len(schema))
    batches = (
        batch
        for part in parts.get_fragments()
        for group in part.split_by_row_group()
        for batch in group.to_batches(schema, batch_size=_BATCH_ROWS)
    )
    yield from as_frames(batches, schema, rows)


def _parts(folder: Path) -> list[str]:
    """In the order of their numbers: `part.2` comes before `part.10`."""
    files = [
        str(file)
        for file in folder.rglob("*")
        if not any(name.startswith(("_", ".")) for name in file.relative_to(folder).parts)
        and _is_parquet(file)
    ]
    if not files:
        raise InputError(f"{folder} is a folder with no Parquet files. Name a file in it.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file))


def _is_parquet(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return file.suffix.lower() in (".parquet", ".pq") or stream.read(4) == b"PAR1"
