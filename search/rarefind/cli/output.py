"""Write a table in pieces, to a file that appears only once it is whole, or to standard output."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv
from pyarrow import parquet as arrow_parquet

from rarefind.errors import InputError
from rarefind.files import replacing


@contextmanager
def table_writer(
    out: str | None, source: str, *, parquet: bool
) -> Iterator[Callable[[pd.DataFrame], None]]:
    with ExitStack() as stack:
        stream = stack.enter_context(_opened(out, source))
        writers: list[Any] = []

        def write(frame: pd.DataFrame) -> None:
            table = _as_arrow(frame, typed=parquet)
            if not writers:
                kind = arrow_parquet.ParquetWriter if parquet else _CsvWriter
                writers.append(kind(stream, table.schema))
                stack.callback(writers[0].close)
            writers[0].write_table(table)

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


def _as_arrow(frame: pd.DataFrame, *, typed: bool) -> pa.Table:
    """In CSV, labels are written as Python spells them: `True`, and `1.0`."""
    as_text = [
        name
        for name, cells in frame.items()
        if cells.dtype == object or (name == "prediction" and not typed)
    ]
    frame = frame.astype(dict.fromkeys(as_text, "str"))
    frame.attrs = {}
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


class _CsvWriter:
    """Arrow writes numbers several times faster than pandas, but quotes all text or none."""

    def __init__(self, stream: IO[bytes], schema: pa.Schema) -> None:
        self._stream = stream
        pd.DataFrame(columns=schema.names).to_csv(stream, index=False)

    def write_table(self, table: pa.Table) -> None:
        written = pa.BufferOutputStream()
        try:
            csv.write_csv(
                table, written, csv.WriteOptions(include_header=False, quoting_style="none")
            )
        except pa.ArrowInvalid:  # Some text holds a comma, a quote or a line break.
            csv.write_csv(
                table, written := pa.BufferOutputStream(), csv.WriteOptions(include_header=False)
            )
        self._stream.write(written.getvalue())

    def close(self) -> None:
        self._stream.flush()
