"""Which trials are proposed, given scores that the test makes up."""

import math
from types import SimpleNamespace

import numpy as np

from rarefind.config.space import load_space
from rarefind.strategy import configurations
from rarefind.strategy.leaderboard import Standings
from rarefind.strategy.local_search import Refiner


def scored(number, loss, params):
    return SimpleNamespace(number=number, loss=loss, params=params)


def test_refinement_stays_inside_the_space_and_with_the_leading_learners():
    space = load_space("default")
    refiner, starts = (
        Refiner(space),
        [configurations.closest(space, wish) for wish in space.portfolio],
    )
    for number, params in enumerate(starts):
        refiner.learn(scored(number, number, params))
    drawn = [refiner.draw(seed) for seed in range(200)]
    leading = list(dict.fromkeys(params["learner"] for params in starts))[:4]
    assert {params["learner"] for params in drawn} == set(leading)
    assert all(params == configurations.closest(space, params) for params in drawn)
    assert sum(params not in starts for params in drawn) > 150


def test_refinement_walks_to_a_distant_best():
    ranges = {name: {"low": 1e-3, "high": 1e3, "log": True} for name in ("C", "gamma_factor")}
    space = load_space({"learners": {"svm": ranges}})
    refiner, losses = Refiner(space), []
    params = configurations.closest(space, {"learner.C": 1e-3, "learner.gamma_factor": 1e3})
    for number in range(60):
        losses.append(
            math.hypot(np.log10(params["learner.C"]) - 2, np.log10(params["learner.gamma_factor"]))
        )
        refiner.learn(scored(number, losses[-1], params))
        params = refiner.draw(number)
    assert min(losses) < 0.3


def test_a_trial_is_judged_among_those_on_its_own_sample():
    standings = Standings()
    sizes = [4000] * 8 + [16000, 16000, 0]
    for number, size in enumerate(sizes):
        standings.learn(scored(number, 1 - number / 20, {"prepare.sample": size, "n": number}))
    assert [params["n"] for params in standings.deserving()] == [9, 7, 6]
    assert standings.leader["n"] == 10
