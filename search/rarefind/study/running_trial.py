"""A trial between its proposal and its record."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rarefind.evaluation.fold import FoldScores, FoldTask
from rarefind.evaluation.scoring import ScoreTask
from rarefind.evaluation.training_rows import Features, SharedTask
from rarefind.strategy.proposer import Proposal


@dataclass
class RunningTrial:
    plan: Proposal
    folds: int
    started: float = field(default_factory=time.time)
    results: dict[int, FoldScores] = field(default_factory=dict)
    handles: dict[int, Any] = field(default_factory=dict)
    seconds: Counter[str] = field(default_factory=Counter)
    spent: float = 0.0
    features: Features = None
    losses: Counter[int] = field(default_factory=Counter)  # Workers that died, by task.
    needs: str | None = None  # A shared stage that its folds are waiting for.
    is_making: bool = False  # Whether it is this trial that runs that stage.
    ready: list[FoldTask | ScoreTask | SharedTask] = field(default_factory=list)  # Not yet sent.

    def start_folds(self, shared: list[Any] | None = None) -> None:
        self.needs, plan = None, self.plan
        parts = enumerate(shared or [None] * self.folds)
        self.ready = [
            FoldTask(plan.proposal, fold, plan.params, self.features, part) for fold, part in parts
        ]

    @property
    def glances(self) -> list[float]:
        """Those of the first folds, up to the first that is still out."""
        done = next(fold for fold in range(self.folds + 1) if fold not in self.results)
        return [self.results[fold].glance for fold in range(done)]

    def add(self, fold: int, result: FoldScores, handle: Any) -> None:
        self.results[fold], self.handles[fold] = result, handle
        if len(self.results) == self.folds:
            scores = [self.results[fold].scores for fold in range(self.folds)]
            self.ready.append(ScoreTask(self.plan.proposal, scores))

    def facts(self) -> dict[str, Any]:
        """The fields of the record that every trial has, however it ended."""
        results = [self.results[fold] for fold in sorted(self.results)]
        sizes = {
            name: np.mean([getattr(result, name) for result in results], axis=0).tolist()
            for name in ("rows_before", "rows_after")
            if results
        }
        diagnostics: dict[str, list[float]] = {}
        for name in dict.fromkeys(name for result in results for name in result.diagnostics):
            known = [
                r.diagnostics[name]
                for r in results
                if np.isfinite(r.diagnostics.get(name, np.nan)).all()
            ]
            diagnostics |= {name: np.mean(known, axis=0).round(5).tolist()} if known else {}
        return sizes | {
            "diagnostics": diagnostics,
            "proposal": self.plan.proposal,
            "params": self.plan.params,
            "started": self.started,
            "ended": time.time(),
            "seconds": {stage: round(seconds, 5) for stage, seconds in self.seconds.items()},
            "glances": self.glances,
        }
