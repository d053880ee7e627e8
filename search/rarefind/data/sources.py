"""Turn whatever the user calls data into a `RawTable` with named columns."""

import math
import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rarefind.config.settings import DataSettings, ReadSettings
from rarefind.data.positions import Trained, names_for
from rarefind.errors import InputError, listed
from rarefind.readers.cells import find_name as find_name
from rarefind.readers.cells import folded, is_blank
from rarefind.readers.conventions import ROWS_SAMPLED
from rarefind.readers.files import read_path
from rarefind.readers.layout import UNNAMED
from rarefind.readers.memory import read_memory
from rarefind.readers.nested import flattened
from rarefind.readers.raw_table import RawTable
from rarefind.readers.size_limits import require_shape, within_memory


def read_raw(
    source: Any, how: ReadSettings | None = None, model: Trained | None = None
) -> RawTable:
    """Read a path, `example:NAME`, `openml:NAME`, a DataFrame, an array or one row.

    With a `model`, columns that have no names get those of its training table.
    """
    if isinstance(source, RawTable):
        return source
    (raw,) = _read(source, how or ReadSettings(), None, model)
    return raw if model or raw.is_typed else _without_padding(raw)


def read_frame(
    source: Any, how: ReadSettings | None = None, model: Trained | None = None
) -> pd.DataFrame:
    """Only the cells of `read_raw`. To encode them, use that: it knows how they were written."""
    return read_raw(source, how, model).frame


def read_pieces(
    source: Any, how: ReadSettings | None, rows: int, model: Trained | None = None
) -> Iterator[RawTable]:
    """What `read_raw` gives, in at least one piece of at most `rows` rows.

    CSV and Parquet are never whole in memory, so they may have any number of rows.
    """
    at_once = rows * math.ceil(ROWS_SAMPLED / rows)
    is_read = isinstance(source, RawTable)
    for raw in [source] if is_read else _read(source, how or ReadSettings(), at_once, model):
        for start in range(0, max(len(raw.frame), 1), rows):
            yield raw.with_frame(raw.frame.iloc[start : start + rows])


def with_target(raw: RawTable, y: Any, name: str | None) -> RawTable:
    """Join labels that came apart from their features, row by row."""
    frame, labels = raw.frame, y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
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
    return replace(raw, frame=joined, target=name, target_joined=True)


def _read(
    source: Any, how: ReadSettings, rows: int | None, model: Trained | None
) -> Iterator[RawTable]:
    """The first piece settles names and conventions for all, so that pieces read as the whole."""
    is_path = isinstance(source, str | os.PathLike)
    label = os.fspath(source) if is_path else "The table"
    target = [how.target] if isinstance(how, DataSettings) and how.target else []
    expected = model.input_names if model else target
    start, first = 0, None
    with within_memory():
        for raw in read_path(label, how, expected, rows) if is_path else [read_memory(source)]:
            # Beside `y`, or for a model that has no use for it, an index only labels the rows.
            frame = _with_index(raw.frame, None if (is_path or target) and not model else expected)
            if first is None:
                names, notes = _distinct_names(label, frame, target)
                if model:
                    names = names_for(raw.with_frame(frame.set_axis(names, axis=1)), model)
            frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(start, start + len(frame)))
            frame, nested = flattened(frame, expected if model else None)
            if rows is None:
                require_shape(label, *frame.shape)
            if first is None:
                shown = raw.conventions.shown_by(frame, how)
                first = replace(raw, conventions=shown, notes=raw.notes + notes)
            start += len(frame)
            yield replace(first, frame=frame, nested=frozenset(nested))


def _with_index(frame: pd.DataFrame, only: Collection[str] | None) -> pd.DataFrame:
    """A named index is a column, as it is in the CSV file that pandas writes."""
    levels = [
        name
        for name in frame.index.names
        if name is not None and name not in frame.columns and (only is None or str(name) in only)
    ]
    return frame.reset_index(levels) if levels else frame


def _distinct_names(
    source: str, frame: pd.DataFrame, target: list[str]
) -> tuple[list[str], tuple[str, ...]]:
    """A second `mean` becomes `mean.1`, as in pandas. A note says so."""
    names = [str(column).strip() for column in frame.columns]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if not repeated:
        return names, ()
    if doubled := [name for name in repeated if folded(name) in map(folded, target)]:
        raise InputError(f"{source} has more than one column named {listed(doubled)}, the target.")
    taken, seen, renamed = set(names), Counter[str](), []
    for at, name in enumerate(list(names)):
        if seen[name]:
            while f"{name}.{seen[name]}" in taken:
                seen[name] += 1
            names[at] = f"{name}.{seen[name]}"
            renamed.append(names[at])
        seen[name] += 1
    note = (
        f"More than one column is named {listed(repeated)}. All are read, the later ones as "
        f"{listed(renamed)}. Use --drop to leave one out."
    )
    return names, (note,)


def _without_padding(raw: RawTable) -> RawTable:
    """Spreadsheets leave empty columns with no name."""
    frame, names = raw.frame, list(raw.frame.columns)
    if not raw.has_header:
        while len(names) > 1 and is_blank(frame[names[-1]]):
            names.pop()
    names = [name for name in names if not (name.startswith(UNNAMED) and is_blank(frame[name]))]
    return raw if len(names) == frame.shape[1] else raw.with_frame(frame[names])
