"""Read CSV and its relatives as text. `columns.py` decides what the text means."""

import csv
import io
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
from clevercsv import Detector
from pyarrow import csv as arrow_csv

from rarefind.config.text import read_text
from rarefind.errors import InputError

_SAMPLE_LINES = 60


def read_delimited(file: Path) -> pd.DataFrame:
    text = read_text(file).replace("\r\n", "\n").replace("\r", "\n").strip("\n\x1a")
    if "\0" in text[:10_000]:
        raise InputError(f"{file} is not CSV, Parquet or ARFF. Save it in one of those forms.")
    lines = text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    dialect = Detector().detect("\n".join(lines[-20:]), delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","
    header, header_end = _header(file, lines, delimiter)
    frame = _cells(file, text, delimiter, len(header), skip=header_end)
    # Spreadsheets pad a table with empty rows below and unnamed empty columns.
    filled = frame != ""
    names = {i: name for i, name in enumerate(header) if name.strip() or filled.iloc[:, i].any()}
    frame = frame.iloc[:, list(names)][filled.any(axis=1)[::-1].cummax()[::-1]]
    frame.columns = [name.strip() or f"Unnamed: {i}" for i, name in names.items()]
    frame.attrs["from_text"] = True
    return frame


def _header(file: Path, lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """The first row that is as wide as the table, which passes over titles, and its last line."""
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True)
    rows = [(row, reader.line_num) for row in reader if any(map(str.strip, row))]
    if not rows:
        raise InputError(f"{file} is empty.")
    width = Counter(len(row) for row, _ in reversed(rows)).most_common(1)[0][0]
    for row, line in rows:
        if len(row) > width / 2 and sum(bool(cell.strip()) for cell in row) >= min(2, width - 1):
            return row, line
    return rows[0]


def _cells(file: Path, text: str, delimiter: str, width: int, *, skip: int) -> pd.DataFrame:
    ragged = []

    def refuse_unless_blank(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(f" \t{delimiter}"):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(i) for i in range(width)]
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(f"{text}\n\n".encode()),
            arrow_csv.ReadOptions(column_names=names, skip_rows=skip, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                invalid_row_handler=refuse_unless_blank,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{file} cannot be read as CSV: {error}") from None
        line = text.count("\n", 0, text.find(f"\n{ragged[0].text}")) + 2
        raise InputError(
            f"{file}, line {line}, has {ragged[0].actual_columns} fields where the header has "
            f"{width}: {ragged[0].text[:80]!r}."
        ) from None
