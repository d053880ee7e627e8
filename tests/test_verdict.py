"""The verdict on resampling, and pruning under limits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from helpers import imbalanced
from rarefind.decision.goal import Goal
from rarefind.decision.selection import matched_difference, outcome_of
from rarefind.decision.truth import Truth
from verdict_errors import outcomes

pytestmark = pytest.mark.slow

F1 = Goal("f1", classes=2, common=0)
PLAIN = Goal("f1", classes=2, common=0, tuned=False)


def test_the_pair_differs_in_the_resampler_alone_and_is_of_the_leading_learner(search):
    """The classes differ in spread, which only the discriminant can use."""
    rng = np.random.default_rng(0)
    labels = rng.random(900) < 0.12
    frame = pd.DataFrame(rng.normal(size=(900, 4)) * (1 + 2 * labels[:, None])).add_prefix("x")
    learners = ["logistic_regression", "discriminant", "decision_tree"]
    result = search(frame, labels, space={"extends": "default", "learners": learners}, trials=20)

    trials, verdict = result.trials_frame().set_index("trial"), result.verdict
    assert (verdict["learner"], len(verdict["pairs"])) == ("discriminant", 2)
    for pair in verdict["pairs"]:
        both = trials.loc[[pair["plain"]["trial"], pair["resampled"]["trial"]]]
        same = both.filter(regex=r"^(learner|prepare|features)").astype(str)
        assert same.iloc[0].equals(same.iloc[1])
        assert both["resampler"].isin(["none", "class_weights"]).tolist() == [True, False]
        assert pair["difference"]["value"] == pytest.approx(both["value"].diff().iloc[1])
    assert verdict["outcome"] in ("unclear", "negligible")
    assert 'id="matched"' in Path(result.report).read_text()


def test_the_interval_is_that_of_a_plain_paired_bootstrap_and_widens_for_a_best_of_several():
    rng = np.random.default_rng(0)
    labels = (rng.random(2000) < 0.1).astype(int)
    first, second = (np.where(rng.random(2000) < slip, 1 - labels, labels) for slip in (0.04, 0.06))
    outputs = [(np.eye(2)[said], said) for said in (first, second)]

    def gap(rows):
        return f1_score(labels[rows], first[rows]) - f1_score(labels[rows], second[rows])

    spread = np.std([gap(rng.integers(2000, size=2000)) for _ in range(150)])
    one, five, tuned = (
        matched_difference(goal, Truth(labels), *outputs, seed=0, choices=count)
        for goal, count in [(PLAIN, 1), (PLAIN, 5), (F1, 1)]
    )
    assert tuned["high"] - one["value"] == pytest.approx(2**0.5 * (one["high"] - one["value"]))
    assert one["value"] == five["value"] == pytest.approx(gap(slice(None)))
    assert one["high"] - one["value"] == pytest.approx(1.96 * spread, rel=0.15)
    assert five["high"] - five["value"] == pytest.approx(2.58 * spread, rel=0.15)


@pytest.mark.parametrize(
    ("metric", "value", "reach", "outcome"),
    [
        ("f1", 0.05, 0.02, "helped"),
        ("f1", -0.05, 0.02, "hurt"),
        ("f1", 0.004, 0.001, "negligible"),
        ("f1", 0.0, 0.009, "negligible"),
        ("f1", 0.004, 0.02, "unclear"),
        ("log_loss", -0.004, 0.001, "helped"),
        ("log_loss", 0.0004, 0.0001, "negligible"),
    ],
)
def test_a_difference_too_small_to_matter_is_called_that(metric, value, reach, outcome):
    difference = {"value": value, "low": value - reach, "high": value + reach}
    assert outcome_of(Goal(metric, classes=2, common=0), difference, baseline=0.1) == outcome


def test_the_verdict_is_seldom_wrong():
    idle = outcomes("cannot_matter", studies=6, trials=13)
    assert idle["helped"] + idle["hurt"] == 0
    assert outcomes("plainly_helps", studies=3, trials=13)["helped"] == 3


def test_recall_under_a_precision_floor_prunes(search):
    result = search(imbalanced(), trials=30, folds=5, metric="recall", min_precision=0.5)
    assert result.trials["pruned"] >= 3
