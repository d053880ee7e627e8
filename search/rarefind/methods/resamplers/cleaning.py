"""Resamplers that remove rows by their neighbours."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from rarefind.arrays import Array
from rarefind.methods.method import Bounds, Method, Work, estimator
from rarefind.methods.resamplers.nearest import nearest_others
from rarefind.methods.resamplers.resampler import (
    Resampler,
    Undersampler,
    all_pairs_cost,
    fewest_rows,
    resampling,
)
from rarefind.methods.resamplers.rows import Rows
from rarefind.methods.resamplers.smote import SMOTE

_SHARED_NEIGHBOURS = 3


def _without(rows: Rows, dropped: Array) -> Rows:
    """A class that would be emptied is left whole."""
    emptied = np.bincount(rows.y, ~dropped) == 0
    return rows.take(np.flatnonzero(~dropped | emptied[rows.y]))


def _nearest(rows: Rows, count: int) -> Array:
    """Cleaners that ask for few neighbours share one search. A lone row is its own neighbour."""
    if len(rows.y) < 2:
        return np.zeros((len(rows.y), 1), int)
    searched = min(max(count, _SHARED_NEIGHBOURS), len(rows.y) - 1)
    return rows.memo(("nearest", searched), lambda: nearest_others(rows.space, searched))[:, :count]


def _linked(rows: Rows) -> Array:
    nearest = _nearest(rows, 1)[:, 0]
    return (nearest[nearest] == np.arange(len(nearest))) & (rows.y[nearest] != rows.y)


def _outvoted(rows: Rows, neighbours: int, kind: str) -> Array:
    votes = np.sort(rows.y[_nearest(rows, neighbours)], axis=1)  # A tie goes to the first class.
    if kind == "all":
        return (votes != rows.y[:, None]).any(axis=1)
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2)
    return votes[np.arange(len(votes)), support.argmax(axis=1)] != rows.y


def _grown(sampler: SMOTE, rows: Rows) -> Rows:
    """The rows after SMOTE, with a memo that every cleaner of those same rows shares."""
    settings = "grown", sampler.ratio, sampler.k_neighbors, sampler.random_state
    return replace(
        SMOTE.resample(sampler, rows), memo=lambda key, make: rows.memo((settings, key), make)
    )


@estimator
class NearMiss(Undersampler):
    """Mani and Zhang (2003): keep the rows of large classes by their distance to the rarest."""

    version: Literal[1, 2, 3] = 1
    n_neighbors: PositiveInt = 3
    n_neighbors_ver3: PositiveInt = 3

    def resample(self, rows: Rows) -> Rows:
        from imblearn import under_sampling

        sizes = self.sizes(rows.counts)
        cut = {label: int(size) for label, size in enumerate(sizes) if size < rows.counts[label]}
        if not cut:
            return rows
        sampler = under_sampling.NearMiss(
            sampling_strategy=cut,
            version=self.version,
            n_neighbors=int(min(self.n_neighbors, rows.counts[rows.counts > 0].min())),
            n_neighbors_ver3=int(min(self.n_neighbors_ver3, rows.counts[list(cut)].min())),
        )
        sampler.fit_resample(rows.space, rows.y)
        return _without(rows, ~np.isin(np.arange(len(rows.y)), sampler.sample_indices_))


@estimator
class Cleaner(Resampler):
    def cleaned(self, counts: Array) -> Array:
        """For each class, whether it may lose rows. The rarest may not."""
        return np.arange(len(counts)) != np.where(counts, counts, np.inf).argmin()


@estimator
class TomekLinks(Cleaner):
    """Tomek (1976): of two rows that are each other's nearest yet differ in class, drop those
    that are not of the rarest class."""

    def resample(self, rows: Rows) -> Rows:
        return _without(rows, _linked(rows) & self.cleaned(rows.counts)[rows.y])


@estimator
class EditedNearestNeighbours(Cleaner):
    """Wilson (1972): drop rows that their neighbours disagree with, sparing the rarest class."""

    n_neighbors: PositiveInt = 3
    kind_sel: Literal["all", "mode"] = "all"

    def resample(self, rows: Rows) -> Rows:
        outvoted = _outvoted(rows, self.n_neighbors, self.kind_sel)
        return _without(rows, outvoted & self.cleaned(rows.counts)[rows.y])


@estimator
class SMOTETomek(SMOTE):
    """Batista et al. (2003): SMOTE, then drop both rows of every Tomek link."""

    def resample(self, rows: Rows) -> Rows:
        grown = _grown(self, rows)
        return _without(grown, _linked(grown))


@estimator
class SMOTEENN(SMOTE):
    """Batista et al. (2004): SMOTE, then edited nearest neighbours on every class."""

    n_neighbors: PositiveInt = 3
    kind_sel: Literal["all", "mode"] = "all"

    def resample(self, rows: Rows) -> Rows:
        grown = _grown(self, rows)
        return _without(grown, _outvoted(grown, self.n_neighbors, self.kind_sel))


def _near_miss_cost(work: Work) -> float:
    return all_pairs_cost(work) * (8 if work.get("version", 1) == 2 else 0.2)


def _near_miss_bounds(fold_counts: Array) -> Bounds:
    usual = resampling(NearMiss).bounds(fold_counts)
    return usual | {"n_neighbors": (1, fewest_rows(fold_counts).min())}


def _cleaning(kind: type[Resampler], first_step: str) -> Method:
    later = "n_neighbors", "kind_sel"
    return resampling(kind, cost=all_pairs_cost, first_step=first_step, after_first_step=later)


NEAR_MISS = replace(resampling(NearMiss, cost=_near_miss_cost), bounds=_near_miss_bounds)
TOMEK = _cleaning(TomekLinks, "neighbours")
ENN = _cleaning(EditedNearestNeighbours, "neighbours")
SMOTE_TOMEK = _cleaning(SMOTETomek, "neighbours after SMOTE")
SMOTE_ENN = _cleaning(SMOTEENN, "neighbours after SMOTE")
