"""The SMOTE family, for any mix of numbers and categories and for classes of any size.

They differ in which rows they grow from. All give a synthetic row the commonest category among
its seed's neighbours, as SMOTE-NC does. Where a variant finds no row to grow from, it grows from
all of them; a class of one row is copied.
"""

from typing import Literal

import numpy as np
from pydantic import PositiveInt

from rarefind.arrays import Array
from rarefind.methods.method import Work, estimator
from rarefind.methods.resamplers.resampler import Oversampler, all_pairs_cost, resampling
from rarefind.methods.resamplers.rows import Grown, Rows

_SVM_ROWS = 3000


@estimator
class SMOTE(Oversampler):
    """Chawla et al. (2002): new rows on the lines between neighbours of a rare class."""

    k_neighbors: PositiveInt = 5

    def resample(self, rows: Rows) -> Rows:
        rng = self.rng()
        wanted = enumerate(self.sizes(rows.counts) - rows.counts)
        return rows.with_grown(
            [self.grow(rows, label, count, rng) for label, count in wanted if count]
        )

    def seed_weights(self, rows: Rows, label: int) -> Array:
        """How readily each row of the class is grown from."""
        return np.ones(rows.counts[label])

    def _moves(
        self, rows: Rows, label: int, picks: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """For each picked seed, the row to move towards and how far."""
        near = rows.neighbours(label, self.k_neighbors, own_class=True)
        return near[picks, rng.integers(near.shape[1], size=len(picks))], rng.random(len(picks))

    def grow(self, rows: Rows, label: int, count: int, rng: np.random.Generator) -> Grown:
        weights = self.seed_weights(rows, label).astype(float)
        picks = rng.choice(
            len(weights), count, p=weights / weights.sum() if weights.any() else None
        )
        seeds = rows.of(label)[picks]
        partners, steps = self._moves(rows, label, picks, rng)
        start = rows.X[seeds]
        block = start + steps[:, None].astype(start.dtype) * (rows.X[partners] - start)
        if len(rows.nominal):
            near = rows.neighbours(label, self.k_neighbors, own_class=True)
            for column in rows.nominal:
                codes = rows.X[near, column]
                votes = (codes[:, :, None] == codes[:, None, :]).sum(axis=2)[picks]
                block[:, column] = codes[picks, (votes + rng.random(votes.shape)).argmax(axis=1)]
        return block, seeds, partners


def _foreign_share(rows: Rows, label: int, neighbours: int) -> Array:
    return (rows.y[rows.neighbours(label, neighbours, own_class=False)] != label).mean(axis=1)


@estimator
class ADASYN(SMOTE):
    """He et al. (2008): grow most from rows with the most neighbours of other classes."""

    def seed_weights(self, rows: Rows, label: int) -> Array:
        return _foreign_share(rows, label, self.k_neighbors)


@estimator
class BorderlineSMOTE(SMOTE):
    """Han et al. (2005): grow from rows with mostly, but not only, neighbours of other classes."""

    m_neighbors: PositiveInt = 10
    kind: Literal["borderline-1", "borderline-2"] = "borderline-1"

    def seed_weights(self, rows: Rows, label: int) -> Array:
        foreign = _foreign_share(rows, label, self.m_neighbors)
        return (foreign >= 0.5) & (foreign < 1)

    def _moves(
        self, rows: Rows, label: int, picks: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        if self.kind == "borderline-1":
            return super()._moves(rows, label, picks, rng)
        near = rows.neighbours(label, self.k_neighbors, own_class=False)
        partners = near[picks, rng.integers(near.shape[1], size=len(picks))]
        return partners, rng.random(len(picks)) * np.where(rows.y[partners] == label, 1, 0.5)


@estimator
class SVMSMOTE(SMOTE):
    """Nguyen et al. (2011): grow from support vectors, outwards where their own class prevails.

    The SVM sees an even sample of about 3,000 rows, as its cost is quadratic.
    """

    m_neighbors: PositiveInt = 10
    out_step: float = 0.5

    def seed_weights(self, rows: Rows, label: int) -> Array:
        support = rows.memo("support vectors", lambda: _support_vectors(rows))
        return np.isin(rows.of(label), support) & (
            _foreign_share(rows, label, self.m_neighbors) < 1
        )

    def _moves(
        self, rows: Rows, label: int, picks: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        partners, steps = super()._moves(rows, label, picks, rng)
        safe = _foreign_share(rows, label, self.m_neighbors)[picks] < 0.5
        return partners, np.where(safe, -self.out_step * steps, steps)


def _support_vectors(rows: Rows) -> Array:
    from sklearn.svm import SVC

    labels = np.flatnonzero(rows.counts).tolist()
    most = _SVM_ROWS // len(labels) if len(rows.y) > _SVM_ROWS else _SVM_ROWS
    rng = np.random.default_rng(0)
    sample = np.sort(np.concatenate([rng.permutation(rows.of(label))[:most] for label in labels]))
    return sample[SVC().fit(rows.space[sample], rows.y[sample]).support_]


def _cost(work: Work) -> float:
    return 0.2 * all_pairs_cost(work)  # Only the rare rows look for neighbours among all.


PLAIN = resampling(SMOTE)
ADAPTIVE = resampling(ADASYN, cost=_cost)
BORDERLINE = resampling(BorderlineSMOTE, cost=_cost)
SUPPORT_VECTORS = resampling(
    SVMSMOTE, cost=lambda work: _cost(work) + 3e-8 * min(work.rows, _SVM_ROWS) ** 2
)
