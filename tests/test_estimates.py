import numpy as np
import pytest

from helpers import calibrated_scores
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import with_intervals
from rarefind.decision.measures import REPORTED, Measures
from rarefind.decision.selection import corrected_estimate, matched_difference
from rarefind.decision.truth import Truth

pytestmark = pytest.mark.slow


def measured(y, p, groups=None):
    return Measures(Goal("f1", p.shape[1], 0), Truth(y, groups=groups), p, decided(p))


def decided(p):
    return (p * np.r_[1, np.full(p.shape[1] - 1, 2.5)]).argmax(axis=1)


@pytest.mark.parametrize(
    ("rows", "priors", "gap", "copies"),
    [
        (150, [0.93, 0.07], 2.0, 1),
        (400, [0.9, 0.1], 3.5, 1),
        (250, [0.7, 0.2, 0.06, 0.04], 2.5, 1),
        (120, [0.85, 0.15], 2.0, 6),
    ],
    ids=["ten rare rows", "nearly separable", "four classes", "groups"],
)
def test_intervals_cover_the_truth(rows, priors, gap, copies):
    rng = np.random.default_rng(0)
    truth = measured(*calibrated_scores(rng, 300_000, priors, gap))
    true = {name: float(truth.value(name)) for name in REPORTED}
    true["rarest recall"] = truth.per_class("recall")[-1]
    covered, widths = {name: [] for name in true}, []
    for draw in range(200):
        y, p = calibrated_scores(rng, rows, priors, gap)
        index = np.repeat(np.arange(rows), copies)
        overall, classes = with_intervals(
            measured(y[index], p[index], index if copies > 1 else None), draw
        )
        overall["rarest recall"] = classes[-1]["recall"] or {"low": 0, "high": 1}
        widths.append(overall["f1"]["high"] - overall["f1"]["low"])
        for name, value in true.items():
            covered[name].append(overall[name]["low"] <= value <= overall[name]["high"])

    coverage = {name: np.mean(hits) for name, hits in covered.items()}
    assert {name: share for name, share in coverage.items() if share < 0.9} == {}
    assert np.mean(widths) < 0.62


def test_picking_the_best_of_many_worthless_trials_is_corrected_to_chance():
    goal, naive, corrected = Goal("balanced_accuracy", 2, 0), [], []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        truth, p = Truth((np.arange(200) < 30).astype(int)), np.full((200, 2), 0.5)
        trials = [(p, rng.integers(2, size=200)) for _ in range(100)]
        naive.append(max(Measures(goal, truth, *trial).value(goal.metric) for trial in trials))
        corrected.append(corrected_estimate(goal, truth, trials, seed)["value"])

    assert np.mean(naive) > 0.6
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.02)


def test_a_paired_difference_tells_a_real_gain_from_noise():
    rng, goal = np.random.default_rng(0), Goal("f1", 2, 0, tuned=False)

    def interval(first_noise):
        y, p = calibrated_scores(rng, 1000, [0.85, 0.15])
        said = [decided(p * rng.lognormal(0, noise, p.shape)) for noise in (first_noise, 1.5)]
        return matched_difference(goal, Truth(y), (p, said[0]), (p, said[1]), seed=0)

    assert np.mean([(i := interval(1.5))["low"] <= 0 <= i["high"] for _ in range(60)]) >= 0.88
    assert np.mean([interval(0.01)["low"] > 0 for _ in range(20)]) >= 0.9
