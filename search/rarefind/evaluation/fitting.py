"""Fit a trial's learner, giving it all that its `fit` has a use for, and freeze it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Choice, Config
from rarefind.data.columns import CategoryColumn
from rarefind.data.table import Table
from rarefind.evaluation.training_rows import Prepared, Training, fold_seed, training_memo
from rarefind.evaluation.workspace import Workspace
from rarefind.methods.catalog import freeze
from rarefind.methods.learners.foreign import Foreign, FrameColumns, as_frame
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.stopping import Stopping
from rarefind.methods.method import Diagnostics
from rarefind.methods.plugin import keywords
from rarefind.methods.toolkit import describe
from rarefind.methods.weights import drawn_by_weight

_WEIGHT_KEYWORDS = {"sample_weight", "row_weights"}
_STOPPING_WEIGHT_KEYWORDS = {
    *("stopping", "sample_weight_val", "eval_sample_weight", "sample_weight_eval_set")
}
_NOT_IN_NAMES = re.compile(r'[][{}<>:,"]')  # LightGBM or XGBoost would refuse them.


def fit_learner(
    workspace: Workspace, config: Config, fold: int, before: Prepared, training: Training
) -> tuple[Predictor | None, Diagnostics]:
    seen = np.unique(training.y)
    if len(seen) < 2:
        return None, {}
    problem, seed = workspace.problem, fold_seed(workspace.problem, fold)
    columns = None
    if problem.toolkit.needs(config.learner).input == "frame":
        columns = _frame_columns(problem.table, before, training)
    learner = _learner(workspace, config.learner, seed, columns)
    taken, stopping = keywords(type(learner).fit), _stopping(before, training)
    if training.weights is not None and not taken & _WEIGHT_KEYWORDS:
        training = _drawn(training, seed)
    if stopping and stopping.weights is not None and not taken & _STOPPING_WEIGHT_KEYWORDS:
        drawn = drawn_by_weight(stopping.weights, stopping.y, seed)
        stopping = Stopping(stopping.X[drawn], stopping.y[drawn], None)
    y, width = np.searchsorted(seen, training.y), training.X.shape[1]  # Classes from 0 to K-1.
    coded = len(training.preparation.categorical) if training.preparation.native else 0
    offered: dict[str, object] = {
        **dict.fromkeys(_WEIGHT_KEYWORDS, training.weights),
        "synthetic": training.synthetic,
        "parents": training.parents,
        "memo": training_memo(workspace, config, fold),
        "categories": range(width - coded, width) if coded else None,
        **(_stopping_keywords(stopping, seen, columns) if stopping else {}),
    }
    learner.fit(
        as_frame(training.X, columns) if columns else training.X,
        y,
        **{key: value for key, value in offered.items() if key in taken and value is not None},
    )
    method = describe(problem.toolkit.space, "learner", config.learner.name)
    predictor = Foreign(learner, columns) if columns else freeze(learner, training.X, y)
    return predictor, method.diagnose(learner, seen.tolist())


def _learner(workspace: Workspace, choice: Choice, seed: int, columns: FrameColumns | None) -> Any:
    machine = workspace.machine
    categories = [name for name, levels in (columns or {}).items() if levels]
    if choice.options.get("cat_features"):  # CatBoost wants them all named.
        choice = replace(choice, options={**choice.options, "cat_features": categories})
    return workspace.problem.toolkit.build(
        "learner",
        choice,
        random_state=seed,
        n_jobs=machine.threads,
        thread_count=machine.threads,
        device="auto" if machine.may_use_gpu else "cpu",
        allow_writing_files=False,
        **({"cat_features": categories, "enable_categorical": True} if columns else {}),
    )


def _drawn(training: Training, seed: int) -> Training:
    assert training.weights is not None
    rows = drawn_by_weight(training.weights, training.y, seed)
    X, y, parents, synthetic = (
        part[rows] for part in (training.X, training.y, training.parents, training.synthetic)
    )
    return replace(training, X=X, y=y, weights=None, parents=parents, synthetic=synthetic)


def _stopping(before: Prepared, training: Training) -> Stopping | None:
    """Each class counts as much as in the fit, or the loss would call resampling an error."""
    if before.stopping is None:
        return None
    kept = np.isin(before.stopping.y, training.y)
    X, y = training.preparation.expand(before.stopping.X[kept]), before.stopping.y[kept]
    if training.weights is None and np.array_equal(training.y, before.rows.y):
        return Stopping(X, y, None)
    own = np.ones(len(y)) if before.stopping.weights is None else before.stopping.weights[kept]
    weights = own * np.bincount(training.y, training.weights)[y] / np.bincount(y, own)[y]
    return Stopping(X, y, weights / weights.mean())


def _stopping_keywords(
    stopping: Stopping, seen: Array, columns: FrameColumns | None
) -> dict[str, object]:
    """As the built-ins, scikit-learn, LightGBM, XGBoost and CatBoost each call them."""
    X = as_frame(stopping.X, columns) if columns else stopping.X
    y, weights = np.searchsorted(seen, stopping.y), stopping.weights
    listed_weights = None if weights is None else [weights]
    return {
        "stopping": replace(stopping, y=y),
        "X_val": X,
        "y_val": y,
        "sample_weight_val": weights,
        "eval_set": [(X, y)],
        "eval_sample_weight": listed_weights,
        "sample_weight_eval_set": listed_weights,
        "verbose": False,
    }


def _frame_columns(table: Table, before: Prepared, training: Training) -> FrameColumns:
    preparation = training.preparation
    if not preparation.native:
        return dict.fromkeys(f"feature_{place}" for place in range(training.X.shape[1]))
    added = (feature.name for transform in before.transforms for feature in transform.features())
    sources = [*(column.name for column in table.columns), *added]
    names = [f"{sources[source]} {part}".strip() for source, part in preparation.native_columns()]
    levels = [
        _distinct([*(_level(table, source, code) for code in codes), "(unseen)"])
        for source, codes in zip(preparation.categorical, preparation.ranked_levels(), strict=True)
    ]
    plain = _distinct(_NOT_IN_NAMES.sub("_", name) for name in names)
    return dict(zip(plain, [*[None] * (len(names) - len(levels)), *levels], strict=True))


def _level(table: Table, source: int, code: float) -> str:
    if code < 0:
        return "(missing)"
    column = table.columns[source] if source < len(table.columns) else None
    return column.levels[int(code)] if isinstance(column, CategoryColumn) else f"{code:g}"


def _distinct(names: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in names:
        while name in found:
            name += "_"
        found[name] = None
    return list(found)
