"""The usual strategy: the portfolio, then TPE and local search in turn, with an eye on cost."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from rarefind.config.configuration import COLUMNS, ROWS, Config, Params
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import FeatureSet
from rarefind.record.trial import Trial
from rarefind.strategy.column_fidelity import ColumnLadder
from rarefind.strategy.costs import CostModel
from rarefind.strategy.local_search import local_step
from rarefind.strategy.portfolio import Portfolio
from rarefind.strategy.strategy import Proposal, Strategy
from rarefind.strategy.tpe import ConditionalTpe

_DRAWS, _MOST_DRAWS = 6, 1000
_BASELINES = 4  # The first of the portfolio, which even the shortest study must have.
_TRIALS_BEFORE_PROMOTING = 12
_ALWAYS_AFFORDABLE = 3.0  # Estimated seconds for a whole trial.
_SHARE_OF_SPENT = 0.15


class AdaptiveSearch(Strategy):
    """A trial may cost a base amount, plus a share of all that was spent before it."""

    def __init__(self, problem: Problem, features: FeatureSet, carried: Sequence[Params]) -> None:
        """`carried` are another study's best trials."""
        super().__init__(problem, features)
        self._seed, self._columns = problem.seed, ColumnLadder(problem)
        self._cost = CostModel(problem, features).seconds
        self._portfolio = Portfolio(self.space, features, self._rows, self._columns, carried)
        set_here = {ROWS: self._rows.varies, COLUMNS: self._columns.varies}
        self._tpe = ConditionalTpe(self.space, hidden={key for key in set_here if set_here[key]})
        costs = sorted(map(self._cost, self._portfolio.own))
        self._allowance = max([_ALWAYS_AFFORDABLE, *costs[:_BASELINES]])

    def note_start(self, number: int, config: Config) -> None:
        super().note_start(number, config)
        self._allowance += _SHARE_OF_SPENT * self._cost(config)

    def tell(self, trial: Trial) -> None:
        super().tell(trial)
        self._tpe.tell(trial.config, self.leaderboard.merit(trial))

    def _propose(self, only_planned: bool) -> Proposal | None:
        self._portfolio.add_ready_features()
        config = self._planned()
        if not config and not only_planned:
            if drawn := self._drawn():
                return Proposal(self._next_number, drawn, prunable=True)
            config = self._promotion(math.inf)  # Nothing else is left to do.
        return Proposal(self._next_number, config, prunable=False) if config else None

    def _planned(self) -> Config | None:
        """Once there are trials enough to judge by, a promotion goes before a costlier start."""
        start, promotion = next(self._starts(), None), self._promotion(self._allowance)
        if start and promotion and len(self._started) >= _TRIALS_BEFORE_PROMOTING:
            return min(start, promotion, key=self._cost)
        return start or promotion

    def _starts(self) -> Iterator[Config]:
        yield from filter(self._is_new, self._portfolio.carried)
        if len(self._started) >= _BASELINES:
            yield from self._column_tests()
        for entry in (*self._portfolio.carried, *self._portfolio.own):
            yield from filter(self._is_affordable, self._untried_widths(entry))
        yield from self._column_tests()

    def _column_tests(self) -> Iterator[Config]:
        """The leader, with more columns and with fewer."""
        if leader := self._leader:
            tests = self._columns.neighbours(self._rows.lowest(leader))
            if self._columns.start:  # The signal may be spread thinly over all columns.
                tests += [self._columns.at(config, 0) for config in self._portfolio.entries[:1]]
            yield from filter(self._is_affordable, filter(self._is_new, tests))

    def _promotion(self, allowance: float) -> Config | None:
        for trial in self.leaderboard.promotable():
            larger = self._rows.promoted(trial.config)
            if larger and self._is_new(larger) and self._cost(larger) <= allowance:
                return larger
        return None

    def _drawn(self) -> Config | None:
        """The first new draw that is affordable by now, or else the cheapest."""
        too_costly: list[Config] = []
        for attempt in range(_MOST_DRAWS):
            if attempt >= _DRAWS and (too_costly or self._unvisited):
                break
            config = self._rows.lowest(self._features.runnable(self._draw(attempt)))
            for narrower in self._untried_widths(config):
                if self._is_affordable(narrower):
                    return narrower
                too_costly.append(narrower)
        return min(too_costly, key=self._cost) if too_costly else self._first_unvisited()

    def _draw(self, attempt: int) -> Config:
        entropy = [self._seed, self._next_number, attempt]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        leaders = [trial.config for trial in self.leaderboard.leaders]
        if self._next_number % 2 and leaders and attempt < _DRAWS // 2:
            return local_step(self.space, leaders, seed)
        return self._tpe.draw(seed)

    @property
    def _leader(self) -> Config | None:
        leaders = self.leaderboard.leaders
        return leaders[0].config if leaders else None

    def _untried_widths(self, config: Config) -> Iterator[Config]:
        """Widest first, and none below a width at which the trial has run."""
        return itertools.takewhile(self._is_new, self._columns.from_widest(config, self._leader))

    def _is_affordable(self, config: Config) -> bool:
        return self._cost(config) <= self._allowance

    def _at_first_fidelity(self, config: Config) -> Config:
        return self._columns.from_widest(self._rows.lowest(config), self._leader)[0]
