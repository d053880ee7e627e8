"""The arrays of a study: its table and splits, and out-of-fold scores."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import Column, stored_column
from rarefind.data.event_log import EventLog
from rarefind.data.splits import Splits
from rarefind.data.table import Table
from rarefind.errors import SearchError
from rarefind.files import replacing
from rarefind.record.folder import StudyFolder


def save_arrays(path: Path, **arrays: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        np.savez(file, **arrays)


def load_arrays(path: Path, known: Mapping[str, Array] = {}) -> dict[str, Array]:
    """Those that are `known` are not read again."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return {name: known[name] if name in known else archive[name] for name in archive}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise SearchError(f"{path} is missing or damaged: {error}") from None


def save_table(folder: StudyFolder, table: Table, splits: Splits) -> dict[str, Any]:
    """Write the arrays, and return the rest for the manifest.

    A study keeps its encoded rows and splits, so that it resumes without the original file.
    """
    parts = {f.name: getattr(whole, f.name) for whole in (table, splits) for f in fields(whole)}
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    with np.errstate(over="ignore"):
        if np.array_equal(half := table.values.astype(np.float32), table.values, equal_nan=True):
            arrays["values"] = half
    if texts := parts.pop("texts"):
        arrays["texts"] = np.frombuffer(json.dumps(texts).encode(), np.uint8)
    if table.events:
        arrays |= table.events.arrays()
        parts["events"] = table.events.written()
    save_arrays(folder.table_file, **arrays)
    rest = {name: part for name, part in parts.items() if name not in arrays}
    time_column = table.time_column and _written(table.time_column)
    return rest | {"columns": list(map(_written, table.columns)), "time_column": time_column}


def _written(column: Column) -> dict[str, Any]:
    return {"kind": column.kind} | asdict(column)


def load_table(folder: StudyFolder, values: Array | None = None) -> tuple[Table, Splits]:
    known = {} if values is None else {"values": values}
    parts: dict[str, Any] = folder.manifest()["table"] | load_arrays(folder.table_file, known)
    parts["columns"] = [stored_column(**column) for column in parts["columns"]]
    if parts.get("time_column"):
        parts["time_column"] = stored_column(**parts["time_column"])
    parts["values"] = parts["values"].astype(float, copy=False)
    if "texts" in parts:
        parts["texts"] = json.loads(parts["texts"].tobytes())
    if parts.get("events"):
        parts["events"] = EventLog.stored(parts["events"], parts)
    splits = Splits(**{f.name: parts.pop(f.name) for f in fields(Splits) if f.name in parts})
    return Table(**parts), splits


def save_scores(folder: StudyFolder, trial: int, probabilities: Array, decisions: Array) -> None:
    save_arrays(folder.scores_file(trial), probabilities=probabilities, decisions=decisions)


def has_scores(folder: StudyFolder, trial: int) -> bool:
    """A file that was cut short has lost its directory, which comes last."""
    return zipfile.is_zipfile(folder.scores_file(trial))


def load_scores(folder: StudyFolder, trial: int) -> tuple[Array, Array]:
    """A trial's out-of-fold probabilities and cross-fitted decisions."""
    arrays = load_arrays(folder.scores_file(trial))
    return arrays["probabilities"], arrays["decisions"].astype(int)
