"""Read CSV and its relatives as text. Each column decides what its text means."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rarefind.config.settings import ReadSettings
from rarefind.errors import InputError, listed
from rarefind.readers.conventions import Conventions
from rarefind.readers.dialect import Dialect, sniff
from rarefind.readers.layout import SAMPLE_ROWS, find_layout
from rarefind.readers.raw_table import RawTable
from rarefind.readers.record_batches import as_frames
from rarefind.readers.size_limits import require_shape
from rarefind.readers.unpacking import DataFile

_BLOCK = 1 << 22  # In characters. No line or field may be longer.


def read_delimited(
    file: DataFile, how: ReadSettings, expected: Collection[str], rows: int | None
) -> Iterator[RawTable]:
    with file.open_text(how.encoding) as text:
        head = _lines(file, text, _BLOCK)
        notes = () if how.encoding or text.encoding != "cp1252" else _on_accents(file, head)
        dialect = sniff(head, how.delimiter, expected)
        head = dialect.without_stray_quotes(head, fields := dialect.usual_fields(head))
        sample, starts = dialect.first_rows(head, SAMPLE_ROWS)
        layout = find_layout(file, sample, how.header, expected)
        if rows is None:
            require_shape(file, _estimated_rows(file), len(layout.names))
        schema = pa.schema([(str(at), pa.large_string()) for at in range(len(layout.names))])
        batches = (
            batch
            for block, line in _blocks(file, text, dialect, fields, head, starts[layout.start])
            for batch in _parsed(file, block, line, dialect, schema)
        )
        if f"{dialect.delimiter} {dialect.quotechar}" in head[: starts[-1]]:
            batches = (_unquoted(batch, dialect.quotechar) for batch in batches)
        for frame in as_frames(_without_blank_end(batches), schema, rows):
            frame.columns = layout.names
            written = Conventions("text", dialect.delimiter)
            yield RawTable(frame, written, layout.has_header, notes=notes)


def _on_accents(file: DataFile, head: str) -> tuple[str, ...]:
    words = dict.fromkeys(re.findall(r"\b\w*[\xaa-\u017e]\w*", head[:100_000]))
    note = (
        f"{file} is not Unicode, and is read as Windows-1252: {listed(words, 3)}. If those accents "
        "are wrong, name its code page with --encoding, such as cp1250."
    )
    return (note,) if words else ()


def _estimated_rows(file: DataFile) -> int:
    line_ends = max(file.first_bytes.count(end) for end in (b"\n", b"\r"))
    return line_ends * file.size // len(file.first_bytes)


def _lines(file: DataFile, text: IO[str], characters: int) -> str:
    """That many characters, and the rest of their last line."""
    start, rest = text.read(characters), text.readline(_BLOCK)
    if len(rest) == _BLOCK:
        raise InputError(f"{file} is too large: it has a line of over {_BLOCK:,} characters.")
    return start + rest


def _blocks(
    file: DataFile, text: IO[str], dialect: Dialect, fields: int, head: str, start: int
) -> Iterator[tuple[str, int]]:
    """Whole rows, with the number of their first line.

    Arrow's own streaming reads ahead on a thread, which can abort Python when it exits.
    """
    block, line = head[start:] or _lines(file, text, _BLOCK), 1 + head.count("\n", 0, start)
    while block:
        block = dialect.without_stray_quotes(block, fields)
        at = dialect.open_quote(block, 0)
        while at is not None:
            if len(block) - at > _BLOCK or not (more := _lines(file, text, len(block) - at)):
                line += block.count("\n", 0, at)
                raise InputError(f"{file}, line {line}, has a quote that is never closed.")
            block = block[:at] + dialect.without_stray_quotes(block[at:] + more, fields)
            at = dialect.open_quote(block, at)
        yield block, line
        block, line = _lines(file, text, _BLOCK), line + block.count("\n")


def _parsed(
    file: DataFile, block: str, line: int, dialect: Dialect, schema: pa.Schema
) -> list[pa.RecordBatch]:
    ragged, content = [], block.encode()

    def refuse_unless_blank(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{dialect.delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=schema.names
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quotechar,
                escape_char=dialect.escapechar or False,
                newlines_in_values=True,
                invalid_row_handler=refuse_unless_blank,
            ),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
        ).to_batches()
    except pa.ArrowInvalid:
        if not ragged:
            raise
    row = ragged[0]
    line += block.count("\n", 0, f"\n{block}\n".find(f"\n{row.text}\n"))
    cause = "Is a quote left open?" if "\n" in row.text else "Mend the line, or give --delimiter."
    raise InputError(
        f"{file}, line {line}, has {row.actual_columns} fields where the table has "
        f"{len(schema)}: {row.text[:80]!r}. {cause}"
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
