"""What a study aims for: a metric, under limits and costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import Quota
from rarefind.decision.counts import Counts, judges_decisions
from rarefind.decision.limits import Allowance, Limit
from rarefind.decision.truth import Costs, Truth

LOSSES = ("log_loss", "brier", "cost")


@dataclass(frozen=True)
class CustomMetric:
    """A user's function, called as scikit-learn calls its own, with the original labels."""

    function: Callable[..., Any]
    classes: Array
    wants_scores: bool
    is_loss: bool = False

    def __call__(self, truth: Truth, output: Array, positive: int | None) -> float:
        labels = self.classes[truth.labels]
        if not self.wants_scores:
            output = self.classes[output]
        elif positive is not None:
            labels, output = (truth.labels == positive).astype(int), output[:, positive]
        weights = {} if truth.weights is None else {"sample_weight": truth.weights}
        return float(self.function(labels, output, **weights))


@dataclass(frozen=True)
class Goal:
    metric: str
    classes: int
    common: int  # The negative class of two, or the largest of many.
    limits: tuple[Limit, ...] = ()
    confidence: float = 0.9
    costs: Costs | None = None
    custom: CustomMetric | None = None
    tuned: bool = True  # If not, scores are neither calibrated nor given a tuned rule.
    quota: Quota | None = None  # The alert budget, where it was given as rows in a period.

    @property
    def positive(self) -> int | None:
        return 1 - self.common if self.classes == 2 else None

    @property
    def sign(self) -> int:
        """1 where more is better, -1 for a loss."""
        return -1 if (self.custom.is_loss if self.custom else self.metric in LOSSES) else 1

    @property
    def rule_metric(self) -> str:
        """What the rule is tuned for: the metric itself, unless no rule can change it."""
        if judges_decisions(self.metric) or (self.custom and not self.custom.wants_scores):
            return self.metric
        return "cost" if self.costs else "f1"

    @property
    def risk(self) -> float:
        """The chance that each limit may fail, so that all hold at the stated confidence."""
        return (1 - self.confidence) / max(len(self.limits), 1)

    def allowances(self, truth: Truth, decisions: Array) -> list[Allowance]:
        return [limit.allowance(truth, decisions, self.risk) for limit in self.limits]

    def shortfall(self, counts: Counts, allowances: Sequence[Allowance]) -> Array:
        gaps = zip(self.limits, allowances, strict=True)
        start = np.zeros(counts.hits.shape[:-1])
        return sum(
            (limit.shortfall(counts, self.risk, allowance) for limit, allowance in gaps), start
        )
