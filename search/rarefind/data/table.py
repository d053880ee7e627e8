"""The user's data as arrays: features, labels, and the columns with a special role."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import DataSettings
from rarefind.data.clock import Clock
from rarefind.data.columns import (
    UNSEEN,
    CategoryColumn,
    Column,
    NumberColumn,
    Sample,
    TextColumn,
    codes,
    encode,
    encode_amounts,
    infer_column,
    texts_of,
)
from rarefind.data.episodes import episodes
from rarefind.data.event_log import EventLog
from rarefind.data.identifiers import looks_like_identifier
from rarefind.data.labels import UNLABELLED, Label, against_the_rest, encode_labels, find_classes
from rarefind.data.overview import Overview
from rarefind.data.positions import goes_by_position
from rarefind.errors import InputError, listed, plural
from rarefind.readers.cells import as_text, find_name
from rarefind.readers.raw_table import RawTable, as_raw
from rarefind.readers.size_limits import within_memory

_KIND_SETTINGS: dict[str, type[Column]] = {
    "categorical": CategoryColumn,
    "numeric": NumberColumn,
    "text": TextColumn,
}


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
    time_column: Column | None = None
    amounts: Array | None = None
    image_column: str | None = None
    image_paths: Array | None = None
    image_digests: Array | None = None  # Of each file's content.
    look_alikes: Array | None = None  # One code per set of near-identical images.
    new_codes: Array | None = None  # The test set's cells that are no level, column by column.
    target_position: int | None = None  # None if the labels came apart from the features.
    texts: dict[str, list[str]] = field(default_factory=dict)  # `values` has only their lengths.
    events: EventLog | None = None  # Where entities are named.
    label_delay: int | None = None  # In the ticks of `clock`.
    unlabelled_times: Array | None = None  # Of the rows that were left out for lack of a label.

    @property
    def own_rows(self) -> int:
        return len(self.labels) - self.test_rows

    @property
    def counts(self) -> Array:
        return np.bincount(self.labels[: self.own_rows], minlength=len(self.classes))

    @cached_property
    def clock(self) -> Clock:
        assert self.time_column is not None
        assert self.times is not None
        return Clock.fit(self.time_column, self.times[: self.own_rows])

    @cached_property
    def episodes(self) -> Array | None:
        if self.events is None or self.times is None:
            return None
        ids = self.events.codes[: self.events.entities, : len(self.labels)]
        return episodes(ids, self.times, self.labels != self.counts.argmax())

    def new_codes_in(self, column: int) -> list[str]:
        """In the order of their rows."""
        categories = [isinstance(each, CategoryColumn) for each in self.columns]
        counts = (self.values[self.own_rows :] == UNSEEN).sum(axis=0) * categories
        start = counts[:column].sum()
        return [] if self.new_codes is None else self.new_codes[start:][: counts[column]].tolist()

    def comparable(self) -> Array:
        """`values`, with a code in place of each text's length: equal cells mean equal input."""
        values = self.values.copy(order="F") if self.texts else self.values
        for at, column in enumerate(self.columns):
            if texts := self.texts.get(column.name):
                seen: dict[str, int] = {}
                values[:, at] = [seen.setdefault(t, len(seen)) if t else np.nan for t in texts]
        return values

    def overview(self) -> Overview:
        classes = dict(zip(map(str, self.classes), self.counts.tolist(), strict=True))
        sizes = Overview(rows=self.own_rows, features=len(self.columns), classes=classes)
        if self.image_column:
            sizes["images"] = self.own_rows
        return sizes

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part, so that a change can be named."""
        parts = {f"column {self.target!r}": _digest(self.labels, self.classes)}
        for column, values in zip(self.columns, self.values.T, strict=True):
            levels = column.levels if isinstance(column, CategoryColumn) else []
            parts[f"column {column.name!r}"] = _digest(values, self.texts.get(column.name, levels))
        for role in ("weights", "groups", "times", "amounts"):
            if getattr(self, role) is not None:
                parts[f"the {role}"] = _digest(getattr(self, role), [])
        if events := self.events:
            halves = events.codes.view(np.uint32)
            parts["the history"] = _digest(halves, [_digest(events.unlabelled, [])])
        if self.image_digests is not None:
            parts["the images"] = _digest(np.empty(0), self.image_digests.tolist())
        return parts


def _digest(values: Array, words: list[Any]) -> str:
    content = np.where(np.isnan(values), np.inf, values + 0.0).tobytes() + repr(words).encode()
    return hashlib.sha256(content).hexdigest()[:16]


@within_memory()
def build_table(
    data: RawTable | pd.DataFrame,
    settings: DataSettings,
    *,
    test: RawTable | pd.DataFrame | None = None,
    like: Table | None = None,
    cost_column: str | None = None,
    image_column: str | None = None,
) -> tuple[Table, list[str]]:
    """Type and encode the data. The notes say what was left out or reinterpreted.

    `like` is the table of a stored study, whose columns and classes keep their meaning.
    """
    raw = as_raw(data)
    if (frame := raw.frame).empty:
        raise InputError("The data has no rows.")
    if not (named := settings.target or raw.target):
        raise InputError(f"Name the class column with --target. There are: {listed(frame, 40)}.")
    roles = {
        "target": named,
        "weight": settings.weight,
        "group": settings.group,
        "time": settings.time_column,
        "cost": cost_column,
        "image": image_column,
    }
    name = {role: _column_named(raw, at, f"{role} column") for role, at in roles.items() if at}
    if clash := [role for role in name if role != "target" and name[role] == name["target"]]:
        raise InputError(f"{name['target']!r} cannot be both the target and the {clash[0]} column.")
    entities = sorted(_columns_named(raw, settings.entity, "entity"))
    if clash := [role for role in name if name[role] in entities and role != "group"]:
        raise InputError(f"{name[clash[0]]!r} cannot be both an entity and the {clash[0]} column.")
    _require_one_header(raw, name["target"])
    notes: list[str] = []
    if like:
        classes, columns = like.classes, like.columns
        encoded = list(encode(raw, columns).T)
    else:
        as_written = name["target"] in _columns_named(raw, settings.keep, "keep")
        classes, notes = find_classes(
            frame[name["target"]], from_text=not raw.is_typed, as_written=as_written
        )
        notes = [*raw.notes, *notes]
        if settings.positive is not None and len(classes) > 2:
            classes, note = against_the_rest(classes, settings.positive)
            notes.append(note)
        reserved = {column for role, column in name.items() if role != "cost"}
        reserved |= set(entities) - _columns_named(raw, settings.keep, "keep")
        columns, encoded = _feature_columns(raw, settings, reserved, name.get("cost"), notes)
    if not columns and not image_column and not entities:
        raise InputError(" ".join(["No feature columns are left.", *notes]))

    target, parts, labels, others = name["target"], [], [], []
    for part in [raw] if test is None else [raw, _like_training(as_raw(test), raw, target)]:
        part.select([*(column.name for column in columns), *name.values(), *entities])
        found = encode_labels(part.cells(target), classes)
        if unlabelled := int((found == UNLABELLED).sum()):
            fate = "used as history only" if entities else "left out"
            notes.append(f"{plural(unlabelled, 'row')} without a label: {fate}.")
            others.append(part.with_frame(part.frame[found == UNLABELLED]))
        parts.append(part.with_frame(part.frame[found != UNLABELLED]) if unlabelled else part)
        labels.append(found)
    if test is not None and len(set(np.unique(labels[1])) - {UNLABELLED}) < 2:
        raise InputError("The test set needs labelled rows of at least two classes.")
    own_rows, found = len(parts[0].frame), np.concatenate(labels)
    values = np.empty((sum(len(part.frame) for part in parts), len(columns)), order="F")
    for index in range(len(columns)):
        values[:own_rows, index] = encoded.pop(0)[labels[0] != UNLABELLED]
    if test is not None:
        for index, cells in enumerate(parts[1].select([column.name for column in columns])):
            values[own_rows:, index] = _test_values(columns[index], cells, parts[1], notes)
    amounts = {
        role: np.concatenate([encode_amounts(part, name[role], role, columns) for part in parts])
        for role in name.keys() & {"weight", "cost"}
    }
    time_column, times = _times(parts, name["time"]) if "time" in name else (None, None)
    table = Table(
        target=target,
        classes=classes,
        columns=columns,
        values=values,
        labels=found[found != UNLABELLED],
        positions=np.concatenate([part.frame.index for part in parts]),
        inputs=[column for column in frame.columns if column != target],
        cost_column=name.get("cost"),
        image_column=name.get("image"),
        test_rows=len(values) - own_rows,
        weights=amounts.get("weight"),
        amounts=amounts.get("cost"),
        groups=group_codes(parts, name["group"]) if "group" in name else None,
        times=times,
        time_column=time_column,
        new_codes=None if test is None else _new_codes(parts[1], columns, values[own_rows:]),
        target_position=None if raw.target_joined else list(frame).index(target),
        texts={
            column.name: [text for part in parts for text in texts_of(part.cells(column.name))]
            for column in columns
            if isinstance(column, TextColumn)
        },
    )
    if table.weights is not None and not np.bincount(table.labels, table.weights).all():
        raise InputError(f"The weights in {name['weight']!r} are 0 for a whole class.")
    if time_column:
        table = _as_events(table, parts, others, entities, settings.label_delay)
    return table, notes


def _as_events(
    table: Table,
    labelled: list[RawTable],
    unlabelled: list[RawTable],
    entities: list[str],
    delay: str | None,
) -> Table:
    """A row that has neither a label nor a time is no one's history."""
    clock, timed, times = table.clock, [], [np.empty(0)]
    for part in unlabelled:
        own = encode(part, [clock.column])[:, 0]
        timed.append(part.with_frame(part.frame[np.isfinite(own)]))
        times.append(own[np.isfinite(own)])
    return replace(
        table,
        events=EventLog.of(labelled, timed, entities, table.columns) if entities else None,
        label_delay=None if delay is None else clock.length(delay, "`label_delay`"),
        unlabelled_times=np.concatenate(times),
    )


def _column_named(raw: RawTable, name: str, role: str) -> str:
    frame = raw.frame
    if name not in frame.columns and not raw.is_typed:
        if frame.shape[1] == 1 and raw.conventions.delimiter:
            raise InputError(
                f"The file reads as one column, so it has no {role} {name!r}. "
                "Name what is between its fields, such as with --delimiter space."
            )
        if not raw.has_header:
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


def _require_one_header(raw: RawTable, target: str) -> None:
    """Files joined end to end keep their headers, which would make a class of their own."""
    if not raw.conventions.delimiter or not raw.has_header:
        return
    frame = raw.frame
    repeats = np.logical_and.reduce([frame[name] == name for name in {target, *frame.columns[-3:]}])
    if repeats.any():
        raise InputError(f"Row {frame.index[repeats][0] + 1} repeats the header. Remove it.")


def _columns_named(raw: RawTable, names: list[str], key: str) -> set[str]:
    """`a, b` is two names, unless a column is called so. A record's name is all its fields."""
    named = set()
    for given in names:
        for name in map(str.strip, [given] if given in raw.frame else given.split(",")):
            if name in raw.nested:
                named |= {column for column in raw.frame if column.startswith(f"{name}.")}
            else:
                named.add(_column_named(raw, name, f"column in `{key}`:"))
    return named


def _like_training(test: RawTable, raw: RawTable, target: str) -> RawTable:
    """Without a header on either side, a test set has the columns of the data, in order."""
    given, trained = list(test.frame), list(raw.frame)
    if test.target_joined:
        given, trained = given[:-1], [name for name in trained if name != target]
    if not goes_by_position(given, test.has_header, trained):
        return test
    if len(given) != len(trained):
        raise InputError(
            f"The test set has {len(given)} columns and the data {len(trained)}. They are matched "
            "by position, since one of the two has no header (see --header)."
        )
    return test.with_frame(test.frame.rename(columns=dict(zip(given, trained, strict=True))))


def _feature_columns(
    raw: RawTable,
    settings: DataSettings,
    reserved: set[str],
    cost: str | None,
    notes: list[str],
) -> tuple[list[Column], list[Array]]:
    dropped, kept = (_columns_named(raw, getattr(settings, key), key) for key in ("drop", "keep"))
    declared = _declared_kinds(raw, settings)
    columns, encoded, identifiers = [], [], []
    for name, cells in raw.frame.items():
        if name in reserved or name in dropped:
            continue
        sample = Sample(name, cells, raw.conventions, is_kept=name in kept or name == cost)
        column, values = infer_column(
            sample, declared.get(name, NumberColumn if name == cost else None)
        )
        is_wanted = sample.is_kept or declared.get(name) is NumberColumn
        if not is_wanted and looks_like_identifier(column, values):
            identifiers.append(name)
            notes += [note for note in sample.notes if "--numeric" in note]
            continue
        notes += sample.notes
        columns.append(column)
        encoded.append(values)
    if identifiers:
        notes.append(
            f"Left out as identifiers, with a different value in almost every row: "
            f"{listed(identifiers)}. Use --keep to override."
        )
    return columns, encoded


def _declared_kinds(raw: RawTable, settings: DataSettings) -> dict[str, type[Column]]:
    declared: dict[str, type[Column]] = {}
    for key, kind in _KIND_SETTINGS.items():
        for name in _columns_named(raw, getattr(settings, key), key):
            if declared.setdefault(name, kind) is not kind:
                raise InputError(
                    f"{name!r} cannot be both a {declared[name].kind} and a {kind.kind}."
                )
    return declared


def group_codes(parts: list[RawTable], name: str) -> Array:
    """A row without a group is a group of its own."""
    words = np.concatenate([codes(part.cells(name)) for part in parts])
    named = words != ""
    groups, levels = pd.factorize(pd.Series(words).where(named))
    return np.where(named, groups, len(levels) + 1 + np.arange(len(words)))


def _test_values(column: Column, cells: pd.Series, test: RawTable, notes: list[str]) -> Array:
    values, odd = column.read(cells, test.conventions)
    if odd and not isinstance(column, CategoryColumn):
        said = f"In the test set's {column.kind}s of {column.name!r}, {listed(odd, 3)}"
        if odd.total() > len(cells) / 2:
            raise InputError(f"{said} cannot be read, nor can most of its cells.")
        notes.append(f"{said} is read as missing ({plural(odd.total(), 'cell')}).")
    return values


def _new_codes(test: RawTable, columns: list[Column], values: Array) -> Array:
    found = [
        codes(test.cells(column.name)[own == UNSEEN])
        for column, own in zip(columns, values.T, strict=True)
        if isinstance(column, CategoryColumn)
    ]
    return np.concatenate([[], *found]).astype(str)


def _times(parts: list[RawTable], name: str) -> tuple[Column, Array]:
    sample = Sample(name, parts[0].cells(name), parts[0].conventions, is_kept=True)
    column, own = infer_column(sample)
    if isinstance(column, CategoryColumn | TextColumn):  # Such as 000123, or nanoseconds.
        column, own = infer_column(sample, NumberColumn)
    times = np.concatenate([own, *(encode(part, [column])[:, 0] for part in parts[1:])])
    if not np.isfinite(times).all():
        cells = pd.concat([part.cells(name) for part in parts])
        row = int(np.argmin(np.isfinite(times)))
        raise InputError(
            f"The time column {name!r} needs a number or a date such as 2024-01-31 in every "
            f"row, but row {cells.index[row] + 1} has {as_text(cells.iloc[row])!r}."
        )
    return column, times
