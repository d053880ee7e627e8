"""Read JSON: records, one to a line or in a list, or a table in one of pandas' layouts."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rarefind.config.settings import ReadSettings
from rarefind.errors import InputError
from rarefind.readers.conventions import Conventions
from rarefind.readers.nested import frame_of_records, with_types
from rarefind.readers.raw_table import RawTable
from rarefind.readers.size_limits import require_shape
from rarefind.readers.unpacking import DataFile

_FORM = 'It needs a record such as {"amount": 5, "class": "ok"} on each line, or a list of them.'


def read_json(file: DataFile, how: ReadSettings) -> RawTable:
    documents = list(_documents(file, file.lines(how.encoding)))
    records = _records(documents[0]) if len(documents) == 1 else documents
    if not records:
        raise InputError(f"{file} is empty.")
    if all(isinstance(record, list) for record in records):
        require_shape(file, len(records), max(map(len, records)))
        frame = with_types(pd.DataFrame(records, dtype=object))
        return RawTable(frame, Conventions("json"), has_header=False)
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{file} is JSON, but not a table of records. {_FORM}")
    require_shape(file, len(records), len(set().union(*records)))
    return RawTable(frame_of_records(records), Conventions("json"))


def _documents(file: DataFile, lines: list[str]) -> Iterator[Any]:
    text, decoder, end = "\n".join(lines).rstrip(), json.JSONDecoder(), 0
    while end < len(text):
        while text[end].isspace():
            end += 1
        try:
            document, end = decoder.raw_decode(text, end)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file}, line {error.lineno}, is not valid JSON: {error.msg}. {_FORM}"
            ) from None
        yield document


def _records(document: Any) -> list[Any]:
    """The rows of a file that is one JSON value."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    parts = list(document.values())
    if isinstance(rows := document.get("data"), list) and "columns" in document:
        return [dict(zip(document["columns"], row, strict=False)) for row in rows]
    tables = [part for part in parts if part and isinstance(part, list) and _all(part, dict)]
    if len(tables) == 1 and (len(parts) == 1 or tables[0] is rows):
        return tables[0]
    if _all(parts, list) and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if _all(parts, dict) and len({tuple(part) for part in parts}) == 1:
        if all(map(str.isdigit, document)) and not all(map(str.isdigit, parts[0])):
            return parts  # By row: {"0": {"amount": 5}, "1": {"amount": 7}}.
        return [{name: part[row] for name, part in document.items()} for row in parts[0]]
    return [document]


def _all(values: list[Any], kind: type) -> bool:
    return all(isinstance(value, kind) for value in values)
