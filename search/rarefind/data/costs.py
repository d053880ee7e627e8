"""A cost matrix by class name: a row per true class, a column per predicted class."""

from collections.abc import Mapping, Sequence

import numpy as np

from rarefind.arrays import Array
from rarefind.config.settings import ReadSettings
from rarefind.data.columns import amount_column
from rarefind.data.labels import Label, class_index
from rarefind.data.sources import read_raw
from rarefind.errors import InputError
from rarefind.readers.cells import as_text, loosely

CostEntries = dict[str, dict[str, float]]

_SHAPE = "The first column names the true class, and the header the predicted class."


def read_costs(path: str, how: ReadSettings | None = None) -> CostEntries:
    shared = how.model_dump(include={"decimal", "encoding", "sheet"}) if how else {}
    raw = read_raw(path, ReadSettings(header=True, **shared))
    frame = raw.frame
    if frame.empty or frame.shape[1] < 2:
        raise InputError(f"{path} is not a cost matrix. {_SHAPE}")
    frame = frame[(frame.notna() & (frame != "")).any(axis=1)]
    # The class names are in the column that repeats the header. Other text holds remarks.
    header = set(map(loosely, frame.columns))
    read = {n: amount_column(raw, n).read(frame[n], raw.conventions) for n in frame.columns}
    naming = max(frame.columns, key=lambda name: len(header & set(map(loosely, frame[name]))))
    texts = [name for name, column in read.items() if np.isnan(column.values).all()]
    names = frame[naming].map(as_text)
    if names.duplicated().any():
        raise InputError(
            f"{path} has two rows for the class {names[names.duplicated()].iloc[0]!r}."
        )
    entries: CostEntries = {name: {} for name in names}
    for predicted in frame.columns.difference([naming, *texts], sort=False):
        costs, words = read[predicted]
        if words:
            raise InputError(f"{path} has {next(iter(words))!r} where a cost is needed. {_SHAPE}")
        for name, cost in zip(names, costs.tolist(), strict=True):
            if not np.isnan(cost):
                entries[name][predicted] = cost
    return entries


def cost_matrix(entries: Mapping[str, Mapping[str, float]], classes: Sequence[Label]) -> Array:
    """A right answer costs 0 unless given. Every mistake must be given."""
    matrix = np.where(np.eye(len(classes)), 0.0, np.nan)
    for true, row in entries.items():
        for predicted, cost in row.items():
            at = (
                class_index(classes, true, "the costs"),
                class_index(classes, predicted, "the costs"),
            )
            matrix[at] = cost
    for true_at, predicted_at in np.argwhere(~np.isfinite(matrix)).tolist():
        raise InputError(
            f"The costs lack an entry for true {classes[true_at]!r}, "
            f"predicted {classes[predicted_at]!r}. {_SHAPE}"
        )
    for true_at, predicted_at in np.argwhere(matrix < matrix.diagonal()[:, None]).tolist():
        raise InputError(
            f"The costs make it cheaper to call {classes[true_at]!r} {classes[predicted_at]!r} "
            f"than to get it right. Give costs, not gains. {_SHAPE}"
        )
    return matrix
