"""Give each field of a nested record, and each place in a list of numbers, its own column."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rarefind.readers.cells import as_plain, is_blank, is_missing
from rarefind.readers.printed import unprinted
from rarefind.readers.size_limits import require_shape

_CELLS_TRIED = 20


def frame_of_records(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    return with_types(pd.DataFrame(records, dtype=object))


def with_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Types for columns of Python objects. A gap does not turn whole numbers into floats."""
    typed = frame.infer_objects()
    for at in np.flatnonzero((frame.dtypes == "object") & (typed.dtypes == "float64")):
        if (typed.iloc[:, at].abs() >= 2**53).any():
            typed.isetitem(at, frame.iloc[:, at])
    return typed


def flattened(frame: pd.DataFrame, used: Collection[str] | None) -> tuple[pd.DataFrame, set[str]]:
    """The frame with `card` as `card.country` and so on, and the names of such parents.

    `used` are the columns of a model, which then say what is to be opened and what to be kept.
    """
    wanted = {name[:at] for name in used or () for at, mark in enumerate(name) if mark == "."}
    if used is None:
        names = list(frame.select_dtypes(exclude=["number", "datetime", "bool", "category"]))
    else:
        names = [name for name in frame.columns if name in wanted]
    parents: set[str] = set()
    for name in names:
        if (fields := _fields(frame[name], is_wanted=name in wanted)) is None:
            continue
        fields, inner = flattened(fields.add_prefix(f"{name}.").set_axis(frame.index), used)
        fields = fields.drop(columns=frame.columns, errors="ignore")
        at = frame.columns.get_loc(name)
        before = frame.iloc[:, : at + (name in (used or ()))]
        frame = pd.concat([before, fields, frame.iloc[:, at + 1 :]], axis=1)
        parents |= {name, *inner}
    return frame, parents


def flat_record(record: Mapping[str, object], used: Sequence[str]) -> dict[str, object]:
    """What `flattened` makes of one row. A field that its record leaves out is a gap."""
    flat = dict(record)
    for name in used:
        for at in (at for at, mark in enumerate(name) if mark == "." and name not in flat):
            if (parent := name[:at]) not in flat:
                continue
            if isinstance(inner := _opened(flat[parent]), dict | list):
                flat = {f"{parent}.{key}": item for key, item in _items(inner)} | flat
            elif not is_missing(inner, marks=False):
                break
            flat.setdefault(f"{parent}.{name[at + 1 :].partition('.')[0]}", None)
    return flat


def _fields(cells: pd.Series, *, is_wanted: bool) -> pd.DataFrame | None:
    if is_wanted and is_blank(cells):
        return pd.DataFrame(index=cells.index)
    if not any(isinstance(_opened(cell), dict | list) for cell in _first_filled(cells)):
        return None
    values = [_opened(cell) for cell in cells]
    filled = [value for value in values if isinstance(value, dict | list)]
    if not is_wanted and not (_are_records(filled) or _are_vectors(filled)):
        return None
    if not is_wanted and len(filled) < len(cells[cells.notna() & (cells.astype("str") != "")]) / 2:
        return None
    records = [dict(_items(value)) for value in values]
    require_shape(f"Column {cells.name!r}", len(records), len(names := set().union(*records)))
    for record, value in zip(records, values, strict=True):
        if isinstance(value, str) and not is_missing(value):  # Each field then finds it odd.
            record |= dict.fromkeys(sorted(names), value)
    return frame_of_records(records)


def _first_filled(cells: pd.Series) -> list[Any]:
    filled = cells.dropna()
    if isinstance(cells.dtype, pd.StringDtype):
        filled = filled[filled != ""]
    return filled.head(_CELLS_TRIED).tolist()


def _opened(cell: object) -> object:
    """In CSV and Excel a record is text."""
    return unprinted(cell) if isinstance(cell, str) else as_plain(cell)


def _are_records(values: list[Any]) -> bool:
    return all(isinstance(value, dict) for value in values) and any(values)


def _are_vectors(values: list[Any]) -> bool:
    """Lists of numbers, all of one length. Other lists are each one level of a category."""
    return len(set(map(len, values))) == 1 and all(
        isinstance(value, list) and value and all(isinstance(x, Real | None) for x in value)
        for value in values
    )


def _items(value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((str(key), item) for key, item in pairs)
