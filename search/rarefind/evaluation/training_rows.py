"""The stages before the fit: prepare a fold's rows, and resample them."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array, Memo
from rarefind.config.configuration import Config, key_of
from rarefind.evaluation.column_screening import column_chances, weakest
from rarefind.evaluation.row_sampling import subsample
from rarefind.evaluation.stopping_rows import split_for_stopping
from rarefind.evaluation.variants import Variants, variants_of
from rarefind.evaluation.workspace import Problem, Workspace
from rarefind.features.catalog import SOURCES
from rarefind.features.feature_set import SharedBlocks
from rarefind.features.fitted import Inputs, Transform
from rarefind.features.outliers import inliers
from rarefind.features.preparation import Preparation, fit_preparation
from rarefind.features.source import FoldRows
from rarefind.methods.learners.stopping import Stopping
from rarefind.methods.plugin import keywords
from rarefind.methods.resamplers.resampler import Resampler
from rarefind.methods.resamplers.rows import Rows
from rarefind.methods.toolkit import costly_part, describe


@dataclass(frozen=True)
class Prepared:
    preparation: Preparation
    rows: Rows  # For training. All rows here have their categories as codes.
    numbers: Array  # Those of `rows` in the table.
    weights: Array | None
    validation: Array
    transforms: list[Transform]
    variants: Variants | None = None
    stopping: Stopping | None = None


@dataclass(frozen=True)
class Training:
    preparation: Preparation  # In the form that `X` has.
    X: Array
    y: Array
    weights: Array | None
    parents: Array
    synthetic: Array
    diagnostics: dict[str, list[float]] = field(default_factory=dict)


def fold_seed(problem: Problem, fold: int) -> int:
    """All trials share a fold's seed, so they share its stages and differ only by design."""
    return int(np.random.SeedSequence([problem.seed, fold]).generate_state(1)[0] >> 1)


def cache_key(problem: Problem, config: Config) -> str:
    """The same for trials that share the costly stages of a fold."""
    return Config.of(costly_part(problem.toolkit.space, config.params)).training_key


def training_memo(workspace: Workspace, config: Config, fold: int) -> Memo:
    """Shared by the trials whose learners are given the same rows in the same form."""
    needs = workspace.problem.toolkit.needs(config.learner)
    return workspace.memo(fold, config.training_key, needs)


def shared_key(problem: Problem, config: Config) -> str | None:
    """Names what the trial's resampler must first learn, for all folds at once, if anything."""
    late = describe(problem.toolkit.space, "resampler", config.resampler.name).chosen_after_training
    if late is None:
        return None
    early = {key: value for key, value in config.resampler.options.items() if key not in late}
    stops = problem.toolkit.needs(config.learner).stops_early
    return _unscaled(config).preparation_key + key_of(config.resampler.name, early, stops)


def _unscaled(config: Config) -> Config:
    """A resampler that is trained first works on ranks, which no scaling changes."""
    return replace(config, prepare={k: v for k, v in config.prepare.items() if k != "scale"})


@dataclass(frozen=True)
class SharedTask:
    """Train a resampler for every fold. The driver hands the result to each trial that needs it."""

    config: Config
    blocks: SharedBlocks

    def run(self, workspace: Workspace) -> tuple[list[object], None]:
        config = _unscaled(self.config)
        with workspace.stage("resample"):
            folds = [
                prepared(workspace, config, fold, self.blocks).rows
                for fold in range(len(workspace.problem.splits))
            ]
            return _sampler(workspace, config, 0, []).train(folds), None


def prepared(workspace: Workspace, config: Config, fold: int, blocks: SharedBlocks) -> Prepared:
    key = fold, config.preparation_key
    whole = workspace.memo()(key, partial(_prepare, workspace, config, fold, blocks))
    if not workspace.problem.toolkit.needs(config.learner).stops_early:
        return whole
    memo = workspace.memo(*key, "stops early")
    return memo("rows", partial(_with_stopping_rows, workspace.problem, whole, fold, memo))


def _with_stopping_rows(problem: Problem, whole: Prepared, fold: int, memo: Memo) -> Prepared:
    """They are set aside before resampling, so that no row of the fit is grown from one."""
    fitted, watched = split_for_stopping(problem, whole.numbers, fold_seed(problem, fold))
    rows, weights = whole.rows, whole.weights
    if not len(watched):
        return whole
    return replace(
        whole,
        rows=Rows.given(rows.X[fitted], rows.y[fitted], rows.nominal, memo),
        numbers=whole.numbers[fitted],
        weights=None if weights is None else weights[fitted],
        stopping=Stopping(
            rows.X[watched], rows.y[watched], None if weights is None else weights[watched]
        ),
    )


def _prepare(workspace: Workspace, config: Config, fold: int, blocks: SharedBlocks) -> Prepared:
    table, options = workspace.problem.table, dict(config.prepare)
    rows, weights = workspace.problem.splits.train(fold), table.weights
    if weights is not None:
        rows = rows[weights[rows] > 0]
    unused = []
    if strongest := config.fidelity.columns:
        chances = workspace.memo(fold)("chances", partial(column_chances, table, rows))
        unused = weakest(table, chances, strongest).tolist()
    unused += [column for name in config.features for column in SOURCES[name].withheld(table)]
    if most := config.fidelity.rows:
        rows = subsample(workspace, fold, rows, most)
    inputs = workspace.inputs(rows, blocks)
    transforms, values, validation = _with_features(workspace, config, fold, rows, inputs, blocks)
    varied, numbers = variants_of(config, inputs, transforms, values), rows
    added = [feature.is_category for transform in transforms for feature in transform.features()]
    is_category = np.array([*(column.kind == "category" for column in table.columns), *added], bool)
    values[:, unused], is_category[unused] = 0, False  # Preparation drops a constant number.
    if share := options.pop("outliers", 0):
        kept = inliers(values[:, ~is_category], table.labels[rows], share)
        rows, values = rows[kept], values[kept]
    labels, memo = table.labels[rows], workspace.memo(fold, config.preparation_key)
    preparation, compact = fit_preparation(values, is_category, **options).with_rates(
        values, labels
    )
    return Prepared(
        preparation=preparation,
        rows=Rows.given(compact, labels, preparation.nominal.tolist(), memo),
        numbers=rows,
        weights=None if weights is None else weights[rows],
        validation=preparation.compact(validation),
        transforms=transforms,
        variants=varied and Variants(preparation.compact(varied[0]), numbers[varied[1]]),
    )


def _with_features(
    workspace: Workspace,
    config: Config,
    fold: int,
    rows: Array,
    inputs: Inputs,
    blocks: SharedBlocks,
) -> tuple[list[Transform], Array, Array]:
    """The sources' transforms, and the training and validation rows with their features."""
    problem, memo = workspace.problem, workspace.memo(fold, config.fidelity.rows or 0)
    parts = problem.splits.inner_parts(problem.table, rows)
    training = FoldRows(problem.table, rows, inputs, parts, fold_seed(problem, fold), memo)
    validation = workspace.inputs(problem.splits.validation(fold), blocks)

    def fit(name: str) -> tuple[Transform, Array, Array] | None:
        fitted = SOURCES[name].fit(training, config.features[name])
        return fitted and (*fitted, fitted[0].apply(validation))

    names = [name for name in SOURCES if name in config.used_features]
    each = (memo(key_of(name, config.features[name]), partial(fit, name)) for name in names)
    found = list(filter(None, each))
    if not found:
        return [], training.inputs.values, validation.values
    transforms, trained, validated = zip(*found, strict=True)
    return (
        list(transforms),
        np.hstack([training.inputs.values, *trained]),
        np.hstack([validation.values, *validated]),
    )


def resampled(
    workspace: Workspace, config: Config, fold: int, before: Prepared, learned: object
) -> Training:
    """`learned` is this fold's part of what a `SharedTask` gave, if the resampler needs one."""
    native = workspace.problem.toolkit.needs(config.learner).input != "one_hot"
    preparation = replace(before.preparation, native=native)

    def resample() -> Training:
        rows, diagnostics = replace(before.rows), {}  # A copy, to take what resamplers cache on it.
        sampler = _sampler(workspace, config, fold, list(rows.nominal))
        if shared_key(workspace.problem, config):
            rows, diagnostics = sampler.generate(rows, learned), sampler.diagnostics(learned)
        elif isinstance(sampler, Resampler):
            rows = sampler.resample(rows)
        elif sampler is not None:
            return _resampled_by_plugin(sampler, before, preparation)
        if before.variants:
            rows = before.variants.added_to(rows, before.numbers, before.rows.y)
        if rows.synthetic.any():
            rows = _with_real_rates(rows, before, len(workspace.problem.table.columns))
        weights = None if before.weights is None else before.weights[rows.origin]
        if sampler and (by_class := sampler.weights(rows.y)) is not None:
            weights = by_class * (1 if weights is None else weights)
        X, weights = preparation.expand(rows.X), _normalised(weights)
        parents = np.column_stack([rows.origin, rows.partner])
        return Training(preparation, X, rows.y, weights, parents, rows.synthetic, diagnostics)

    return training_memo(workspace, config, fold)("rows", resample)


def _with_real_rates(rows: Rows, before: Prepared, own_columns: int) -> Rows:
    """A synthetic row keeps its seed's counts and rates of levels.

    Only it would have values between the real rows', so trees would call those rare. But the rates
    of new rows, which are learnt from all parts of the fold, lie just there.
    """
    added = [each.is_looked_up for transform in before.transforms for each in transform.features()]
    columns = before.preparation.looked_up(own_columns + np.flatnonzero(added))
    if not len(columns):
        return rows
    X = rows.X.copy()
    X[:, columns] = before.rows.X[:, columns][rows.origin]
    return replace(rows, X=X)


def _sampler(workspace: Workspace, config: Config, fold: int, nominal: list[int]) -> Any:
    return workspace.problem.toolkit.build(
        "resampler",
        config.resampler,
        random_state=fold_seed(workspace.problem, fold),
        categorical_features=nominal,
        **({} if workspace.machine.may_use_gpu else {"device": "cpu"}),
    )


def _resampled_by_plugin(sampler: Any, before: Prepared, preparation: Preparation) -> Training:
    """It sees codes only if it knows about categories, and one-hot columns otherwise."""
    knows_codes = "categorical_features" in keywords(type(sampler).__init__)
    if not knows_codes:  # What it makes of one-hot columns has no codes to go back to.
        preparation = before.preparation
    expand, rows = preparation.expand, before.rows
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
    return Training(preparation, X, y, _normalised(weights), parents, synthetic)


def _normalised(weights: Array | None) -> Array | None:
    return None if weights is None else weights / weights.mean()
