"""Read CSV and its relatives as text. `columns.py` decides what the text means."""

import csv
import io
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from rarefind.config.settings import ReadSettings
from rarefind.data.batches import as_frames
from rarefind.data.layout import SAMPLE_ROWS, find_layout
from rarefind.data.limits import require_shape
from rarefind.data.unpacking import DataFile
from rarefind.errors import InputError

_BLOCK = 1 << 22  # In characters. No row may be longer.
_SNIFFED_CHARACTERS = 10_000
_DELIMITERS = ",;\t|"
_SPELT_OUT = {"tab": "\t", "space": " "}


def read_delimited(
    file: DataFile, how: ReadSettings, expected: Collection[str], rows: int | None
) -> Iterator[pd.DataFrame]:
    with file.open_text(how.encoding) as text:
        head = text.read(_BLOCK) + (line_end := text.readline(_BLOCK))
        if len(line_end) == _BLOCK:
            raise InputError(f"{file} is too large: it has a line of over {_BLOCK:,} characters.")
        dialect = _dialect(head, _SPELT_OUT.get(how.delimiter or "", how.delimiter), expected)
        sample, starts = _first_rows(head, dialect)
        layout = find_layout(file, sample, how.header, expected)
        if rows is None:
            require_shape(file, _estimated_rows(file, head), len(layout.names))
        data = head[starts[layout.start] :]
        batches = _batches(file, how, _Utf8(data, text), dialect, len(layout.names))
        if f"{dialect['delimiter']} {dialect['quotechar']}" in data[:_SNIFFED_CHARACTERS]:
            batches = (_unquoted(batch, dialect["quotechar"]) for batch in batches)
        for frame in as_frames(_without_blank_end(batches), _schema(len(layout.names)), rows):
            frame.columns = layout.names
            frame.attrs = {"from_text": True, "delimiter": dialect["delimiter"]}
            yield frame


def _dialect(head: str, delimiter: str | None, expected: Collection[str]) -> dict[str, Any]:
    lines = list(islice(io.StringIO(head.replace("\0", "")), 60))
    lines = lines[: 3 + bisect(list(accumulate(map(len, lines))), _SNIFFED_CHARACTERS)]
    # Lists inside cells can be more regular than the table, but the header has none.
    names = [name.casefold() for name in expected if not name.isdigit()][:3]
    headers = "".join(line for line in lines if any(name in line.casefold() for name in names))
    marks = delimiter or [mark for mark in _DELIMITERS if mark in headers] or _DELIMITERS
    found = Detector().detect("".join(lines), delimiters=list(marks))
    return {
        "delimiter": delimiter or (found and found.delimiter) or marks[0],
        "quotechar": "'" if found and found.quotechar == "'" else '"',
        "escapechar": "\\" if found and found.escapechar == "\\" else None,
    }


def _first_rows(head: str, dialect: dict[str, Any]) -> tuple[list[list[str]], list[int]]:
    """The rows, and where each starts, with the end of the last."""
    text, rows, starts = io.StringIO(head), [], [0]
    with suppress(csv.Error):  # A very long field ends the sample.
        for row in islice(csv.reader(text, skipinitialspace=True, **dialect), SAMPLE_ROWS):
            rows.append(row)
            starts.append(text.tell())
    return rows, starts


def _estimated_rows(file: DataFile, head: str) -> int:
    line_ends = max(file.first_bytes.count(end) for end in (b"\n", b"\r"))
    return max(head.count("\n"), line_ends * file.size // len(file.first_bytes))


class _Utf8(io.RawIOBase):
    """Text as the bytes that Arrow parses: what was read ahead, then the rest."""

    def __init__(self, ahead: str, rest: IO[str]) -> None:
        self._ahead, self._rest = ahead or "\n", rest  # Arrow refuses an empty stream.

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        text, self._ahead = self._ahead or self._rest.read(_BLOCK), ""
        return text.encode()


def _schema(width: int) -> pa.Schema:
    return pa.schema([(str(at), pa.large_string()) for at in range(width)])


def _batches(
    file: DataFile, how: ReadSettings, content: _Utf8, dialect: dict[str, Any], width: int
) -> Iterator[pa.RecordBatch]:
    ragged, schema, last_cell, count = [], _schema(width), "", 0

    def refuse_unless_blank(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{dialect['delimiter']}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        for batch in arrow_csv.open_csv(
            content,
            arrow_csv.ReadOptions(column_names=schema.names, block_size=8 * _BLOCK),
            arrow_csv.ParseOptions(
                delimiter=dialect["delimiter"],
                quote_char=dialect["quotechar"],
                escape_char=dialect["escapechar"] or False,
                newlines_in_values=True,
                invalid_row_handler=refuse_unless_blank,
            ),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
        ):
            if len(batch):
                last_cell, count = batch.column(width - 1)[-1].as_py(), count + len(batch)
                yield batch
    except pa.ArrowInvalid as error:
        if ragged:
            raise _ragged(file, how, ragged[0]) from None
        if "straddl" not in str(error):
            raise InputError(f"{file} cannot be read as CSV: {error}") from None
        raise InputError(f"{file} has a quote that is never closed, or a huge row.") from None
    # Arrow lets an open quote in the last column swallow the rest of the file.
    if last_cell.endswith("\n") and last_cell.count(dialect["delimiter"]) >= max(width - 1, 1):
        raise InputError(f"{file} has a quote in row {count:,} that is never closed.")


def _ragged(file: DataFile, how: ReadSettings, row: arrow_csv.InvalidRow) -> InputError:
    start = row.text.partition("\n")[0]
    with file.open_text(how.encoding) as text:
        line = next((at for at, found in enumerate(text, 1) if found.rstrip("\n") == start), "?")
    cause = "Is a quote left open?" if "\n" in row.text else "Mend the line, or give --delimiter."
    return InputError(
        f"{file}, line {line}, has {row.actual_columns} fields where the table has "
        f"{row.expected_columns}: {start[:80]!r}. {cause}"
    )


def _unquoted(batch: pa.RecordBatch, quote: str) -> pa.RecordBatch:
    """Arrow takes a quote that follows a space for part of the cell."""
    pattern = f"^ +{quote}(.*){quote} *$"
    columns = [pc.replace_substring_regex(column, pattern, r"\1") for column in batch.columns]
    return pa.record_batch(columns, schema=batch.schema)


def _without_blank_end(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Spreadsheets pad a table with empty rows. One inside the table keeps its place."""
    blank: list[pa.RecordBatch] = []
    for batch in batches:
        end = 0
        for column in batch.columns:
            if len(filled := pc.indices_nonzero(pc.not_equal(column[end:], ""))):
                end += filled[-1].as_py() + 1
            if end == len(batch):
                break
        if end:
            yield from (*blank, batch[:end])
            blank = []
        if end < len(batch):
            blank.append(batch[end:])
