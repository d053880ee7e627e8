"""What all built-in resamplers share."""

import math
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.method import Bounds, Method, Share, Work, estimator
from rarefind.methods.resamplers.ratios import oversampled, rare_size, undersampled
from rarefind.methods.resamplers.rows import Rows


@estimator
class Resampler:
    categorical_features: Sequence[int] | None = None
    random_state: int | np.random.RandomState | None = None

    def resample(self, rows: Rows) -> Rows:
        return rows

    def weights(self, y: Array) -> Array | None:
        """For the resampled rows, if they are not all to count the same."""
        return None

    def rng(self) -> np.random.Generator:
        seed = self.random_state
        is_state = isinstance(seed, np.random.RandomState)
        return np.random.default_rng(self.drawn_seed() if is_state else cast(int, seed))

    def drawn_seed(self) -> int:
        from sklearn.utils import check_random_state

        return int(check_random_state(self.random_state).randint(2**31 - 1))


@estimator
class Oversampler(Resampler):
    ratio: Share | None = None

    def sizes(self, counts: Array) -> Array:
        return oversampled(counts, self.ratio or 1.0)


@estimator
class Undersampler(Resampler):
    ratio: Share | None = None

    def sizes(self, counts: Array) -> Array:
        return undersampled(counts, self.ratio or 1.0)


def resampling(kind: type[Resampler], **traits: Any) -> Method:
    """The method of a resampler, with the sizes and bounds that follow from its class."""
    sizes = None
    if issubclass(kind, Oversampler | Undersampler):
        sizes = oversampled if issubclass(kind, Oversampler) else undersampled

    def bounds(fold_counts: Array) -> Bounds:
        fewest = fewest_rows(fold_counts)
        rare = rare_size(fewest)  # For a class that is smaller still, k is lowered as it runs.
        smallest = fewest.min() if sizes is oversampled else rare
        return {
            "k_neighbors": (1.0, max(rare - 1.0, 1.0)),
            "ratio": (min(1.1 * smallest / fewest.max(), 1.0), math.inf),
        }

    return Method(
        estimator=kind,
        bounds=bounds,
        by_position=("categorical_features",),
        resamples=True,
        sizes=sizes,
        **traits,
    )


def fewest_rows(fold_counts: Array) -> Array:
    """For each class, in the fold where it is smallest."""
    return np.maximum(fold_counts.min(axis=0), 1)


def all_pairs_cost(work: Work) -> float:
    return work.rows**2 * (1e-9 + 2.5e-11 * work.width)
