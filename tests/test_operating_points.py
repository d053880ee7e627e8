"""Limits, costs, weights and estimates, through whole searches."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import rarefind
from helpers import imbalanced
from rarefind import InputError

pytestmark = pytest.mark.slow


@pytest.fixture
def frame():
    return imbalanced(3000)


@pytest.fixture
def fresh():
    return imbalanced(30_000, seed=9)


def test_a_precision_floor_holds_on_new_rows(search, frame, fresh):
    result = search(frame, min_precision=0.65, metric="recall")
    said = result.predict(fresh)
    assert result.limits[0]["met"]
    assert sk.precision_score(fresh["label"], said, pos_label="fraud") >= 0.65
    assert sk.recall_score(fresh["label"], said, pos_label="fraud") > 0.3


def test_an_impossible_floor_is_said_plainly_with_what_is_possible(search):
    result = search(imbalanced(1500, gap=0.5), min_precision=0.95)
    (limit,) = result.limits
    assert not limit["met"]
    assert 0.1 < limit["assured"] < 0.7
    assert "CANNOT be met" in repr(result)
    assert "CANNOT be met" in Path(result.report).read_text()


def test_limits_by_class_with_many_classes(search):
    frame, fresh = (imbalanced(n, (0.8, 0.12, 0.08), seed=n) for n in (3000, 30_000))
    result = search(frame, min_recall={"fault": 0.8}, min_precision="fraud=0.6")
    said, truth = result.predict(fresh), fresh["label"]
    assert [limit["met"] for limit in result.limits] == [True, True]
    assert (said[truth == "fault"] == "fault").mean() >= 0.8
    assert (truth[said == "fraud"] == "fraud").mean() >= 0.6


def test_a_cost_file_has_true_classes_in_rows(search, frame, fresh):
    Path("costs.csv").write_text("true \\ predicted;OK;fraud\nfraud;19;0\nok;;1\n")
    result = search(frame, costs="costs.csv")
    held = pd.read_parquet(Path(result.study, "holdout.parquet"))
    wrong = held["truth"] != held["prediction"]
    assert (result.metric, result["model"]["threshold"]) == ("cost", pytest.approx(1 / 20))
    assert result.holdout["cost"]["value"] == pytest.approx(
        (wrong * np.where(held["truth"] == "fraud", 19, 1)).mean()
    )
    assert result.best["cv"] == result.trials_frame()["value"].min()


def test_a_cost_column_flags_large_amounts_sooner(search, frame):
    frame["amount"] = np.random.default_rng(0).lognormal(2, 1.5, len(frame))
    model = search(frame, cost_column="amount", drop="amount").model
    chance = model.predict_proba(frame)[:, 0]
    assert ((model.predict(frame) == "fraud") == (chance * frame["amount"] >= 1 - chance)).all()
    with pytest.raises(InputError, match="'amount'"):
        model.predict(frame.drop(columns="amount"))


def test_row_weights_set_the_frequencies_and_the_metrics(search, frame):
    frame["w"] = np.where(frame["label"] == "ok", 10.0, 1.0)  # As if nine in ten were dropped.
    result = search(frame, weight="w")
    held = pd.read_parquet(Path(result.study, "holdout.parquet"))
    weights = frame["w"].iloc[held["row"]]
    expected = sk.f1_score(
        held["truth"], held["prediction"], pos_label="fraud", sample_weight=weights
    )
    assert result.holdout["f1"]["value"] == pytest.approx(expected)
    mean = np.average(result.predict_proba(frame)[:, 0], weights=frame["w"])
    assert mean == pytest.approx(np.average(frame["label"] == "fraud", weights=frame["w"]), rel=0.1)


def test_decide_moves_the_rule_and_keeps_the_earlier_one(search, frame, fresh, monkeypatch):
    first = search(frame)
    before = first.model.predict_frame(fresh)
    monkeypatch.setattr("rarefind.evaluation.fold.FoldTask.run", None)

    eager = rarefind.decide(first.study, min_recall=0.9)

    after = eager.model.predict_frame(fresh)
    assert sk.recall_score(fresh["label"], after["prediction"], pos_label="fraud") >= 0.9
    assert after["proba_fraud"].equals(before["proba_fraud"])
    assert eager.holdout["recall"]["value"] > first.holdout["recall"]["value"]
    assert "min_recall 0.9" in Path(eager.report).read_text()
    assert (
        rarefind.decide(first.study, alert_budget=0.03).predict(fresh) == "fraud"
    ).mean() <= 0.03
    restored = rarefind.decide(first.study, restore=0)
    assert restored.model.predict_frame(fresh).equals(before)
    assert restored.holdout == first.holdout


def test_an_extended_study_keeps_the_operating_point(search, frame):
    rarefind.decide(search(frame, trials=2).study, max_fpr=0.01)
    assert [limit["kind"] for limit in search(frame, trials=4).limits] == ["fpr"]


def test_the_ensemble_is_bounded_and_can_be_turned_off(search, frame):
    assert len(search(frame, trials=12, ensemble=2)["model"]["members"]) <= 2
    single = search(frame, trials=12, ensemble=False)
    assert [member["trial"] for member in single["model"]["members"]] == [single.best["trial"]]
    assert single["model"]["cv"] == pytest.approx(single.best["cv"])


def test_without_a_holdout_the_estimate_is_corrected(search):
    noise = imbalanced(300, gap=0).drop(columns="count")
    result = search(noise, holdout=0, trials=40, metric="roc_auc", pruning=False)
    assert result.holdout is None
    assert result.estimate["value"] < result.best["cv"]
    assert result.estimate["low"] < 0.5 < result.estimate["high"]


def test_nested_cross_validation_repeats_the_search(search, frame):
    result = search(frame, nested=3, holdout=0, trials=3)
    outer = [pd.read_parquet(f"study/nested/{fold}/holdout.parquet") for fold in (1, 2, 3)]
    scores = [sk.f1_score(held["truth"], held["prediction"], pos_label="fraud") for held in outer]
    assert sorted(pd.concat(outer)["row"]) == list(range(3000))
    assert result.nested["f1"]["mean"] == pytest.approx(np.mean(scores))
    assert result.nested["f1"]["std"] == pytest.approx(np.std(scores, ddof=1))


def test_the_verdict_notices_a_resampler_that_hurts(search, frame):
    space = {
        "resamplers": {"none": {}, "near_miss": {"version": 2}},
        "learners": {"decision_tree": {"max_depth": 4}},
    }
    result = search(frame, space=space)
    verdict = result.verdict
    assert verdict["outcome"] == "hurt"
    assert verdict["difference"]["value"] == pytest.approx(
        verdict["resampled"]["cv"] - verdict["plain"]["cv"]
    )
    assert "Resampling did worse" in repr(result)


@pytest.mark.parametrize("learner", ["xgboost", "logistic_regression", "knn"])
def test_probabilities_match_the_true_rate_after_undersampling_jm1(search, data, learner):
    space = {"resamplers": {"random_under": {"ratio": 1.0}}, "learners": [learner]}
    file = data / "defects" / "jm1.arff"
    result = search(file, target="defects", space=space, folds=5)
    held = pd.read_parquet(Path(result.study, "holdout.parquet"))
    assert held["proba_true"].mean() == pytest.approx((held["truth"] == "true").mean(), rel=0.1)


def test_decide_keeps_what_it_is_not_asked_to_change(search, frame):
    first = search(frame, min_precision=0.6, trials=2)
    surer = rarefind.decide("study", confidence=0.99)
    assert surer.limits[0]["level"] == 0.6
    assert surer["model"]["threshold"] > first["model"]["threshold"]
    by_count = rarefind.decide("study", cost_column="COUNT")
    assert by_count.model.input_names == ["a", "b", "count", "colour"]
    assert rarefind.decide("study", min_recall=0.5)["model"]["metric"] == "cost"


def test_a_plain_rule_gives_the_learners_own_answers(search, frame):
    space = {"resamplers": ["random_under"], "learners": ["logistic_regression"]}
    result = search(frame, space=space, rule="plain")
    assert result["model"]["threshold"] == 0.5
    assert result.predict_proba(frame)[:, 0].mean() > 2 * (frame["label"] == "fraud").mean()
    with pytest.raises(InputError, match="calibrated"):
        rarefind.decide("study", cost_column="count")


def test_the_verdict_goes_to_the_side_that_meets_the_limits(search, frame):
    space = {
        "resamplers": {"none": {}, "near_miss": {"version": 2}},
        "learners": {"decision_tree": {"max_depth": 4}},
    }
    result = search(frame, space=space, min_precision=0.5, metric="recall")
    assert (result.verdict["outcome"], result.verdict["by_limits"]) == ("hurt", True)
