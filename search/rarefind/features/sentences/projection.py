"""The compact form of embeddings: a linear model's scores, and their principal components."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.features.fitted import Feature, Inputs
from rarefind.features.source import FoldRows

_PENALTY = 1.0  # Of ridge regression, in rows' mean squared distance from their centre.


@dataclass(frozen=True)
class Projection:
    """What one fold learnt of one column."""

    column: str
    block: str
    scored: list[str]  # The classes. Of two, only the second has a score.
    directions: Array  # Those of the scores, and then the components.
    offsets: Array

    def apply(self, inputs: Inputs) -> Array:
        return inputs.blocks[self.block] @ self.directions + self.offsets

    def features(self) -> list[Feature]:
        names = [f"how close {self.column!r} is in meaning to {label!r}" for label in self.scored]
        names += [f"the meaning of {self.column!r}"] * (len(self.offsets) - len(names))
        return [Feature(name, (self.column,)) for name in names]


@dataclass(frozen=True)
class SentenceFeatures:
    projections: list[Projection]

    def apply(self, inputs: Inputs) -> Array:
        return np.hstack([projection.apply(inputs) for projection in self.projections])

    def features(self) -> list[Feature]:
        return [feature for projection in self.projections for feature in projection.features()]


def fit_projection(
    fold: FoldRows, column: str, block: str, components: int
) -> tuple[Projection, Array]:
    """Also the rows' own features. A row's scores come from a model that has not seen its part."""
    classes = fold.table.classes
    scored = np.arange(1 if len(classes) == 2 else 0, len(classes))
    embedded, has_class = fold.inputs.blocks[block], fold.labels[:, None] == scored
    rows = embedded - (centre := embedded.mean(axis=0))
    weights = np.ones(len(rows)) if fold.table.weights is None else fold.table.weights[fold.rows]
    weights = (weights / weights.mean()).astype(np.float32)[:, None]
    parts = [fold.parts == part for part in np.unique(fold.parts)]
    squares = np.array([(rows[own] * weights[own]).T @ rows[own] for own in parts], float)
    sums = np.array([(rows[own] * weights[own]).sum(axis=0) for own in parts], float)
    by_class = np.array([rows[own].T @ (weights * has_class)[own] for own in parts], float)
    penalty = _PENALTY * max(np.trace(squares.sum(axis=0)) / len(rows), 1e-9)

    def ridge(taken: Array, parts_taken: Array) -> Array:
        """With no intercept: a part's share of each class would show the part's own labels."""
        shares = np.average(has_class[taken], 0, weights[taken, 0]) if taken.any() else 0 * scored
        spread = squares[parts_taken].sum(axis=0) + penalty * np.eye(len(centre))
        leaning = by_class[parts_taken].sum(axis=0) - np.outer(sums[parts_taken].sum(0), shares)
        return np.linalg.solve(spread, leaning)

    others = ~np.eye(len(parts), dtype=bool)
    models = [ridge(~own, rest) for own, rest in zip(parts, others, strict=True)]
    axes = np.linalg.eigh(squares.sum(axis=0))[1][:, ::-1][:, :components]
    directions = np.hstack([np.mean(models, axis=0), axes]).astype(np.float32)
    features = rows @ directions
    for own, model in zip(parts, models, strict=True):
        features[own, : len(scored)] = rows[own] @ model
    names = [str(classes[label]) for label in scored]
    return Projection(column, block, names, directions, -centre @ directions), features
