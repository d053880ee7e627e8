"""The queue of alerts in each hour, day or week."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import SECONDS, Quota
from rarefind.decision.totals import Draws

_FIRST_MONDAY = 4 * SECONDS["day"]  # After the start of 1970.
_LATEST_SHARE = 0.25
_FEWEST_PERIODS = 3


def periods_of(days: Array, period: str) -> Array:
    """The number of each time's hour, day or week. Weeks start on Monday."""
    seconds = np.round(days * SECONDS["day"], 3) - _FIRST_MONDAY
    return (seconds // SECONDS[period]).astype(np.int64)


def start_of(number: int, period: str) -> float:
    """In days, as `periods_of` takes them."""
    return (number * SECONDS[period] + _FIRST_MONDAY) / SECONDS["day"]


def periods_spanned(days: Array, period: str) -> float:
    """The last time lasts as long as the others do: a whole day, where there are only dates."""
    steps = np.diff(np.unique(days))
    span = steps.sum() + np.median(steps) if len(steps) else 1.0
    return float(span * SECONDS["day"] / SECONDS[period])


def share_within(quota: Quota, days: Array, weights: Array | None) -> float:
    """The share of rows that fills it: at their mean pace or, if that is faster, their latest."""
    period, weights = quota.period, np.ones(len(days)) if weights is None else weights
    rates = [weights.sum() / periods_spanned(days, period)]
    latest = days >= np.quantile(days, 1 - _LATEST_SHARE)
    if (periods := periods_spanned(days[latest], period)) >= _FEWEST_PERIODS:
        rates.append(weights[latest].sum() / periods)
    return float(min(quota.rows / max(rates), 1))


@dataclass(frozen=True)
class TopRows:
    """The highest scores of each period. Rows that are tied at the edge share what room is left."""

    shares: Array  # Of each row in the mean, over the periods, of their top rows.
    is_near_edge: Array

    @classmethod
    def of(cls, scores: Array, days: Array, quota: Quota) -> TopRows:
        _, period, sizes = np.unique(
            periods_of(days, quota.period), return_inverse=True, return_counts=True
        )
        levels, ranks = np.unique(-scores, return_inverse=True)
        _, tie, tied = np.unique(
            period * len(levels) + ranks, return_inverse=True, return_counts=True
        )
        ahead, tied = (tied.cumsum() - tied)[tie] - (sizes.cumsum() - sizes)[period], tied[tie]
        inside = np.clip((quota.rows - ahead) / tied, 0, 1)
        margin = quota.rows / 4 + 1
        return cls(
            inside / np.minimum(sizes, quota.rows)[period] / len(sizes),
            (ahead < quota.rows + margin) & (ahead + tied > quota.rows - margin),
        )

    def precision(self, is_rare: Array, draws: Draws | None = None) -> Array:
        """A draw with too many or too few top rows makes up their number at the edge."""
        if draws is None:
            return np.array(self.shares @ is_rare)
        size = draws(np.zeros(len(is_rare), int), 1, None)[:, 0] / len(is_rare)
        missed, found = draws(is_rare.astype(int), 2, self.shares).T / np.maximum(size, 1e-9)
        at_edge = is_rare[self.is_near_edge if self.is_near_edge.any() else slice(None)].mean()
        return np.clip(found + (1 - missed - found) * at_edge, 0, 1)
