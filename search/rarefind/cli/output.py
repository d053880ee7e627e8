"""Write a table in pieces, to a file that appears only once it is whole, or to standard output."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv
from pyarrow import parquet as arrow_parquet

from rarefind.errors import InputError
from rarefind.files import replacing


@contextmanager
def table_writer(
    out: str | None, source: str, *, parquet: bool
) -> Iterator[Callable[[pd.DataFrame], None]]:
    with ExitStack() as stack:
        stream = stack.enter_context(_opened(out, source))
        writer: arrow_parquet.ParquetWriter | _CsvWriter | None = None

        def write(frame: pd.DataFrame) -> None:
            nonlocal writer
            columns = {name: _as_arrow(cells, typed=parquet) for name, cells in frame.items()}
            table = pa.table(columns)
            if writer is None:
                writer = (arrow_parquet.ParquetWriter if parquet else _CsvWriter)(
                    stream, table.schema
                )
                stack.callback(writer.close)
            # A gap turns whole numbers into floats, in only the pieces that have one.
            writer.write_table(table.cast(writer.schema) if parquet else table)

        yield write


def _opened(out: str | None, source: str) -> Any:
    if out is None:
        return os.fdopen(os.dup(1), "wb")
    file = Path(out).expanduser()
    if file.is_dir() or file.resolve() == Path(source).resolve():
        raise InputError(f"--out needs a file other than the input, not {out!r}.")
    file.parent.mkdir(parents=True, exist_ok=True)
    is_special = file.is_symlink() or (file.exists() and not file.is_file())  # Such as /dev/stdout.
    return file.open("wb") if is_special else replacing(file)


def _as_arrow(cells: pd.Series, *, typed: bool) -> pa.Array:
    """In a type that will also hold later pieces. In CSV, labels are as Python spells them."""
    if not typed and (cells.dtype == object or cells.name == "prediction"):
        cells = cells.astype("str")
    try:
        array = pa.array(cells)
    except pa.ArrowInvalid, pa.ArrowTypeError:  # Cells of several types.
        array = pa.array(cells.astype("str"))
    if pa.types.is_dictionary(array.type):
        return array.cast(array.type.value_type)
    if pa.types.is_decimal128(array.type):
        return array.cast(pa.decimal128(38, array.type.scale))
    return array.cast(pa.large_string()) if pa.types.is_null(array.type) else array


class _CsvWriter:
    """Arrow writes numbers several times faster than pandas, but quotes all text or none."""

    def __init__(self, stream: IO[bytes], schema: pa.Schema) -> None:
        self._stream, self.schema = stream, schema
        pd.DataFrame(columns=schema.names).to_csv(stream, index=False)

    def write_table(self, table: pa.Table) -> None:
        # A spreadsheet may also split at a tab or a semicolon, and run what follows as a formula.
        needs_quotes = any(
            compute.any(compute.match_substring_regex(column, '[,;"\t\r\n]')).as_py()
            for column in table.columns
            if pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        )
        style = "needed" if needs_quotes else "none"
        options = csv.WriteOptions(include_header=False, quoting_style=style)
        written = pa.BufferOutputStream()
        csv.write_csv(table, written, options)
        self._stream.write(written.getvalue())

    def close(self) -> None:
        self._stream.flush()
