"""Which trials are proposed, given scores that the test makes up."""

import math
from dataclasses import replace

import numpy as np
import pytest

from helpers import imbalanced
from rarefind.config.configuration import Config
from rarefind.config.space import load_space
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import FeatureSet
from rarefind.methods.toolkit import Toolkit, is_resampled
from rarefind.record.trial import Trial
from rarefind.strategy import configurations
from rarefind.strategy.adaptive import AdaptiveSearch
from rarefind.strategy.leaderboard import Leaderboard
from rarefind.strategy.local_search import local_step
from rarefind.strategy.pruning import MedianPruner
from rarefind.strategy.strategy import GridSearch
from rarefind.study.plan import plan_study

KNN = {"resampler": "none", "learner": "knn"}


def scored(number, loss, params=KNN, **more):
    trial = Trial(number, number, "complete", params, False, 0, 0, value=-loss, loss=loss)
    return replace(trial, **more)


def problem_of(space, rows=300):
    plan = plan_study(imbalanced(rows), None, {"target": "label", "space": space, "folds": 5})
    space = replace(plan.space, features={})
    return Problem(plan.table, plan.splits, plan.goal, Toolkit.for_space(space), seed=0)


def played(strategy, trials, loss):
    """Ask and tell until the strategy has this many trials, or no more to give."""
    while len(strategy.leaderboard.trials) < trials and (proposal := strategy.ask()):
        params = proposal.config.params
        resampled = is_resampled(strategy.space, params)
        strategy.tell(scored(proposal.number, loss(params), params, resampled=resampled))
    return strategy.leaderboard.trials


def distance_from_the_best(params):
    return abs(math.log10(params.get("learner.C", 1e-4)) - 1) + (params["resampler"] != "none")


def test_local_search_stays_inside_the_space_and_with_the_leading_learners():
    space = load_space("default")
    starts = [configurations.closest(space, wish) for wish in space.portfolio]
    board = Leaderboard(1, len(space.learners))
    for number, config in enumerate(starts):
        board.add(scored(number, number, config.params))
    drawn = [local_step(space, [t.config for t in board.leaders], seed) for seed in range(200)]
    leading = list(dict.fromkeys(config.learner.name for config in starts))[:4]
    assert {config.learner.name for config in drawn} == set(leading)
    assert all(config == configurations.closest(space, config.params) for config in drawn)
    assert sum(config not in starts for config in drawn) > 150


def test_local_search_walks_to_a_distant_best():
    ranges = {name: {"low": 1e-3, "high": 1e3, "log": True} for name in ("C", "gamma_factor")}
    space, board = load_space({"learners": {"svm": ranges}}), Leaderboard(1, 1)
    config = configurations.closest(space, {"learner.C": 1e-3, "learner.gamma_factor": 1e3})
    for number in range(60):
        c, gamma = np.log10(list(config.learner.options.values()))
        board.add(scored(number, math.hypot(c - 2, gamma), config.params))
        config = local_step(space, [board.leaders[0].config], number)
    assert board.leaders[0].loss < 0.3


def test_a_trial_is_promoted_among_those_on_its_own_sample():
    board = Leaderboard(1, 1)
    for number, size in enumerate([4000] * 8 + [16000, 16000, 0]):
        board.add(scored(number, 1 - number / 20, KNN | {"prepare.sample": size}))
    assert [trial.number for trial in board.promotable()] == [9, 7, 6]
    assert board.leaders[0].number == 10


def test_the_best_trial_is_within_the_limits_and_candidates_never_return():
    board, rng, dropped = Leaderboard(1, 6), np.random.default_rng(0), set()
    board.add(scored(0, 0.9, value=0.99, shortfall=0.1))
    for number in range(1, 80):
        learner = {"learner": f"learner {number % 3}"}
        board.add(scored(number, rng.random(), KNN | learner, value=rng.random() * 0.9))
        kept = {trial.number for trial in board.ensemble_candidates()}
        assert not kept & dropped
        dropped = set(range(number + 1)) - kept
    assert board.best == max(board.trials[1:], key=lambda trial: trial.value)
    assert board.merit(board.trials[0]) < min(map(board.merit, board.trials[1:]))
    assert {trial.number for trial in board.leaders} <= kept


@pytest.mark.parametrize("sign", [1, -1])
def test_the_worse_half_is_pruned_once_there_is_enough_to_judge_by(sign):
    board = Leaderboard(sign, 1)
    pruner = MedianPruner(board, folds=5)
    for number in range(9):
        assert pruner.should_prune(1, [-sign, -sign]) == (number >= 8)
        board.add(scored(number, 1, glances=[sign * number / 10] * 5))
    verdicts = [pruner.should_prune(1, [sign * value] * 2) for value in (0.39, 0.4, 0.41)]
    assert verdicts == [True, False, False]
    assert not pruner.should_prune(0, [-sign])
    assert not pruner.should_prune(2, [-sign] * 3)


def test_a_grid_proposes_each_point_once():
    learners = {"knn": {"n_neighbors": [3, 5]}, "logistic_regression": {"C": [1, 2, 3]}}
    space = {"grid": True, "resamplers": {"none": {}, "class_weights": {}}, "learners": learners}
    trials = played(GridSearch(problem_of(space), FeatureSet()), 100, lambda _: 1)
    assert (
        len({trial.config for trial in trials}) == len(trials) == 2 + 3 + 3
    )  # knn takes no weights.


def test_a_search_starts_with_the_portfolio_finds_the_best_and_resumes_as_it_would_have_gone_on():
    space = {
        "resamplers": {"none": {}, "smote": {"ratio": [0.5, 1.0]}},
        "learners": {"logistic_regression": {"C": {"low": 1e-3, "high": 1e3, "log": True}}},
        "portfolio": [{"resampler": "smote", "learner.C": 1e-3}],
    }
    problem = problem_of(space)
    whole = played(AdaptiveSearch(problem, FeatureSet(), []), 40, distance_from_the_best)
    assert whole[0].params["learner.C"] == 1e-3
    assert len({trial.config for trial in whole}) == 40
    assert min(trial.loss for trial in whole) < 0.15

    resumed = AdaptiveSearch(problem, FeatureSet(), [])
    for trial in whole[:17]:
        resumed.note_start(trial.proposal, trial.config)
        resumed.tell(trial)
    assert played(resumed, 40, distance_from_the_best) == whole


def test_a_configuration_is_the_same_flat_or_not():
    flat = KNN | {
        "learner.base.C": 1,
        "image.size": 64,
        "prepare.scale": "power",
        "prepare.sample": 0,
    }
    config = Config.of(flat)
    assert config.params == flat
    assert (config.learner.options, config.fidelity.rows) == ({"base.C": 1}, 0)
    assert config == Config.of(dict(reversed(flat.items())))
    assert config.training_key == Config.of(flat | {"learner": "svm"}).training_key
    assert config.training_key != config.with_features("image", {"size": 48}).training_key
