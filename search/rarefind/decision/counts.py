"""Metrics of decisions, from per-class counts. Leading axes hold many cuts or many draws."""

import re
from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array

_AVERAGED = re.compile(r"(precision|recall|f(?:\d+(?:\.\d+)?))(?:_(macro|weighted))?")
_OVERALL = ("accuracy", "balanced_accuracy", "gmean", "mcc", "cost")


def judges_decisions(metric: str) -> bool:
    return metric in _OVERALL or bool(_AVERAGED.fullmatch(metric))


def share(part: Array, whole: Array) -> Array:
    """`part / whole`, and 0 where there is no whole."""
    return part / np.where(whole > 0, whole, np.inf)


@dataclass(frozen=True)
class Counts:
    hits: Array
    predicted: Array
    actual: Array
    cost: Array | None = None

    @property
    def rows(self) -> Array:
        return self.actual.sum(axis=-1)

    def per_class(self, kind: str) -> Array:
        if kind == "precision":
            return share(self.hits, self.predicted)
        if kind == "recall":
            return share(self.hits, self.actual)
        beta_squared = float(kind[1:]) ** 2
        return share((1 + beta_squared) * self.hits, beta_squared * self.actual + self.predicted)

    def metric(self, name: str, positive: int | None) -> Array:
        """As scikit-learn has it. A bare `f1` is the positive class's, or the macro average."""
        if averaged := _AVERAGED.fullmatch(name):
            scores = self.per_class(averaged[1])
            if averaged[2] == "weighted":
                return _mean(scores, self.actual)
            if averaged[2] is None and positive is not None:
                return scores[..., positive]
            return _mean(scores, (self.actual > 0) | (self.predicted > 1e-9))
        if name == "accuracy":
            return share(self.hits.sum(axis=-1), self.rows)
        if name == "balanced_accuracy":
            return _mean(self.per_class("recall"), self.actual > 0)
        if name == "gmean":
            recalls = np.where(self.actual > 0, self.per_class("recall"), 1.0)
            with np.errstate(divide="ignore"):
                return np.exp(_mean(np.log(recalls.clip(min=0)), self.actual > 0))
        if name == "cost" and self.cost is not None:
            return share(self.cost, self.rows)
        if name == "mcc":
            return self._matthews()
        raise KeyError(name)

    def _matthews(self) -> Array:
        rows = self.rows[..., None]
        predicted, actual = share(self.predicted, rows), share(self.actual, rows)
        agreement = share(self.hits, rows).sum(axis=-1) - (predicted * actual).sum(axis=-1)
        spread = (1 - (predicted**2).sum(axis=-1)) * (1 - (actual**2).sum(axis=-1))
        return share(agreement, np.sqrt(np.where(spread > 1e-15, spread, 0)))


def _mean(scores: Array, weights: Array) -> Array:
    return share((scores * weights).sum(axis=-1), weights.sum(axis=-1))
