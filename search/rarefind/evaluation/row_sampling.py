"""Cut the large classes of a fold down to the rows that teach the most."""

from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.chance import generator
from rarefind.evaluation.workspace import Workspace

_PILOT_ROWS = 4000  # Per class.
_PILOT: dict[str, Any] = {"n_estimators": 25, "max_depth": 4, "learning_rate": 0.3, "max_bin": 64}
_PILOT_COLUMNS = 30  # About as many are tried per tree.
_ROWS_AT_A_TIME = 50_000
_USUAL_FOLD = 0.6  # Of the rows, in time order.


def subsample(workspace: Workspace, fold: int, rows: Array, most: int) -> Array:
    """About `most` rows of each class: half at random, and half by how hard they are to classify.

    A class with fewer keeps them all. A random sample alone would lack the few common rows that
    look rare, which are what a threshold must be placed against.
    """
    table = workspace.problem.table
    if table.times is not None:
        # Folds grow with time. A fixed number would give each, and the final fit, a mix of classes
        # of its own, and one calibration could not serve them all.
        most = round(most * len(rows) / (_USUAL_FOLD * table.own_rows))
    labels = table.labels[rows]
    hardness, draws = workspace.memo(fold)("hardness", lambda: _pilot(workspace, fold, rows))
    sizes = np.bincount(labels)[labels]
    chances = most / 2 * (1 / sizes + hardness / np.bincount(labels, hardness)[labels])
    return rows[(sizes <= most) | (draws < chances)]


def _pilot(workspace: Workspace, fold: int, rows: Array) -> tuple[Array, Array]:
    """Each training row's chance of being misjudged by a quick model, and a random number."""
    from rarefind.methods.learners.xgboost import XGBoost

    table, rng = workspace.problem.table, generator(workspace.problem.seed, fold)
    labels = np.unique(table.labels[rows], return_inverse=True)[1]
    few = rng.random(len(rows)) < _PILOT_ROWS / np.bincount(labels)[labels]
    hardness, draws = np.ones(len(rows), np.float32), rng.random(len(rows), np.float32)
    if not labels.any() or not table.columns:
        return hardness, draws
    share = min(_PILOT_COLUMNS / len(table.columns), 1.0) ** 0.5
    pilot = XGBoost(**_PILOT, colsample_bytree=share, n_jobs=workspace.machine.threads)
    pilot.fit(_cells(table.values[rows[few]]), labels[few])
    for some in np.array_split(np.arange(len(rows)), len(rows) // _ROWS_AT_A_TIME + 1):
        found = pilot.booster_.inplace_predict(_cells(table.values[rows[some]]))
        found = np.column_stack([1 - found, found]) if found.ndim == 1 else found
        hardness[some] = 1 - found[np.arange(len(some)), labels[some]] + 1e-6
    return hardness, draws


def _cells(values: Array) -> Array:
    return values.clip(-1e30, 1e30).astype(np.float32)
