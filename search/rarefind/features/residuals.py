"""What a quick booster gets wrong on a fold's training rows, to screen new features against.

A feature that only repeats what the columns already say explains none of it (Zhang et al., 2023).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.features.source import FoldRows

if TYPE_CHECKING:
    import lightgbm

_MOST_CLASSES = 4
_ROWS_PER_CLASS = 4000
_QUICK = {"learning_rate": 0.15, "num_leaves": 12, "max_bin": 31, "min_data_in_leaf": 10}
_COLUMNS_PER_TREE = 30


@dataclass(frozen=True)
class Residuals:
    errors: Array  # Rows by rare classes: the label, minus its out-of-fold probability.
    variances: Array  # What the square of each error is expected to be.
    importance: Array  # Of each of the table's columns.


def residuals_of(fold: FoldRows) -> Residuals:
    return fold.memo("residuals", lambda: _residuals(fold))


def quick_booster(values: Array, hits: Array, rounds: int, seed: int) -> lightgbm.Booster:
    import lightgbm

    share = min(_COLUMNS_PER_TREE / values.shape[1], 0.7)
    params = {"objective": "binary", "feature_fraction": share, "seed": seed, **_QUICK}
    params |= {"verbosity": -1, "num_threads": 1, "force_col_wise": True}
    return lightgbm.train(params, lightgbm.Dataset(values, hits), rounds)


def rare_hits(labels: Array) -> Array:
    """Rows by the largest of the rare classes: whether the row is of that class."""
    sizes = np.bincount(labels)
    rare = np.argsort(-sizes, kind="stable")[1 : np.count_nonzero(sizes)]
    return labels[:, None] == rare[:_MOST_CLASSES]


def _residuals(fold: FoldRows) -> Residuals:
    values, hits = fold.inputs.values, rare_hits(fold.labels)
    draws = np.random.default_rng(fold.seed).random(len(values))
    chances, importance = np.empty(hits.shape), np.zeros(values.shape[1])
    for at, hit in enumerate(hits.T):
        kept = np.minimum(_ROWS_PER_CLASS / np.bincount(hit, minlength=2).clip(min=1), 1)
        chances[:, at] = hit.mean()
        for half in (fold.parts % 2 == 0, fold.parts % 2 == 1):
            rows = ~half & (draws < kept[hit.astype(int)])
            if half.any() and 0 < hit[rows].sum() < rows.sum():
                booster = quick_booster(values[rows], hit[rows], 20, fold.seed)
                odds = np.exp(booster.predict(values[half], raw_score=True, num_threads=1))
                chances[half, at] = 1 - 1 / (1 + odds * kept[0] / kept[1])
                importance += booster.feature_importance("gain")
    return Residuals(hits - chances, chances * (1 - chances), importance)
