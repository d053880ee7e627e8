"""A finished trial, as the journal keeps it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from rarefind.config.configuration import Config, Params

State = Literal["complete", "pruned", "failed"]
STATES: tuple[State, ...] = ("complete", "pruned", "failed")


@dataclass(frozen=True)
class Trial:
    number: int  # In the order of finishing.
    proposal: int  # In the order of starting.
    state: State
    params: Params
    resampled: bool
    started: float
    ended: float
    seconds: dict[str, float] = field(default_factory=dict)  # Of computing, by stage.
    glances: list[float] = field(default_factory=list)  # The quick fold values that pruning saw.
    rows_before: list[float] = field(default_factory=list)  # Per class, in an average fold.
    rows_after: list[float] = field(default_factory=list)
    # Curves, and single values in lists of one, from a GAN or from one-vs-one pairs.
    diagnostics: dict[str, list[float]] = field(default_factory=dict)
    error: str | None = None
    traceback: str | None = None
    value: float | None = None  # The cross-fitted metric.
    shortfall: float = 0.0  # How far the limits are from assured.
    loss: float | None = None  # What the ensemble is chosen by.
    metrics: dict[str, float] = field(default_factory=dict)
    per_class: dict[str, list[float]] = field(default_factory=dict)
    rule: dict[str, Any] = field(default_factory=dict)
    calibration: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def config(self) -> Config:
        return Config.of(self.params)

    @property
    def title(self) -> str:
        return self.config.title

    def rank(self, sign: int) -> tuple[float, float, float, int]:
        """Lowest is best: within the limits first, then by the metric."""
        return self.shortfall, -sign * (self.value or 0.0), self.loss or 0.0, self.number


def complete(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.state == "complete"]


def best_of(trials: Iterable[Trial], sign: int) -> Trial | None:
    return min(complete(trials), key=lambda trial: trial.rank(sign), default=None)


def first_check(folds: int) -> int:
    """The folds that a trial runs before it may be pruned. One of five is too noisy to judge by."""
    return math.ceil(folds / 3)
