"""Notice, before the search, what would spoil its result."""

import os
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.class_sample import at_most_per_class
from rarefind.data.split_units import identical_rows
from rarefind.data.table import Table
from rarefind.errors import listed, plural

_FEWEST_TO_ESTIMATE = 10
_ROWS_PER_CLASS = 1000
_MOST_NAMED = 20


def warnings_about(table: Table) -> list[str]:
    return [*_idle_columns(table), *_giveaways(table), *_conflicts(table), *_tiny_classes(table)]


def single_column_skill(table: Table, rows: Array) -> Array:
    """Per column, the balanced accuracy of giving each row the label of its closest other row."""
    rows = at_most_per_class(rows, table.labels, _ROWS_PER_CLASS)
    labels = table.labels[rows]
    sizes = np.bincount(labels)
    # Rows of a tiny class have no neighbours of their own, whatever the column.
    counted = sizes >= min(_FEWEST_TO_ESTIMATE, np.sort(sizes)[-2])
    skill = np.zeros(len(table.columns))
    for index, values in enumerate(table.values[rows].T):
        values = np.nan_to_num(values, nan=-1e300)
        order = np.argsort(values, kind="stable")
        gaps = np.diff(values[order], prepend=-np.inf, append=np.inf)
        ordered = labels[order]
        guesses = np.where(gaps[:-1] <= gaps[1:], np.roll(ordered, 1), np.roll(ordered, -1))
        hits = np.bincount(ordered, guesses == ordered, minlength=len(sizes))
        skill[index] = np.mean((hits / np.maximum(sizes, 1))[counted & (sizes > 0)])
    return skill


def _giveaways(table: Table) -> list[str]:
    skill = single_column_skill(table, np.arange(table.own_rows))
    return [
        f"Column {column.name!r} alone gives away the target ({score:.0%} balanced accuracy). "
        "If it is not known when predicting, leave it out with --drop."
        for column, score in zip(table.columns, skill, strict=True)
        if score >= 0.97
    ][:5]


def _idle_columns(table: Table) -> list[str]:
    values = table.values[: table.own_rows]
    idle = ((values == values[0]) | (np.isnan(values) & np.isnan(values[0]))).all(axis=0)
    names = [column.name for column, same in zip(table.columns, idle, strict=True) if same]
    return [f"Empty or constant, so of no use: {listed(names, 5)}."] if names else []


def _conflicts(table: Table) -> list[str]:
    labels = pd.Series(table.labels[: table.own_rows])
    twins = labels.groupby(identical_rows(table)[: table.own_rows])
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
