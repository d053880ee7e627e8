"""Turn whatever the user calls data into a DataFrame with named columns."""

import math
import os
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarefind.config.settings import DataSettings, ReadSettings
from rarefind.config.text import existing
from rarefind.data.conventions import ROWS_SAMPLED, conventions_of
from rarefind.data.positions import Trained, is_nameless, names_for
from rarefind.errors import InputError, listed
from rarefind.readers.arff import is_arff, read_arff
from rarefind.readers.cells import find_name as find_name
from rarefind.readers.cells import is_blank
from rarefind.readers.json_lines import read_json_lines
from rarefind.readers.layout import UNNAMED
from rarefind.readers.public import read_example, read_openml
from rarefind.readers.size_limits import require_shape, within_memory
from rarefind.readers.unpacking import DAMAGE, data_file

_PUBLIC = {"example": read_example, "openml": read_openml}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_frame(
    source: Any, how: ReadSettings | None = None, model: Trained | None = None
) -> pd.DataFrame:
    """Read a path, `example:NAME`, `openml:NAME`, a DataFrame or an array.

    With a `model`, columns that have no names get those of its training table.
    """
    (frame,) = _read(source, how or ReadSettings(), None, model)
    return frame if model or "from_text" not in frame.attrs else _without_padding(frame)


def read_pieces(
    source: Any, how: ReadSettings | None, rows: int, model: Trained | None = None
) -> Iterator[pd.DataFrame]:
    """What `read_frame` gives, in at least one piece of at most `rows` rows.

    CSV and Parquet are never whole in memory, so they may have any number of rows.
    """
    at_once = rows * math.ceil(ROWS_SAMPLED / rows)
    for frame in _read(source, how or ReadSettings(), at_once, model):
        for start in range(0, max(len(frame), 1), rows):
            piece = frame.iloc[start : start + rows]
            piece.attrs["first_row"] = piece.index.start
            yield piece


def with_target(frame: pd.DataFrame, y: Any, name: str | None) -> pd.DataFrame:
    """Join labels that came apart from their features, row by row."""
    labels = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    if not isinstance(labels, pd.Series):
        labels = np.asarray(labels, dtype=object if isinstance(labels, list) else None)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim != 1 or len(labels) != len(frame):
        raise InputError(
            f"`y` needs one label for each of {len(frame):,} rows, not {labels.shape}."
        )
    name = name or str(getattr(labels, "name", None) or "target")
    if name in frame.columns:
        raise InputError(f"The features hold a column {name!r}, which is the target's name too.")
    joined = frame.assign(**{name: pd.Series(labels).reset_index(drop=True).infer_objects()})
    joined.attrs = {"target": name, "target_joined": True, "conventions": conventions_of(frame)}
    return joined


def _read(
    source: Any, how: ReadSettings, rows: int | None, model: Trained | None
) -> Iterator[pd.DataFrame]:
    """The first frame settles names and conventions for all, so that pieces read as the whole."""
    is_path = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_path else "The table"
    target = [how.target] if isinstance(how, DataSettings) and how.target else []
    expected = model.input_names if model else target
    head = None
    with within_memory():
        for frame in _read_path(name, how, expected, rows) if is_path else [_from_memory(source)]:
            if head is None:
                head, start = _named_head(name, frame, how, model), frame.attrs.get("first_row", 0)
            if rows is None:
                require_shape(name, *frame.shape)
            read = frame.set_axis(head.columns, axis=1)
            read.index, read.attrs = pd.RangeIndex(start, start + len(frame)), head.attrs
            start += len(frame)
            yield read


def _named_head(
    source: str, frame: pd.DataFrame, how: ReadSettings, model: Trained | None
) -> pd.DataFrame:
    names = [str(column).strip() for column in frame.columns]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source} has more than one column named {listed(repeated)}.")
    head = frame.head(ROWS_SAMPLED).set_axis(names, axis=1)
    if model:
        head.columns = names_for(head, model)
    head.attrs["conventions"] = conventions_of(head).settled_by(how)
    return head


def _without_padding(frame: pd.DataFrame) -> pd.DataFrame:
    """Spreadsheets leave empty columns with no name."""
    names = list(frame.columns)
    if is_nameless(names):
        while len(names) > 1 and is_blank(frame[names[-1]]):
            names.pop()
    names = [name for name in names if not (name.startswith(UNNAMED) and is_blank(frame[name]))]
    return frame if len(names) == frame.shape[1] else frame[names]


def _from_memory(data: Any) -> pd.DataFrame:
    if len(shape := getattr(data, "shape", ())) == 2:
        require_shape("The table", *shape)
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    try:
        if hasattr(data, "toarray"):
            return pd.DataFrame(data.toarray(), copy=False)
        return pd.DataFrame(data).infer_objects()
    except (ValueError, TypeError) as error:
        raise InputError(f"A {type(data).__name__} cannot be read as a table: {error}") from None


def _read_path(
    source: str, how: ReadSettings, expected: Collection[str], rows: int | None
) -> Iterator[pd.DataFrame]:
    """A reader whose library is slow to load is imported when its form turns up."""
    scheme, _, name = source.partition(":")
    if name and scheme in _PUBLIC:
        yield _PUBLIC[scheme](name)
        return
    with _refusing_damage(source):
        if (path := existing(source)).is_dir():
            from rarefind.readers.parquet import read_parquet_folder

            yield from read_parquet_folder(path, rows)
            return
        file = data_file(path, whole=rows is None)
        if file.suffix in (".parquet", ".pq") or file.first_bytes.startswith(b"PAR1\x15"):
            from rarefind.readers.parquet import read_parquet

            yield from read_parquet(file, rows)
        elif file.suffix in _WORKBOOKS:
            from rarefind.readers.workbooks import read_workbook

            yield read_workbook(file, how, expected)
        elif file.suffix in (".jsonl", ".ndjson", ".json"):
            yield read_json_lines(file, how)
        elif is_arff(file):
            yield read_arff(file, how)
        else:
            from rarefind.readers.delimited import read_delimited

            yield from read_delimited(file, how, expected, rows)


@contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252 throughout. "
            "Name its code page with --encoding, such as cp1251 or gbk."
        ) from None
    except (*DAMAGE, pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"{source} cannot be read: {error}") from None
