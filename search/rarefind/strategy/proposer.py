"""Which trial comes next: the portfolio, then TPE and refinement in turn, with an eye on cost."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from optuna.distributions import BaseDistribution

from rarefind.evaluation.workspace import Problem
from rarefind.methods.toolkit import Params
from rarefind.record.trial import Trial
from rarefind.strategy import configurations
from rarefind.strategy.clipping import narrowed
from rarefind.strategy.column_fidelity import COLUMNS, Widths
from rarefind.strategy.leaderboard import Standings
from rarefind.strategy.local_search import Refiner
from rarefind.strategy.row_fidelity import SAMPLE, Costing
from rarefind.strategy.tpe import Sampler

if TYPE_CHECKING:
    from rarefind.study.image_supply import ImageSupply

_DRAWS = 6
_BASELINES = 4
_TRIALS_BEFORE_PROMOTING = 12
_ALWAYS_AFFORDABLE = 3.0  # Estimated seconds for a whole trial.
_SHARE_OF_SPENT = 0.15


@dataclass(frozen=True)
class Proposal:
    proposal: int
    params: Params
    prunable: bool


class Proposer:
    """Its answers depend on the seed and on the trials so far, never on a clock."""

    def __init__(
        self, problem: Problem, starts: list[Params], supply: "ImageSupply | None"
    ) -> None:
        """`starts` are another study's best trials."""
        self._costing = Costing(problem, supply.width if supply else lambda _: 0)
        self.space = narrowed(problem.toolkit.space, self._costing.first_counts)
        self._supply, self._widths = supply, Widths(problem)
        self._set_here = {SAMPLE: self._costing.samples, COLUMNS: self._widths.varies}
        self._sampler = Sampler(self.space, problem.goal.sign)
        self._refiner = Refiner(self.space)
        self._seed = problem.seed
        self.cost = self._costing.seconds
        self._standings = Standings()
        self._carried = [] if self.space.grid else list(self._nearest_points(starts, 0))
        wishes = [] if self.space.grid else self._wishes()
        self._starts = list(self._nearest_points(wishes, self._widths.start))
        self._portfolio = [] if supply else [*self._carried, *self._starts]
        costs = sorted(map(self.cost, self._portfolio[len(self._carried) :]))
        self._allowance = max([_ALWAYS_AFFORDABLE, *costs[:4]])
        self._unvisited = (
            configurations.every_point(self.space) if configurations.is_finite(self.space) else None
        )
        self._seen: set[str] = set()
        self._greeted: list[Params] = []
        self._next = 0

    def note(self, proposal: int, params: Params) -> None:
        """Count a trial as started, now or in an earlier call."""
        self._seen.add(_key(params))
        self._allowance += _SHARE_OF_SPENT * self.cost(params)
        self._next = max(self._next, proposal + 1)

    def learn(self, trial: Trial, distributions: Mapping[str, BaseDistribution]) -> None:
        """TPE does not choose the sample or the width, so it is not told of them."""
        own = {k: v for k, v in distributions.items() if not self._set_here.get(k)}
        self._sampler.learn(trial, own)
        self._refiner.learn(trial)
        self._standings.learn(trial)

    def can_run(self, params: Params) -> bool:
        return not self._supply or _images_of(params) in self._supply.ready

    def propose(self, *, only_planned: bool = False) -> Proposal | None:
        """None once a finite space has no point left, or while what is left awaits its features."""
        if self._supply and not self._supply.ready:
            return None
        self._greet_new_features()
        if self.space.grid:
            params = planned = self._first_unvisited()
        else:
            params = planned = self._planned()
            if not planned and not only_planned and not (params := self._sampled()):
                params = planned = self._promotion(math.inf)  # Nothing else is left to do.
        if not params:
            return None
        proposal = Proposal(self._next, params, prunable=planned is None)
        self.note(proposal.proposal, params)
        return proposal

    def _planned(self) -> Params | None:
        """Once there are trials enough to judge by, a promotion goes before a costlier start."""
        due, promotion = next(self._due(), None), self._promotion(self._allowance)
        if due and promotion and len(self._seen) >= _TRIALS_BEFORE_PROMOTING:
            return min(due, promotion, key=self.cost)
        return due or promotion

    def _due(self) -> Iterator[Params]:
        """Carried trials, tests of the width, and the portfolio as it becomes affordable."""
        yield from (p for p in self._portfolio if p in self._carried and self._is_new(p))
        stages = [self._width_tests(), self._affordable_starts()]
        # The first starts are the baselines, which even the shortest study must have.
        yield from itertools.chain(*stages[:: 1 if len(self._seen) >= _BASELINES else -1])

    def _width_tests(self) -> Iterator[Params]:
        if leader := self._standings.leader:
            tests = self._widths.neighbours(self._costing.first_try(leader))
            if self._widths.start:  # The signal may be spread thinly over all columns.
                tests += [self._widths.at(params, 0) for params in self._starts[:1]]
            yield from filter(self._is_affordable, filter(self._is_new, tests))

    def _affordable_starts(self) -> Iterator[Params]:
        for entry in self._portfolio:
            yield from filter(self._is_affordable, self._untried_widths(entry))

    def _untried_widths(self, params: Params) -> Iterator[Params]:
        """Widest first, and none below a width at which the trial has run."""
        return itertools.takewhile(self._is_new, self._from_widest(params))

    def _is_affordable(self, params: Params) -> bool:
        return self.cost(params) <= self._allowance

    def _from_widest(self, params: Params) -> list[Params]:
        return self._widths.from_widest(params, self._standings.leader)

    def _is_new(self, params: Params) -> bool:
        return _key(params) not in self._seen

    def _promotion(self, allowance: float) -> Params | None:
        """A trial that leads on a sample earns more rows, once they are affordable."""
        larger = map(self._costing.promoted, self._standings.deserving())
        fresh = (params for params in larger if params and self._is_new(params))
        return next((params for params in fresh if self.cost(params) <= allowance), None)

    def _wishes(self) -> list[Params]:
        """The space's portfolio, then what it lacks of the baselines, the GAN and plug-ins."""
        wishes = list(self.space.portfolio)
        return wishes + [
            {role: name}
            for role in ("learner", "resampler")
            for name, option in self.space.options(role).items()
            if (option.plugin or name in ("none", "class_weights", "gan") or not wishes)
            and all(wish.get(role) != name for wish in wishes)
        ]

    def _nearest_points(self, wishes: list[Params], usual_width: int) -> Iterator[Params]:
        offered = (wish for wish in wishes if wish.get("learner") in (None, *self.space.learners))
        for wish in offered:
            params = configurations.closest(self.space, wish)
            if not configurations.is_pointless(self.space, params["resampler"], params["learner"]):
                width = self._widths.nearest(wish.get(COLUMNS, usual_width))
                yield self._widths.at(self._costing.first_try(params), width)

    def _greet_new_features(self) -> None:
        """The first features get the whole portfolio, and each later kind its first trial."""
        for images in self._supply.ready if self._supply else ():
            if images not in self._greeted:
                carried = [] if self._greeted else [*map(self._runnable, self._carried)]
                self._carried += carried
                own = self._starts[: 1 if self._greeted else None]
                self._portfolio += [*carried, *(_with_images(params, images) for params in own)]
                self._greeted.append(images)

    def _runnable(self, params: Params) -> Params:
        """The same trial, on the features at hand that are most like those it asks for."""
        if not self._supply:
            return params

        def likeness(images: Params) -> list[bool]:
            keys = (f"image.{key}" for key in ("backbone", "pooling", "size", "flip"))
            return [images.get(key) == params.get(key) for key in keys]

        return _with_images(params, max(self._supply.ready, key=likeness))

    def _sampled(self) -> Params | None:
        """The first new draw that is affordable by now, or else the cheapest."""
        drawn: list[Params] = []
        for attempt in range(1000):
            if attempt >= _DRAWS and (drawn or self._unvisited):
                break
            seed = np.random.SeedSequence([self._seed, self._next, attempt]).generate_state(1)[0]
            refines = self._next % 2 and self._refiner.is_ready and attempt < _DRAWS // 2
            source = self._refiner if refines else self._sampler
            point = self._costing.first_try(self._runnable(source.draw(int(seed))))
            for params in self._untried_widths(point):
                if self._is_affordable(params):
                    return params
                drawn.append(params)
        return min(drawn, key=self.cost) if drawn else self._first_unvisited()

    def _first_unvisited(self) -> Params | None:
        if self._supply and self._supply.is_busy:
            return None
        unvisited = (
            self._from_widest(self._costing.first_try(p))[0] for p in self._unvisited or ()
        )
        return next(filter(self.can_run, filter(self._is_new, unvisited)), None)


def _images_of(params: Params) -> Params:
    return {key: value for key, value in params.items() if key.startswith("image.")}


def _with_images(params: Params, images: Params) -> Params:
    return {key: value for key, value in params.items() if not key.startswith("image.")} | images


def _key(params: Params) -> str:
    return json.dumps(params, sort_keys=True)
