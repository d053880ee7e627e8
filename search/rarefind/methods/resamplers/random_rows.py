"""Resamplers that repeat or drop rows at random."""

import numpy as np

from rarefind.methods.method import estimator
from rarefind.methods.resamplers.resampler import Oversampler, Undersampler, resampling
from rarefind.methods.resamplers.rows import Rows


@estimator
class RandomOverSampler(Oversampler):
    """Repeat random rows of each rare class."""

    def resample(self, rows: Rows) -> Rows:
        rng = self.rng()
        wanted = self.sizes(rows.counts) - rows.counts
        copies = [rng.choice(rows.of(label), count) for label, count in enumerate(wanted) if count]
        return rows.with_grown([(rows.X[seeds], seeds, seeds) for seeds in copies])


@estimator
class RandomUnderSampler(Undersampler):
    """Keep a random part of each large class."""

    def resample(self, rows: Rows) -> Rows:
        rng = self.rng()
        sizes = self.sizes(rows.counts)
        kept = [rng.permutation(rows.of(label))[:size] for label, size in enumerate(sizes)]
        return rows.take(np.sort(np.concatenate(kept)))


OVER = resampling(RandomOverSampler)
UNDER = resampling(RandomUnderSampler)
