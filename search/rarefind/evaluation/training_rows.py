"""The stages before the fit: prepare a fold's rows, and resample them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.evaluation.column_screening import column_chances, weakest
from rarefind.evaluation.row_sampling import subsample
from rarefind.evaluation.workspace import Problem, Workspace
from rarefind.features.outliers import inliers
from rarefind.features.preparation import Preparation, fit_preparation
from rarefind.methods.toolkit import Params, describe, keywords, part
from rarefind.model.members import preparation_key

if TYPE_CHECKING:
    from rarefind.methods.resamplers.rows import Rows


# Gives the features of every row's image, wherever it is called.
Features: TypeAlias = Callable[[], Array] | None


@dataclass(frozen=True)
class Prepared:
    preparation: Preparation
    rows: "Rows"  # For training, with categories as codes.
    weights: Array | None
    validation: Array


@dataclass(frozen=True)
class Training:
    X: Array
    y: Array
    weights: Array | None
    parents: Array
    synthetic: Array
    diagnostics: dict[str, list[float]] = field(default_factory=dict)


def fold_seed(problem: Problem, fold: int) -> int:
    """All trials share a fold's seed, so they share its stages and differ only by design."""
    return int(np.random.SeedSequence([problem.seed, fold]).generate_state(1)[0] >> 1)


def training_key(params: Params, fold: int) -> tuple[Any, ...]:
    return fold, preparation_key(params), params["resampler"], repr(part(params, "resampler"))


def shared_key(problem: Problem, params: Params) -> str | None:
    """Names what the trial's resampler must first learn, for all folds at once, if anything."""
    late = describe(problem.toolkit.space, "resampler", params["resampler"]).chosen_after_training
    if late is None:
        return None
    # Such a resampler works on ranks, which no scaling changes.
    ignored = {"prepare.scale", *(f"resampler.{name}" for name in late)}
    return repr(
        {k: v for k, v in params.items() if not k.startswith("learner") and k not in ignored}
    )


@dataclass(frozen=True)
class SharedTask:
    """Train a resampler for every fold. The driver hands the result to each trial that needs it."""

    proposal: int
    params: Params
    features: Features = None

    def run(self, workspace: Workspace) -> tuple[list[Any], None]:
        params = {key: value for key, value in self.params.items() if key != "prepare.scale"}
        with workspace.stage("resample"):
            folds = [
                prepared(workspace, params, fold, self.features).rows
                for fold in range(len(workspace.problem.splits))
            ]
            return _sampler(workspace, params, 0, []).train(folds), None


def prepared(workspace: Workspace, params: Params, fold: int, features: Features) -> Prepared:
    from rarefind.methods.resamplers.rows import Rows

    table, splits = workspace.problem.table, workspace.problem.splits
    options, key = part(params, "prepare"), (fold, preparation_key(params))

    def prepare() -> Prepared:
        rows, weights = splits.train(fold), table.weights
        if weights is not None:
            rows = rows[weights[rows] > 0]
        unused = []
        if strongest := options.pop("columns", 0):
            chances = workspace.memo(fold)("chances", partial(column_chances, table, rows))
            unused = weakest(table, chances, strongest).tolist()
        if most := options.pop("sample", 0):
            rows = subsample(workspace, fold, rows, most)
        values = workspace.values(rows, features)
        is_category = np.zeros(values.shape[1], bool)
        is_category[: len(table.columns)] = [column.kind == "category" for column in table.columns]
        values[:, unused], is_category[unused] = 0, False  # Preparation drops a constant number.
        if share := options.pop("outliers", 0):
            kept = inliers(values[:, ~is_category], table.labels[rows], share)
            rows, values = rows[kept], values[kept]
        preparation, compact = fit_preparation(values, is_category, **options).with_rates(
            values, table.labels[rows]
        )
        return Prepared(
            preparation=preparation,
            rows=Rows.given(
                compact,
                table.labels[rows],
                preparation.nominal.tolist(),
                workspace.memo(key),
            ),
            weights=None if weights is None else weights[rows],
            validation=preparation.transform(workspace.values(splits.validation(fold), features)),
        )

    return workspace.memo()(key, prepare)


def resampled(
    workspace: Workspace, params: Params, fold: int, before: Prepared, learned: Any
) -> Training:
    """`learned` is this fold's part of what a `SharedTask` gave, if the resampler needs one."""
    from rarefind.methods.resamplers.resampler import Resampler

    def resample() -> Training:
        rows, diagnostics = replace(before.rows), {}  # A copy, to take what resamplers cache on it.
        sampler = _sampler(workspace, params, fold, list(rows.nominal))
        if shared_key(workspace.problem, params):
            rows, diagnostics = sampler.generate(rows, learned), sampler.diagnostics(learned)
        elif isinstance(sampler, Resampler):
            rows = sampler.resample(rows)
        elif sampler is not None:
            return _resampled_by_plugin(sampler, before)
        weights = None if before.weights is None else before.weights[rows.origin]
        if sampler and (by_class := sampler.weights(rows.y)) is not None:
            weights = by_class * (1 if weights is None else weights)
        X = before.preparation.expand(rows.X)
        parents = np.column_stack([rows.origin, rows.partner])
        return Training(X, rows.y, _normalised(weights), parents, rows.synthetic, diagnostics)

    return workspace.memo()(training_key(params, fold), resample)


def _sampler(workspace: Workspace, params: Params, fold: int, nominal: list[int]) -> Any:
    return workspace.problem.toolkit.build(
        "resampler",
        params,
        random_state=fold_seed(workspace.problem, fold),
        categorical_features=nominal,
        **({} if workspace.machine.may_use_gpu else {"device": "cpu"}),
    )


def _resampled_by_plugin(sampler: Any, before: Prepared) -> Training:
    """It sees codes only if it knows about categories, and one-hot columns otherwise."""
    expand, rows = before.preparation.expand, before.rows
    knows_codes = "categorical_features" in keywords(type(sampler).__init__)
    X, y = sampler.fit_resample(rows.X.copy() if knows_codes else expand(rows.X), rows.y.copy())
    X, y = np.ascontiguousarray(expand(X) if knows_codes else X, np.float32), np.asarray(y)
    given, made = (
        pd.util.hash_pandas_object(pd.DataFrame(cells), index=False)
        for cells in (expand(rows.X), X)
    )
    # A row is real as many times as the fold had it.
    synthetic = (
        made.groupby(made).cumcount() >= made.map(given.value_counts()).fillna(0)
    ).to_numpy()
    weights = before.weights
    if weights is not None and len(kept := getattr(sampler, "sample_indices_", ())) == len(y):
        weights = weights[kept]
    elif weights is not None:
        weights = np.bincount(rows.y, weights)[y] / np.bincount(rows.y)[y]
    parents = np.where(made.isin(given), pd.factorize(made)[0], -1)[:, None]
    return Training(X, y, _normalised(weights), parents, synthetic)


def _normalised(weights: Array | None) -> Array | None:
    return None if weights is None else weights / weights.mean()
