"""What every strategy does, and the grid. Answers follow the seed, the trials and any deadline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rarefind.config.configuration import Config
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import FeatureSet
from rarefind.record.trial import Trial
from rarefind.strategy import configurations
from rarefind.strategy.clipping import clipped
from rarefind.strategy.halving import RowLadder
from rarefind.strategy.leaderboard import Leaderboard
from rarefind.strategy.pruning import MedianPruner


@dataclass(frozen=True)
class Proposal:
    number: int  # In the order of starting.
    config: Config
    prunable: bool


class Strategy:
    lookahead = 0  # How many trials it can propose ahead of their results, and lose nothing.

    def __init__(self, problem: Problem, features: FeatureSet) -> None:
        self._features, self._rows = features, RowLadder(problem)
        self.space = clipped(problem.toolkit.space, self._rows.first_counts)
        self.leaderboard = Leaderboard(problem.goal.sign, len(self.space.learners))
        self.pruner = MedianPruner(self.leaderboard, len(problem.splits))
        self._started: set[Config] = set()
        self._next_number, self._seconds_left = 0, math.inf
        self._unvisited: Iterator[Config] | None = None
        if configurations.is_finite(self.space):
            self._unvisited = configurations.every_config(self.space, features)

    def ask(self, *, only_planned: bool = False, seconds: float = math.inf) -> Proposal | None:
        """None once a finite space has nothing left, or while what is left awaits its features.

        `only_planned` leaves out the trials that are drawn at random. `seconds` is the most
        computing that a trial can still get before the deadline.
        """
        self._seconds_left = seconds
        proposal = self._propose(only_planned) if self._features.is_ready else None
        if proposal:
            self.note_start(proposal.number, proposal.config)
        return proposal

    def note_start(self, number: int, config: Config) -> None:
        """Count a trial as started, now or in an earlier call."""
        self._started.add(config)
        self._next_number = max(self._next_number, number + 1)

    def tell(self, trial: Trial) -> None:
        self.leaderboard.add(trial)

    def should_prune(self, before: int, fold_values: list[float]) -> bool:
        return self.pruner.should_prune(before, fold_values)

    def _propose(self, only_planned: bool) -> Proposal | None:
        raise NotImplementedError

    def _is_new(self, config: Config) -> bool:
        return config not in self._started

    def _first_unvisited(self) -> Config | None:
        if self._features.busy:
            return None
        for config in map(self._at_first_fidelity, self._unvisited or ()):
            if self._is_new(config) and self._features.can_run(config):
                return config
        return None

    def _at_first_fidelity(self, config: Config) -> Config:
        return config


class GridSearch(Strategy):
    lookahead = 24  # Far enough to reach folds that no other worker has begun.

    def _propose(self, only_planned: bool) -> Proposal | None:
        config = self._first_unvisited()
        return Proposal(self._next_number, config, prunable=False) if config else None
