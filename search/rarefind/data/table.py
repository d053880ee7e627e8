"""The user's data as arrays: features, labels, and the columns with a special role."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import DataSettings
from rarefind.data.columns import Column, encode, encode_amounts, matching
from rarefind.data.conventions import conventions_of
from rarefind.data.identifiers import looks_like_identifier
from rarefind.data.inference import infer_column, looks_numeric
from rarefind.data.labels import UNLABELLED, Label, encode_labels, find_classes
from rarefind.data.positions import goes_by_position, is_nameless
from rarefind.errors import InputError, listed, plural
from rarefind.readers.cells import as_text, distinct, find_name
from rarefind.readers.size_limits import within_memory


@dataclass(frozen=True)
class Table:
    """Labelled rows. Those of a given test set come last."""

    target: str
    classes: list[Label]
    columns: list[Column]
    values: Array  # Rows by columns, as `Column.encode` gives them.
    labels: Array  # Positions in `classes`.
    positions: Array  # Each row's place in its file, from 0.
    inputs: list[str]  # Every column but the target, for input that has no column names.
    test_rows: int = 0
    cost_column: str | None = None
    weights: Array | None = None
    groups: Array | None = None
    times: Array | None = None
    amounts: Array | None = None
    image_column: str | None = None
    image_paths: Array | None = None
    image_digests: Array | None = None  # Of each file's content.
    look_alikes: Array | None = None  # One code per set of near-identical images.
    target_position: int | None = None  # None if the labels came apart from the features.

    @property
    def own_rows(self) -> int:
        return len(self.labels) - self.test_rows

    @property
    def counts(self) -> Array:
        return np.bincount(self.labels[: self.own_rows], minlength=len(self.classes))

    def overview(self) -> dict[str, Any]:
        classes = dict(zip(map(str, self.classes), self.counts.tolist(), strict=True))
        sizes = {"rows": self.own_rows, "features": len(self.columns), "classes": classes}
        return sizes | ({"images": self.own_rows} if self.image_column else {})

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part, so that a change can be named."""
        parts = {f"column {self.target!r}": _digest(self.labels, self.classes)}
        for column, values in zip(self.columns, self.values.T, strict=True):
            parts[f"column {column.name!r}"] = _digest(
                values, column.words if column.kind == "category" else []
            )
        for role in ("weights", "groups", "times", "amounts"):
            if getattr(self, role) is not None:
                parts[f"the {role}"] = _digest(getattr(self, role), [])
        if self.image_digests is not None:
            parts["the images"] = _digest(np.empty(0), self.image_digests.tolist())
        return parts


def _digest(values: Array, words: list[Any]) -> str:
    content = np.where(np.isnan(values), np.inf, values + 0.0).tobytes() + repr(words).encode()
    return hashlib.sha256(content).hexdigest()[:16]


@within_memory()
def build_table(
    frame: pd.DataFrame,
    settings: DataSettings,
    *,
    test: pd.DataFrame | None = None,
    cost_column: str | None = None,
    image_column: str | None = None,
) -> tuple[Table, list[str]]:
    """Type and encode the data. The notes say what was left out or reinterpreted."""
    if frame.empty:
        raise InputError("The data has no rows.")
    if not (named := settings.target or frame.attrs.get("target")):
        raise InputError(f"Name the class column with --target. There are: {listed(frame, 40)}.")
    roles = {
        "target": named,
        "weight": settings.weight,
        "group": settings.group,
        "time": settings.time_column,
        "cost": cost_column,
        "image": image_column,
    }
    name = {role: _column_named(frame, at, f"{role} column") for role, at in roles.items() if at}
    if clash := [role for role in name if role != "target" and name[role] == name["target"]]:
        raise InputError(f"{name['target']!r} cannot be both the target and the {clash[0]} column.")
    _require_one_header(frame, name["target"])
    classes, notes = find_classes(frame[name["target"]], from_text="from_text" in frame.attrs)
    reserved = {column for role, column in name.items() if role != "cost"}
    columns, encoded = _feature_columns(frame, settings, reserved, name.get("cost"), notes)
    if not columns and not image_column:
        raise InputError(" ".join(["No feature columns are left.", *notes]))

    target, parts, labels = name["target"], [], []
    for part in [frame] if test is None else [frame, _like_training(test, frame, target)]:
        matching(part, [*(column.name for column in columns), *name.values()])
        codes = encode_labels(_cells([part], target), classes)
        if unlabelled := int((codes == UNLABELLED).sum()):
            notes.append(f"{plural(unlabelled, 'row')} without a label: left out.")
        parts.append(part[codes != UNLABELLED] if unlabelled else part)
        labels.append(codes)
    if test is not None and len(set(np.unique(labels[1])) - {UNLABELLED}) < 2:
        raise InputError("The test set needs labelled rows of at least two classes.")
    own_rows, codes = len(parts[0]), np.concatenate(labels)
    values = np.empty((sum(map(len, parts)), len(columns)), order="F")
    for index in range(len(columns)):
        values[:own_rows, index] = encoded.pop(0)[labels[0] != UNLABELLED]
    if test is not None:
        values[own_rows:] = encode(parts[1], columns)
    amounts = {
        role: np.concatenate([encode_amounts(part, name[role], role, columns) for part in parts])
        for role in name.keys() & {"weight", "cost"}
    }
    table = Table(
        target=target,
        classes=classes,
        columns=columns,
        values=values,
        labels=codes[codes != UNLABELLED],
        positions=np.concatenate([part.index for part in parts]),
        inputs=[column for column in frame.columns if column != target],
        cost_column=name.get("cost"),
        image_column=name.get("image"),
        test_rows=len(values) - own_rows,
        weights=amounts.get("weight"),
        amounts=amounts.get("cost"),
        groups=_group_codes(_cells(parts, name["group"])) if "group" in name else None,
        times=_times(parts, name["time"]) if "time" in name else None,
        target_position=None if "target_joined" in frame.attrs else list(frame).index(target),
    )
    if table.weights is not None and not np.bincount(table.labels, table.weights).all():
        raise InputError(f"The weights in {name['weight']!r} are 0 for a whole class.")
    return table, notes


def _column_named(frame: pd.DataFrame, name: str, role: str) -> str:
    if name not in frame.columns and "from_text" in frame.attrs:
        if frame.shape[1] == 1 and "delimiter" in frame.attrs:
            raise InputError(
                f"The file reads as one column, so it has no {role} {name!r}. "
                "Name what is between its fields, such as with --delimiter space."
            )
        if is_nameless(frame.columns):
            raise InputError(
                f"The file has no header, so the {role} {name!r} must be a position from 0 to "
                f"{frame.shape[1] - 1}. If its first row does hold names, give --header yes."
            )
        if name.isdecimal() and int(name) < frame.shape[1]:
            raise InputError(
                f"The file has a header, so the {role} needs a name: position {name} is "
                f"{frame.columns[int(name)]!r}. If its first row is data, give --header no."
            )
    return find_name(frame.columns, name, role)


def _require_one_header(frame: pd.DataFrame, target: str) -> None:
    """Files joined end to end keep their headers, which would make a class of their own."""
    if "delimiter" not in frame.attrs or is_nameless(frame.columns):
        return
    repeats = np.logical_and.reduce([frame[name] == name for name in {target, *frame.columns[-3:]}])
    if repeats.any():
        raise InputError(f"Row {frame.index[repeats][0] + 1} repeats the header. Remove it.")


def _columns_named(frame: pd.DataFrame, names: list[str], key: str) -> set[str]:
    """`a, b` is two names, unless a column is called so."""
    split = (part for name in names for part in ([name] if name in frame else name.split(",")))
    return {_column_named(frame, name.strip(), f"column in `{key}`:") for name in split}


def _like_training(test: pd.DataFrame, frame: pd.DataFrame, target: str) -> pd.DataFrame:
    """Without a header on either side, a test set has the columns of the data, in order."""
    if "target_joined" in test.attrs:
        given, trained = list(test)[:-1], [name for name in frame if name != target]
    else:
        given, trained = list(test), list(frame)
    if not goes_by_position(given, trained):
        return test
    if len(given) != len(trained):
        raise InputError(
            f"The test set has {len(given)} columns and the data {len(trained)}. They are matched "
            "by position, since one of the two has no header (see --header)."
        )
    return test.rename(columns=dict(zip(given, trained, strict=True)))


def _cells(parts: list[pd.DataFrame], name: str) -> pd.Series:
    return pd.concat([part[matching(part, [name])[name]] for part in parts])


def _feature_columns(
    frame: pd.DataFrame,
    settings: DataSettings,
    reserved: set[str],
    cost: str | None,
    notes: list[str],
) -> tuple[list[Column], list[Array]]:
    dropped, kept, categorical = (
        _columns_named(frame, getattr(settings, key), key)
        for key in ("drop", "keep", "categorical")
    )
    columns, encoded, identifiers, table = [], [], [], conventions_of(frame)
    for name, cells in frame.items():
        if name in reserved or name in dropped:
            continue
        column, values = infer_column(name, cells, table, categorical=name in categorical)
        if column.kind == "category" and name not in categorical and looks_numeric(column.words):
            notes.append(f"{name!r} is mostly numbers, but has too many words to be read as such.")
        if name not in kept and name != cost and looks_like_identifier(column, values):
            identifiers.append(name)
            continue
        if strays := column.missing_words:
            notes.append(f"In the {column.kind}s of {name!r}, {listed(strays)} is read as missing.")
        columns.append(column)
        encoded.append(values)
    if identifiers:
        notes.append(
            f"Left out as identifiers, with a different value in almost every row: "
            f"{listed(identifiers)}. Use --keep to override."
        )
    return columns, encoded


def _group_codes(cells: pd.Series) -> Array:
    """A row without a group is a group of its own."""
    codes, values = distinct(cells)
    words = np.array([*map(as_text, values), ""], dtype=object)
    merged = pd.factorize(words)[0][codes]
    return np.where((words == "")[codes], len(words) + np.arange(len(codes)), merged)


def _times(parts: list[pd.DataFrame], name: str) -> Array:
    column, own = infer_column(name, parts[0][name], conventions_of(parts[0]))
    times = np.concatenate([own, *(encode(part, [column])[:, 0] for part in parts[1:])])
    if column.kind == "category" or not np.isfinite(times).all():
        cells, row = _cells(parts, name), int(np.argmin(np.isfinite(times)))
        raise InputError(
            f"The time column {name!r} needs a number or a date such as 2024-01-31 in every "
            f"row, but row {cells.index[row] + 1} has {as_text(cells.iloc[row])!r}."
        )
    return times
