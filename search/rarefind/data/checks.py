"""Notice, before the search, what would spoil its result."""

import os
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.class_sample import at_most_per_class
from rarefind.data.repeated_ids import find_repeated_id
from rarefind.data.split_units import identical_rows
from rarefind.data.table import Table
from rarefind.errors import listed, plural

_FEWEST_TO_ESTIMATE = 10
_FEWEST_TO_VOTE = 30
_FEWEST_TO_ACCUSE = 50
_ROWS_PER_CLASS = 1000
_MOST_NAMED = 20


def warnings_about(table: Table) -> list[str]:
    twins = identical_rows(table)
    return [
        *_idle_columns(table),
        *_giveaways(table, twins),
        *_conflicts(table, twins),
        *_tiny_classes(table),
    ]


def single_column_skill(table: Table, rows: Array) -> Array:
    """Per column, the balanced accuracy of labelling each row as the rows closest to it are."""
    rows = at_most_per_class(rows, table.labels, _ROWS_PER_CLASS)
    labels = table.labels[rows]
    sizes = np.bincount(labels)
    if np.count_nonzero(sizes) < 2:
        return np.zeros(len(table.columns))
    # Rows of a tiny class have no neighbours of their own, whatever the column.
    counted = sizes >= min(_FEWEST_TO_ESTIMATE, int(np.sort(sizes)[-2]))
    skill = np.zeros(len(table.columns))
    for index, values in enumerate(table.values[rows].T):
        guesses = _guesses(np.nan_to_num(values, nan=-1e300), labels, sizes)
        hits = np.bincount(labels, guesses == labels, minlength=len(sizes))
        skill[index] = np.mean(hits[counted] / sizes[counted])
    return skill


def _guesses(values: Array, labels: Array, sizes: Array) -> Array:
    """The class that a row's value is most typical of or, for a rare value, the closest row's."""
    order = np.argsort(values, kind="stable")
    gaps = np.diff(values[order], prepend=-np.inf, append=np.inf)
    ordered, guesses = labels[order], np.empty_like(labels)
    guesses[order] = np.where(gaps[:-1] <= gaps[1:], np.roll(ordered, 1), np.roll(ordered, -1))
    starts = np.flatnonzero(gaps)  # Of each run of equal values, and the end of the last.
    for run in np.flatnonzero(np.diff(starts) >= _FEWEST_TO_VOTE):
        tied = order[starts[run] : starts[run + 1]]
        votes = np.bincount(labels[tied], minlength=len(sizes))
        others = np.maximum(votes - 1, 0)  # No row's label may vote for itself.
        guesses[tied] = (others / np.maximum(sizes, 1)).argmax()
    return guesses


def _giveaways(table: Table, twins: Array) -> list[str]:
    rows = np.arange(table.own_rows)
    # Any precise column finds a row's copies, or its owner's other rows. So one stands for all.
    repeated = find_repeated_id(table, rows)
    for units in (twins, table.groups, repeated.codes if repeated else None):
        if units is not None:
            pairs = pd.Series(units[rows] * len(table.classes) + table.labels[rows])
            fewer = rows[~pairs.duplicated()]
            rows = fewer if len(fewer) >= _FEWEST_TO_ACCUSE else rows
    skill = single_column_skill(table, rows)
    return [
        f"Column {table.columns[index].name!r} alone gives away the target "
        f"({skill[index]:.0%} balanced accuracy). "
        "If it is not known when predicting, leave it out with --drop."
        for index in np.argsort(-skill, kind="stable")[:5]
        if skill[index] >= 0.97
    ]


def _idle_columns(table: Table) -> list[str]:
    values = table.comparable()[: table.own_rows]
    idle = ((values == values[0]) | (np.isnan(values) & np.isnan(values[0]))).all(axis=0)
    names = [column.name for column, same in zip(table.columns, idle, strict=True) if same]
    return [f"Empty or constant, so of no use: {listed(names, 5)}."] if names else []


def _conflicts(table: Table, codes: Array) -> list[str]:
    labels = pd.Series(table.labels[: table.own_rows])
    twins = labels.groupby(codes[: table.own_rows])
    conflicting = int((twins.transform("min") != twins.transform("max")).sum())
    if not conflicting:
        return []
    if table.image_paths is not None:
        return [_conflicting_images(table, table.image_paths, twins)]
    return [
        f"{plural(conflicting, 'row')} have the same features as a row of another class. "
        "No model can get all of them right."
    ]


def _conflicting_images(table: Table, paths: Array, twins: Any) -> str:
    root = os.path.commonpath(paths.tolist())
    sets = [
        " and ".join(
            f"{os.path.relpath(paths[row], root)} ({table.classes[label]})"
            for row, label in labels.drop_duplicates().items()
        )
        for _, labels in twins
        if labels.nunique() > 1
    ]
    rest = f"; and {len(sets) - _MOST_NAMED:,} more" if len(sets) > _MOST_NAMED else ""
    return (
        f"Near-identical images have different labels in {plural(len(sets), 'case')}: "
        f"{'; '.join(sets[:_MOST_NAMED])}{rest}."
    )


def _tiny_classes(table: Table) -> list[str]:
    tiny = [
        f"{str(label)!r} ({plural(count, 'row')})"
        for label, count in zip(table.classes, table.counts.tolist(), strict=True)
        if count < _FEWEST_TO_ESTIMATE
    ]
    if not tiny:
        return []
    return [
        f"Too small to estimate: {', '.join(tiny)}. Such a class is trained on and can be "
        "predicted, but its scores mean little."
    ]
