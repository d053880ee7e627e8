"""Resamplers that remove rows by their neighbours. imbalanced-learn chooses the rows."""

from typing import Any

import numpy as np
from imblearn import under_sampling
from sklearn.neighbors import NearestNeighbors

from rarefind.methods.ratios import undersampled
from rarefind.methods.sampling import Resampler, Rows, estimator
from rarefind.methods.smote import SMOTE


def _kept_by(sampler: Any, rows: Rows) -> Rows:
    """The rows that a sampler keeps. A class that it would empty is left whole."""
    if np.count_nonzero(rows.counts) < 2:
        return rows
    sampler.fit_resample(rows.space, rows.y)
    kept = np.zeros(len(rows.y), bool)
    kept[sampler.sample_indices_] = True
    emptied = np.bincount(rows.y, kept) == 0
    return rows.take(np.flatnonzero(kept | emptied[rows.y]))


def _edited(rows: Rows, classes: str, neighbours: int, kind: str) -> Rows:
    search = NearestNeighbors(n_neighbors=min(neighbours + 1, len(rows.y)))
    return _kept_by(
        under_sampling.EditedNearestNeighbours(
            sampling_strategy=classes, n_neighbors=search, kind_sel=kind
        ),
        rows,
    )


@estimator
class NearMiss(Resampler):
    """Mani and Zhang (2003): keep the rows of large classes by their distance to the rarest."""

    ratio: float = 1.0
    version: int = 1
    n_neighbors: int = 3
    n_neighbors_ver3: int = 3

    def resample(self, rows: Rows) -> Rows:
        sizes = undersampled(rows.counts, self.ratio)
        cut = {label: int(size) for label, size in enumerate(sizes) if size < rows.counts[label]}
        if not cut:
            return rows
        sampler = under_sampling.NearMiss(
            sampling_strategy=cut,
            version=self.version,
            n_neighbors=int(min(self.n_neighbors, rows.counts[rows.counts > 0].min())),
            n_neighbors_ver3=int(min(self.n_neighbors_ver3, rows.counts[list(cut)].min())),
        )
        return _kept_by(sampler, rows)


@estimator
class TomekLinks(Resampler):
    """Tomek (1976): of two rows that are each other's nearest yet differ in class, drop those
    that are not of the rarest class."""

    def resample(self, rows: Rows) -> Rows:
        return _kept_by(under_sampling.TomekLinks(), rows)


@estimator
class EditedNearestNeighbours(Resampler):
    """Wilson (1972): drop rows that their neighbours disagree with, sparing the rarest class."""

    n_neighbors: int = 3
    kind_sel: str = "all"

    def resample(self, rows: Rows) -> Rows:
        return _edited(rows, "auto", self.n_neighbors, self.kind_sel)


@estimator
class SMOTETomek(SMOTE):
    """Batista et al. (2003): SMOTE, then drop both rows of every Tomek link."""

    def resample(self, rows: Rows) -> Rows:
        return _kept_by(under_sampling.TomekLinks(sampling_strategy="all"), super().resample(rows))


@estimator
class SMOTEENN(SMOTE):
    """Batista et al. (2004): SMOTE, then edited nearest neighbours on every class."""

    n_neighbors: int = 3
    kind_sel: str = "all"

    def resample(self, rows: Rows) -> Rows:
        return _edited(super().resample(rows), "all", self.n_neighbors, self.kind_sel)
