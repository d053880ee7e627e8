"""The usual strategy: the portfolio, then TPE and local search in turn, with an eye on cost."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from rarefind.config.configuration import COLUMNS, ROWS, Config, Params
from rarefind.config.settings import DEFAULT_TRIALS
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import FeatureSet
from rarefind.record.trial import Trial
from rarefind.strategy import matched_pairs
from rarefind.strategy.column_fidelity import ColumnLadder
from rarefind.strategy.costs import CostModel
from rarefind.strategy.feature_search import FeatureSearch
from rarefind.strategy.growth import grown
from rarefind.strategy.local_search import local_step
from rarefind.strategy.pace import Pace
from rarefind.strategy.portfolio import Portfolio
from rarefind.strategy.strategy import Proposal, Strategy
from rarefind.strategy.tpe import ConditionalTpe

_DRAWS, _MOST_DRAWS = 6, 1000
_BASELINES = 4  # The first of the portfolio, which even the shortest study must have.
_TRIALS_BEFORE_PROMOTING = 7
_ALWAYS_AFFORDABLE = 3.0  # Estimated seconds for a whole trial.
_NEARLY_FREE, _FEW_ROWS = 1.0, 1500
_SHARE_OF_SPENT = 0.15
_SURE_BETS = 3.0  # How much more the portfolio's first few may cost, and a leader's next steps.
_OTHER_FEATURES = 0.25  # The chance that a local step changes the features, and nothing else.
_TRIALS_BEFORE_GROWING, _GROWTH_TURN, _LEARNERS_GROWN = 12, 3, 3
_OPEN_TRIALS_PER_TPE_DRAW = 8
_MOST_REMEMBERED = 10_000
_DEARER_PARTNER = 2.5  # How many times its leader's cost a matched trial may always have.


class AdaptiveSearch(Strategy):
    """A trial may cost a base amount, plus a share of all that was spent before it."""

    def __init__(self, problem: Problem, features: FeatureSet, carried: Sequence[Params]) -> None:
        """`carried` are another study's best trials."""
        super().__init__(problem, features)
        self._seed, self._columns = problem.seed, ColumnLadder(problem)
        costs = CostModel(problem, features)
        self._cost, self._pace = costs.seconds, Pace(costs)
        self._portfolio = Portfolio(self.space, features, self._rows, self._columns, carried)
        self._sources = FeatureSearch(self.space, features)
        self._pairs = matched_pairs.MatchedPairs(self.space, self._is_new)
        self._started_on_any_features: set[Config] = set()
        hidden = {ROWS} if self._rows.varies else set()
        hidden |= {COLUMNS} if self._columns.varies else set()
        for name, component in self._sources.components.items():
            hidden |= {f"{name}.{key}" for key in component.parameters}
        self._tpe = ConditionalTpe(self.space, hidden)
        self._latest_of_tpe: deque[Config] = deque(maxlen=_OPEN_TRIALS_PER_TPE_DRAW)
        cheapest = sorted(map(self._cost, self._portfolio.own))[:_BASELINES]
        self._allowance = max([_ALWAYS_AFFORDABLE, *cheapest])
        # Each proposal looks over all starts and promotions again, which would starve a cluster.
        self._variants = lru_cache(_MOST_REMEMBERED)(self._variants_of)
        self._promoted = lru_cache(_MOST_REMEMBERED)(self._rows.promoted)
        # On few rows, simple learners win more often than boosters do, so those go first.
        self._nearly_free = _NEARLY_FREE * min(_FEW_ROWS / problem.table.own_rows, 1)

    def note_start(self, number: int, config: Config) -> None:
        super().note_start(number, config)
        self._sources.note_start(config)
        self._started_on_any_features.add(self._sources.without(config))
        self._allowance += _SHARE_OF_SPENT * self._cost(config)
        self._pairs.note_start(number, self._cost(config))

    def tell(self, trial: Trial) -> None:
        super().tell(trial)
        self._tpe.tell(trial.config, self.leaderboard.merit(trial))
        self._pace.tell(trial)

    def _propose(self, only_planned: bool) -> Proposal | None:
        self._portfolio.add_ready_features()
        config = self._partner() or self._growth() or self._planned()
        if not config and not only_planned:
            if drawn := self._drawn():
                return Proposal(self._next_number, drawn, prunable=True)
            self._seconds_left = math.inf  # Nothing else is left to do.
            config = self._promotion(math.inf)
        return Proposal(self._next_number, config, prunable=False) if config else None

    def _partner(self) -> Config | None:
        if not matched_pairs.is_turn(self._next_number):
            return None
        # With many workers, no trial may have ended yet.
        leaders = [trial.config for trial in self.leaderboard.leaders] or self._portfolio.own[:1]
        most = max([self._allowance, *(_DEARER_PARTNER * self._cost(c) for c in leaders[:1])])
        most = min(most, self._pairs.allowance(self._next_number))
        partners = filter(self._features.can_run, self._pairs.partners(leaders))
        return next((config for config in partners if self._fits(config, most)), None)

    def _growth(self) -> Config | None:
        """It gains little for its cost, so it is for time that is there to be spent."""
        first = DEFAULT_TRIALS if math.isinf(self._seconds_left) else _TRIALS_BEFORE_GROWING
        if self._next_number < first or self._next_number % _GROWTH_TURN:
            return None
        leaders = self.leaderboard.leaders[:_LEARNERS_GROWN]
        steps = (step for trial in leaders for step in grown(self.space, trial.config))
        most = _SURE_BETS * self._allowance
        return next((step for step in steps if self._is_new(step) and self._fits(step, most)), None)

    def _planned(self) -> Config | None:
        """More rows gain more than most starts do, once there are trials enough to judge by."""
        start, promotion = next(self._starts(), None), self._promotion(_SURE_BETS * self._allowance)
        if start and promotion and len(self._started) >= _TRIALS_BEFORE_PROMOTING:
            is_due = self._next_number % 2 or self._cost(promotion) < self._cost(start)
            return promotion if is_due else start
        return start or promotion

    def _starts(self) -> Iterator[Config]:
        yield from filter(self._is_new, self._portfolio.carried)
        entries = self._portfolio.own
        yield from self._starts_among(entries, self._nearly_free)
        for sure in (_BASELINES - 1, _BASELINES):  # Other features often gain more than the last.
            yield from self._starts_among(entries[:sure], _SURE_BETS * self._allowance)
            if len(self._started) >= _BASELINES:
                yield from self._tests_of_the_leader()
        yield from self._starts_among(entries, self._allowance)
        yield from self._tests_of_the_leader()

    def _starts_among(self, entries: Sequence[Config], most: float) -> Iterator[Config]:
        """With the leader's features, and on as many columns as `most` seconds pay for."""
        leader = self._leader
        for entry in entries:
            for config, on_any_features in self._variants(entry, leader):
                if on_any_features in self._started_on_any_features:
                    break
                if self._fits(config, most):
                    yield config

    def _variants_of(self, entry: Config, leader: Config | None) -> list[tuple[Config, Config]]:
        widths = self._columns.from_widest(self._sources.like(entry, leader), leader)
        return [(config, self._sources.without(config)) for config in widths]

    def _tests_of_the_leader(self) -> Iterator[Config]:
        """The leader with other features, with more columns and with fewer."""
        if not (leader := self._leader):
            return
        leader = self._rows.lowest(leader)
        tests = [*self._sources.untried_changes(leader), *self._columns.neighbours(leader)]
        if self._columns.start:  # The signal may be spread thinly over all columns.
            tests += [self._columns.at(config, 0) for config in self._portfolio.entries[:1]]
        most = _SURE_BETS * self._allowance
        yield from (test for test in tests if self._is_new(test) and self._fits(test, most))

    def _promotion(self, allowance: float) -> Config | None:
        """The leading learners go first, as an ensemble gains little from more of one."""
        board = self.leaderboard
        for trial in itertools.chain(board.leaders[:_LEARNERS_GROWN], board.promotable()):
            larger = self._promoted(trial.config)
            if larger and self._is_new(larger) and self._fits(larger, allowance):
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
                if self._fits(narrower, self._allowance):
                    return narrower
                too_costly.append(narrower)
        return min(too_costly, key=self._cost) if too_costly else self._first_unvisited()

    def _draw(self, attempt: int) -> Config:
        entropy = [self._seed, self._next_number, attempt]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        leaders = [trial.config for trial in self.leaderboard.leaders]
        if self._next_number % 2 and leaders and attempt < _DRAWS // 2:
            return self._local_step(leaders, seed)
        return self._sources.like(self._from_tpe(seed), self._leader)

    def _from_tpe(self, seed: int) -> Config:
        """Its draws are slow, so with many workers each serves several trials, a step apart."""
        open_trials = max(len(self._started) - len(self.leaderboard.trials), 0)
        shared_by = 1 + open_trials // _OPEN_TRIALS_PER_TPE_DRAW
        if seed % shared_by and (latest := self._latest_of_tpe):
            return local_step(self.space, [latest[self._next_number % len(latest)]], seed)
        self._latest_of_tpe.append(self._tpe.draw(seed))
        return self._latest_of_tpe[-1]

    def _local_step(self, leaders: list[Config], seed: int) -> Config:
        """Which features help depends on the learner, so each leader goes on trying others."""
        rng = np.random.default_rng([seed, 1])
        start = leaders[rng.integers(min(len(leaders), 3))]
        changes = [self._sources.like(start, leaders[0]), *self._sources.changes(start)]
        changes = list(filter(self._is_new, changes))
        if changes and rng.random() < _OTHER_FEATURES:
            return changes[rng.integers(len(changes))]
        return local_step(self.space, leaders, seed)

    @property
    def _leader(self) -> Config | None:
        leaders = self.leaderboard.leaders
        return leaders[0].config if leaders else None

    def _untried_widths(self, config: Config) -> Iterator[Config]:
        """Widest first, and none below a width at which the trial has run."""
        return itertools.takewhile(self._is_new, self._columns.from_widest(config, self._leader))

    def _fits(self, config: Config, most: float) -> bool:
        """A trial that the deadline cuts short gives nothing."""
        if self._cost(config) > most:
            return False
        return math.isinf(self._seconds_left) or self._pace.seconds(config) <= self._seconds_left

    def _at_first_fidelity(self, config: Config) -> Config:
        return self._columns.from_widest(self._rows.lowest(config), self._leader)[0]
