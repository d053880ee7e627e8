"""Read JSON records: one to a line, or all in one list."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rarefind.config.settings import ReadSettings
from rarefind.errors import InputError
from rarefind.readers.size_limits import require_shape
from rarefind.readers.unpacking import DataFile

_FORM = 'It needs a record such as {"amount": 5, "class": "ok"} on each line, or a list of them.'


def read_json_lines(file: DataFile, how: ReadSettings) -> pd.DataFrame:
    records = list(_records(file, file.lines(how.encoding)))
    if not records:
        raise InputError(f"{file} is empty.")
    if not all(isinstance(record, dict) for record in records) or _is_by_column(records):
        raise InputError(f"{file} is JSON, but not a table of records. {_FORM}")
    records = [dict(_fields(record)) for record in records]
    require_shape(file, len(records), len(set().union(*records)))
    frame = pd.DataFrame(records)
    frame.attrs["from_text"] = True
    return frame


def _records(file: DataFile, lines: list[str]) -> Iterator[Any]:
    is_list = next(filter(None, lines), "").startswith("[")
    for number, text in enumerate(["\n".join(lines)] if is_list else lines):
        try:
            if text:
                yield from json.loads(text) if is_list else [json.loads(text)]
        except json.JSONDecodeError as error:
            raise InputError(
                f"{file}, line {number + error.lineno}, is not valid JSON: {error.msg}. {_FORM}"
            ) from None


def _is_by_column(records: list[dict[str, Any]]) -> bool:
    """As pandas writes a frame by default: {"amount": {"0": 5, "1": 7}}."""
    return len(records) == 1 and all(
        isinstance(value, list) or (isinstance(value, dict) and "".join(value).isdigit())
        for value in records[0].values()
    )


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested fields become columns such as `card.country`."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
