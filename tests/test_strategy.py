"""Which trials are proposed, given scores that the test makes up."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

from helpers import imbalanced
from rarefind.config.configuration import Choice, Config
from rarefind.config.space import load_space
from rarefind.evaluation.workspace import Problem
from rarefind.features.feature_set import FeatureSet
from rarefind.methods.toolkit import Toolkit, is_resampled
from rarefind.record.headway import headway_of
from rarefind.record.trial import Trial
from rarefind.report import sentences
from rarefind.strategy import configurations
from rarefind.strategy.adaptive import AdaptiveSearch
from rarefind.strategy.growth import grown
from rarefind.strategy.leaderboard import Leaderboard
from rarefind.strategy.local_search import local_step
from rarefind.strategy.pruning import MedianPruner
from rarefind.strategy.strategy import GridSearch
from rarefind.strategy.tpe import ConditionalTpe
from rarefind.study.plan import plan_study

KNN = {"resampler": "none", "learner": "knn"}


def scored(number, loss, params=KNN, **more):
    trial = Trial(number, number, "complete", params, False, 0, 0, value=-loss, loss=loss)
    return replace(trial, **more)


def problem_of(space, rows=300):
    plan = plan_study(imbalanced(rows), None, {"target": "label", "space": space, "folds": 5})
    space = replace(plan.space, features={})
    return Problem(plan.table, plan.splits, plan.goal, Toolkit.for_space(space), seed=0)


def played(strategy, trials, loss, **asked):
    """Ask and tell until the strategy has this many trials, or no more to give."""
    while len(strategy.leaderboard.trials) < trials and (proposal := strategy.ask(**asked)):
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


BOOSTER = {
    "learners": {
        "lightgbm": {
            "n_estimators": {"low": 50, "high": 1000, "log": True},
            "learning_rate": {"low": 0.01, "high": 0.2, "log": True},
            "num_leaves": {"low": 4, "high": 64, "log": True},
        }
    },
    "portfolio": [
        {"learner.n_estimators": 50, "learner.learning_rate": 0.2, "learner.num_leaves": 4}
    ],
}


def test_a_booster_grows_slower_and_then_larger_within_its_space():
    space = load_space(BOOSTER)
    options = {"n_estimators": 500, "learning_rate": 0.1, "num_leaves": 8}
    steps = grown(space, Config(Choice("none"), Choice("lightgbm", options)))
    assert [step.learner.options for step in steps] == [
        {"n_estimators": 1000, "learning_rate": 0.05, "num_leaves": 8},
        {"n_estimators": 500, "learning_rate": 0.1, "num_leaves": 24},
    ]


def test_a_leader_goes_on_growing_while_that_gains():
    def loss(params):
        return 1 + 1 / params["learner.n_estimators"] + 1 / params["learner.num_leaves"]

    best = min(
        played(AdaptiveSearch(problem_of(BOOSTER), FeatureSet(), []), 25, loss, seconds=1e9),
        key=lambda trial: trial.loss,
    )
    assert (best.params["learner.n_estimators"], best.params["learner.num_leaves"]) == (1000, 64)


def test_a_trial_that_cannot_finish_by_the_deadline_gives_way_to_one_that_can():
    wishes = [{"learner.n_estimators": trees} for trees in (100, 300, 50)]
    problem = problem_of(BOOSTER | {"portfolio": wishes})

    def second(seconds):
        strategy = AdaptiveSearch(problem, FeatureSet(), [])
        strategy.tell(scored(0, 1.0, strategy.ask().config.params, seconds={"fit": 10.0}))
        return strategy.ask(seconds=seconds).config.learner.options["n_estimators"]

    assert [second(seconds) for seconds in (math.inf, 40, 15)] == [300, 300, 50]


def test_many_open_trials_share_the_draws_of_tpe_and_all_differ(monkeypatch):
    draws, draw = [], ConditionalTpe.draw
    monkeypatch.setattr(ConditionalTpe, "draw", lambda *call: draws.append(1) or draw(*call))
    strategy = AdaptiveSearch(problem_of(BOOSTER), FeatureSet(), [])
    assert len({strategy.ask().config for _ in range(300)}) == 300
    assert 8 < len(draws) < 60


@pytest.mark.parametrize(
    ("late_loss", "gain", "said"),
    [
        (0.6, 0.0, "stopped improving: the second half of the search found no better trial"),
        (0.499, 0.002, "stopped improving: .* by 0.2% only"),
        (0.45, 0.1, "still improving: .* by 10.0%"),
    ],
)
def test_headway_is_what_the_second_half_of_the_computing_gained(late_loss, gain, said):
    """The last ten trials take as long as the first forty."""
    trials = [scored(n, 0.5 if n == 35 else 0.7, seconds={"fit": 1.0}) for n in range(40)]
    trials += [scored(n, late_loss, seconds={"fit": 4.0}) for n in range(40, 50)]
    assert headway_of(trials)["gain"] == gain
    assert re.match(said, sentences.headway(headway_of(trials)))
    assert headway_of(trials[:20]) is None
