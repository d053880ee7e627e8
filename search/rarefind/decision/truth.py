"""What is known about the rows being judged, and what a mistake on them costs."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array


@dataclass(frozen=True)
class Truth:
    labels: Array
    weights: Array | None = None
    amounts: Array | None = None
    groups: Array | None = None
    times: Array | None = None

    def take(self, rows: Array) -> Truth:
        return Truth(**{name: part[rows] for name, part in vars(self).items() if part is not None})

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights


@dataclass(frozen=True)
class Costs:
    """Each cell, true class by predicted class, costs `fixed` plus `scaled` times the amount."""

    fixed: Array
    scaled: Array | None = None

    @classmethod
    def by_amount(cls, matrix: Array, common: int) -> Costs:
        """Mistakes on rare rows grow with the row's amount; all else costs as given."""
        grows = ~np.eye(len(matrix), dtype=bool)
        grows[common] = False
        return cls(np.where(grows, 0.0, matrix), np.where(grows, matrix, 0.0))

    def saved_by_alerts(self, common: int) -> Costs:
        """A column for each rare class: what giving it saves, over giving the common one."""
        fixed = self.fixed[:, [common]] - np.delete(self.fixed, common, axis=1)
        if self.scaled is None:
            return Costs(fixed)
        return Costs(fixed, self.scaled[:, [common]] - np.delete(self.scaled, common, axis=1))

    def incurred(self, truth: Truth, decisions: Array | int) -> Array:
        cost = self.fixed[truth.labels, decisions]
        if self.scaled is not None:
            cost = cost + self.scaled[truth.labels, decisions] * truth.amounts
        return cost

    def expected(self, probabilities: Array, amounts: Array | None) -> Array:
        """The expected cost of each possible decision, rows by classes."""
        cost = probabilities @ self.fixed
        if self.scaled is not None and amounts is not None:
            cost += probabilities @ self.scaled * amounts[:, None]
        return cost
