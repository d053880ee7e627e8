"""The share of rows to which something happens, and whether two such shares really differ."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.intervals import Interval
from rarefind.decision.limits import Limit
from rarefind.decision.truth import Truth


@dataclass(frozen=True)
class Rate:
    value: float
    rows: float  # How many independent rows it is worth: fewer with uneven weights, or groups.

    @classmethod
    def of(cls, events: Array, truth: Truth, among: Array | None = None) -> Rate | None:
        """None where there is no row to count."""
        if among is not None:
            events, truth = events[among], truth.take(among)
        weights = truth.weighted(np.ones(len(events)))
        if not weights.sum():
            return None
        worth = Limit("alerts", label=1, level=0).worth(truth, events.astype(int))
        return cls(float(np.average(events, weights=weights)), float(weights.sum() * worth))

    def interval(self) -> Interval:
        """Clopper and Pearson's, at 95%."""
        from scipy.special import betaincinv

        events, others = self.value * self.rows, (1 - self.value) * self.rows
        low = betaincinv(events, others + 1, 0.025) if events > 0 else 0.0
        high = betaincinv(events + 1, others, 0.975) if others > 0 else 1.0
        return {"value": self.value, "low": float(low), "high": float(high)}

    def exceeds(self, other: Rate, odds_ratio: float, risk: float) -> bool:
        """Whether its odds are at least that many times the other's, and not by chance."""
        is_large = self.value * (1 - other.value) >= odds_ratio * other.value * (1 - self.value)
        return is_large and self.chance_if_equal(other) < risk

    def chance_if_equal(self, other: Rate) -> float:
        """Fisher's exact test: how often chance alone would put this rate so far above."""
        from scipy.stats import hypergeom

        rows, events = round(self.rows), round(self.value * self.rows)
        other_rows, other_events = round(other.rows), round(other.value * other.rows)
        if not (events and other_rows):
            return 1.0
        return float(hypergeom.sf(events - 1, rows + other_rows, events + other_events, rows))
