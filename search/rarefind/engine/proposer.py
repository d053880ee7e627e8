"""Which trial comes next: the portfolio, then TPE, with an eye on cost."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rarefind.engine import points
from rarefind.engine.narrowing import narrowed
from rarefind.engine.sampling import Sampler
from rarefind.evaluation.toolkit import Params, describe, part
from rarefind.evaluation.workspace import Problem
from rarefind.methods.catalog import Work

_DRAWS = 6
_ALWAYS_AFFORDABLE = 3.0  # Estimated seconds for a whole trial.
_SHARE_OF_SPENT = 0.15


@dataclass(frozen=True)
class Proposal:
    proposal: int
    params: Params
    prunable: bool


class Proposer:
    """Its answers depend on the seed and on the trials so far, never on a clock."""

    def __init__(self, problem: Problem) -> None:
        table, splits = problem.table, problem.splits
        counts = splits.training_counts(table)
        self.space = narrowed(problem.toolkit.space, counts)
        self.sampler = Sampler(self.space, problem.goal.sign)
        self._seed, self._folds, self._counts = problem.seed, len(splits), counts.max(axis=0)
        self._width = sum(
            min(len(c.words), 32) if c.kind == "category" else 1 for c in table.columns
        )
        self._portfolio = [] if self.space.grid else list(self._starting_points())
        costs = sorted(map(self.cost, self._portfolio))
        self._allowance = max([_ALWAYS_AFFORDABLE, *costs[:4]])
        self._unvisited = points.every_point(self.space) if points.is_finite(self.space) else None
        self._seen: set[str] = set()
        self._next = 0

    def note(self, proposal: int, params: Params) -> None:
        """Count a trial as started, now or in an earlier call."""
        self._seen.add(_key(params))
        self._allowance += _SHARE_OF_SPENT * self.cost(params)
        self._next = max(self._next, proposal + 1)

    def propose(self) -> Proposal | None:
        """None once a finite space has no point left."""
        self._portfolio = [params for params in self._portfolio if _key(params) not in self._seen]
        due = (params for params in self._portfolio if self.cost(params) <= self._allowance)
        planned = self._first_unvisited() if self.space.grid else next(due, None)
        if not (params := planned or (None if self.space.grid else self._sampled())):
            return None
        proposal = Proposal(self._next, params, prunable=planned is None)
        self.note(proposal.proposal, params)
        return proposal

    def cost(self, params: Params) -> float:
        resampler = describe(self.space, "resampler", params["resampler"])
        learner = describe(self.space, "learner", params["learner"])
        sampling, counts = part(params, "resampler"), self._counts
        after = resampler.sizes(counts, sampling.get("ratio", 1.0)) if resampler.sizes else counts
        seconds = resampler.cost(
            Work(max(counts.sum(), after.sum()), self._width, len(counts), sampling)
        )
        seconds += learner.cost(
            Work(after.sum(), self._width, len(counts), part(params, "learner"))
        )
        return float(seconds * self._folds)

    def _starting_points(self) -> Iterator[Params]:
        """The space's portfolio, then what it lacks of the baselines, the GAN and plug-ins."""
        wishes = list(self.space.portfolio)
        wishes += [
            {role: name}
            for role in ("learner", "resampler")
            for name, option in self.space.options(role).items()
            if (
                option.plugin
                or name in ("none", "class_weights", "gan")
                or not self.space.portfolio
            )
            and all(wish.get(role) != name for wish in wishes)
        ]
        offered = (wish for wish in wishes if wish.get("learner") in (None, *self.space.learners))
        for params in (points.closest(self.space, wish) for wish in offered):
            if not points.is_pointless(self.space, params["resampler"], params["learner"]):
                yield params

    def _sampled(self) -> Params | None:
        """The first new draw that is affordable by now, or else the cheapest."""
        drawn: list[Params] = []
        for attempt in range(1000):
            if attempt >= _DRAWS and (drawn or self._unvisited):
                break
            seed = np.random.SeedSequence([self._seed, self._next, attempt]).generate_state(1)[0]
            if _key(params := self.sampler.draw(int(seed))) not in self._seen:
                if self.cost(params) <= self._allowance:
                    return params
                drawn.append(params)
        return min(drawn, key=self.cost) if drawn else self._first_unvisited()

    def _first_unvisited(self) -> Params | None:
        return next((p for p in self._unvisited or () if _key(p) not in self._seen), None)


def _key(params: Params) -> str:
    return json.dumps(params, sort_keys=True)
