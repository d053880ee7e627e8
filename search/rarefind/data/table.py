"""The user's data as arrays: features, labels, and the columns with a special role."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import DataSettings
from rarefind.data.columns import Column, encode, encode_amounts, infer_column, matched
from rarefind.data.identifiers import looks_like_identifier
from rarefind.data.labels import UNLABELLED, Label, encode_labels, find_classes
from rarefind.data.numbers import decimal_mark
from rarefind.data.sources import find_name
from rarefind.data.values import as_text, distinct
from rarefind.errors import InputError, listed, plural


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
    name = {
        role: find_name(frame.columns, at, f"{role} column") for role, at in roles.items() if at
    }
    if clash := [role for role in name if role != "target" and name[role] == name["target"]]:
        raise InputError(f"{name['target']!r} cannot be both the target and the {clash[0]} column.")
    classes, notes = find_classes(frame[name["target"]], from_text="from_text" in frame.attrs)
    reserved = {column for role, column in name.items() if role != "cost"}
    columns = _feature_columns(frame, settings, reserved, name.get("cost"), notes)
    if not columns and not image_column:
        raise InputError(" ".join(["No feature columns are left.", *notes]))

    parts, labels = [], []
    for part in [frame] if test is None else [frame, test]:
        part = matched(part, list(dict.fromkeys([*(c.name for c in columns), *name.values()])))
        codes = encode_labels(part[name["target"]], classes)
        if unlabelled := int((codes == UNLABELLED).sum()):
            notes.append(f"{plural(unlabelled, 'row')} without a label: left out.")
        parts.append(part[codes != UNLABELLED])
        labels.append(codes[codes != UNLABELLED])
    if test is not None and len(np.unique(labels[1])) < 2:
        raise InputError("The test set needs labelled rows of at least two classes.")
    special = pd.concat([part[list(set(name.values()))] for part in parts])
    table = Table(
        target=name["target"],
        classes=classes,
        columns=columns,
        values=np.concatenate([encode(part, columns) for part in parts]),
        labels=np.concatenate(labels),
        positions=special.index.to_numpy(),
        inputs=[column for column in frame.columns if column != name["target"]],
        cost_column=name.get("cost"),
        image_column=name.get("image"),
        test_rows=len(special) - len(parts[0]),
        weights=encode_amounts(special, name["weight"], "weight") if "weight" in name else None,
        amounts=encode_amounts(special, name["cost"], "cost") if "cost" in name else None,
        groups=_group_codes(special[name["group"]]) if "group" in name else None,
        times=_times(special[name["time"]]) if "time" in name else None,
    )
    if table.weights is not None and not np.bincount(table.labels, table.weights).all():
        raise InputError(f"The weights in {name['weight']!r} are 0 for a whole class.")
    return table, notes


def _feature_columns(
    frame: pd.DataFrame,
    settings: DataSettings,
    reserved: set[str],
    cost: str | None,
    notes: list[str],
) -> list[Column]:
    dropped, kept, categorical = (
        {find_name(frame.columns, name, f"column in `{key}`:") for name in getattr(settings, key)}
        for key in ("drop", "keep", "categorical")
    )
    columns, identifiers, decimal = [], [], decimal_mark(frame)
    for name in frame.columns:
        if name in reserved or name in dropped:
            continue
        column = infer_column(name, frame[name], decimal, categorical=name in categorical)
        if name not in kept and name != cost and looks_like_identifier(column, frame[name]):
            identifiers.append(name)
            continue
        if column.kind == "number" and column.words:
            notes.append(f"In the numbers of {name!r}, {listed(column.words)} is read as missing.")
        columns.append(column)
    if identifiers:
        notes.append(
            f"Left out as identifiers, with a different value in almost every row: "
            f"{listed(identifiers)}. Use --keep to override."
        )
    return columns


def _group_codes(cells: pd.Series) -> Array:
    """A row without a group is a group of its own."""
    codes, values = distinct(cells)
    words = np.array([*map(as_text, values), ""], dtype=object)
    merged = pd.factorize(words)[0][codes]
    return np.where((words == "")[codes], len(words) + np.arange(len(codes)), merged)


def _times(cells: pd.Series) -> Array:
    column = infer_column(str(cells.name), cells, None)
    times = column.encode(cells)
    if column.kind == "category" or not np.isfinite(times).all():
        row = int(np.argmin(np.isfinite(times)))
        raise InputError(
            f"The time column {cells.name!r} needs a number or a date such as 2024-01-31 in every "
            f"row, but row {cells.index[row] + 1} has {as_text(cells.iloc[row])!r}."
        )
    return times
