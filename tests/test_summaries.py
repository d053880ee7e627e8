"""What a study says about itself is true of the rule in force, and of new data."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import rarefind
from grouped_intervals import coverage
from helpers import imbalanced
from rarefind import InputError
from rarefind.report.sentences import percent

pytestmark = pytest.mark.slow

LINEAR = {"resamplers": {"none": {}}, "learners": {"logistic_regression": {"C": 1.0}}}
TREES = {"resamplers": {"none": {}}, "learners": {"decision_tree": {"min_samples_leaf": 2}}}


def holdout_of(result):
    return pd.read_parquet(Path(result.study, "holdout.parquet"))


def patients(first, count, visits=6):
    rng = np.random.default_rng(first)
    sick = np.repeat(rng.random(count) < 0.15, visits)
    label = (rng.random(len(sick)) < np.where(sick, 0.9, 0.01)).astype(int)
    return pd.DataFrame(
        {
            "mrn": np.repeat([f"P{first + number}" for number in range(count)], visits),
            "height": np.repeat(rng.normal(170, 9, count), visits).round(1),
            "marker": rng.normal(size=len(sick)) + 0.8 * label,
            "label": label,
        }
    )


def test_the_answer_leads_with_the_score_on_new_ids_where_it_is_lower(search):
    result, fresh = search(patients(0, 300), space=TREES), patients(1000, 3000)
    true, found = sk.f1_score(fresh["label"], result.predict(fresh)), result["new_ids"]

    assert result.holdout["f1"]["low"] > true + 0.3
    assert found["new"]["value"] == pytest.approx(true, abs=0.2)  # One deep tree is erratic.
    assert repr(result).startswith("For a 'mrn' that the model has not seen, F1 is 0.")
    assert "--keep mrn" in result.notes[-1]
    assert "--group mrn" in Path(result.report).read_text()

    eager = rarefind.decide(result.study, metric="precision", min_recall=0.5)
    assert eager["new_ids"]["metric"] == "precision"


@pytest.mark.parametrize("setting", ["keep", "group"])
def test_a_flag_settles_whether_ids_recur(search, setting):
    assert search(patients(0, 100), space=LINEAR, **{setting: "mrn"})["new_ids"] is None


def test_ids_that_the_model_does_not_need_do_not_lead(search):
    data = patients(0, 300)
    result = search(data.assign(marker=data["marker"] + 5 * data["label"]), space=LINEAR)
    assert not result["new_ids"]["lower"]
    assert repr(result).startswith("On 360 rows")


def test_intervals_count_copies_of_a_row_once(search):
    once = imbalanced(600)
    widths = [
        np.ptp([*search(data, space=LINEAR, study=name).holdout["roc_auc"].values()])
        for name, data in (("once", once), ("often", pd.concat([once] * 9)))
    ]
    assert widths[1] > 0.6 * widths[0]


def test_the_answer_gives_counts_and_each_score_has_one_interval(search):
    result = search(imbalanced(1500), space=LINEAR)
    held = holdout_of(result)
    (_, false), (missed, found) = sk.confusion_matrix(
        held["truth"] == "fraud", held["prediction"] == "fraud"
    )
    assert f"({found} of {found + missed} found, {false} false alert" in repr(result)
    for metric in ("precision", "recall", "f1", "average_precision"):
        assert result.classes["fraud"][metric] == result.holdout[metric]
    cells = re.findall(r"([\d.]+) \(([\d.]+)-([\d.]+)\)", repr(result))
    assert len(cells) == 6
    assert all(low <= value <= high and len(low) == len(value) for value, low, high in cells)


def test_with_many_classes_the_answer_names_the_most_confused_pair(search):
    result = search(imbalanced(1500, (0.6, 0.25, 0.15)), space=LINEAR)
    held = holdout_of(result)
    wrong = held[held["truth"] != held["prediction"]]
    pair = wrong[["truth", "prediction"]].apply(frozenset, axis=1).value_counts().index[0]
    assert set(re.search(r"confuses '(\w+)' and '(\w+)'", repr(result)).groups()) == pair
    assert f"gets {len(held) - len(wrong)} of {len(held)} rows right" in repr(result)


def test_a_share_is_never_rounded_to_all_or_none():
    shares = [0, 0.00001, 0.004, 0.5, 0.997, 0.999999, 1]
    assert [*map(percent, shares)] == ["0%", "0.01%", "0.4%", "50%", "99.7%", "99.99%", "100%"]


def test_weighted_scores_are_called_weighted(search):
    result = search(imbalanced().assign(w=np.arange(600) % 3 + 1), space=LINEAR, weight="w")
    assert "F1 weighted by 'w' is" in repr(result)
    assert "weighted by" in Path(result.report).read_text()


def test_a_holdout_far_worse_than_the_folds_is_pointed_out(search):
    data = imbalanced(1500)
    for name, test, is_said in [("same", 1.8, False), ("other", 0, True)]:
        result = search(data, test=imbalanced(600, seed=1, gap=test), space=LINEAR, study=name)
        assert ("far worse than" in repr(result)) == is_said


def test_without_a_holdout_the_headline_is_that_of_the_rule_in_force(search):
    first, fresh = search(imbalanced(3000), holdout=0, trials=3), imbalanced(30_000, seed=9)

    eager = rarefind.decide(first.study, min_recall=0.95)

    true = sk.f1_score(fresh["label"], eager.predict(fresh), pos_label="fraud")
    assert eager.estimate["low"] <= true <= eager.estimate["high"] < first.estimate["low"]
    assert f"the rule in force has F1 {eager.classes['fraud']['f1']['value']:.3f}" in repr(eager)
    assert f"{first.best['cv']:.3f} under the study's own rule" in repr(eager)
    restored = rarefind.decide(first.study, restore=0)
    assert restored.estimate == first.estimate
    assert "own rule" not in repr(restored)


def test_decide_keeps_the_metric_and_the_limits_that_it_needs(search):
    search(imbalanced(3000), space=LINEAR, metric="recall", min_precision=0.7)
    looser = rarefind.decide("study", min_precision=0.4)
    assert looser["model"]["metric"] == "recall"
    assert looser.limits[0]["cv"] < 0.55
    both = rarefind.decide("study", min_recall=0.5)
    assert [(limit["kind"], limit["level"]) for limit in both.limits] == [
        ("precision", 0.4),
        ("recall", 0.5),
    ]
    assert rarefind.decide("study", cost_column="count")["model"]["metric"] == "recall"


def test_decide_keeps_the_kind_of_rule(search):
    search(imbalanced(), space=LINEAR, rule="plain")
    assert rarefind.decide("study", metric="mcc")["model"]["threshold"] == 0.5
    with pytest.raises(InputError, match="--rule tuned"):
        rarefind.decide("study", min_recall=0.5)
    assert rarefind.decide("study", rule="tuned")["model"]["threshold"] != 0.5


def test_grouped_intervals_cover_the_score_on_fresh_groups():
    assert min(figures["covered"] for figures in coverage(10, 600).values()) >= 0.8


def test_codes_that_describe_every_row_keep_the_headline(search, data):
    file = data / "realistic" / "amazon-access" / "train.parquet"
    result = search(file, target="ACTION", space=TREES, categorical="MGR_ID", trials=1)
    assert result["new_ids"]["column"] == "MGR_ID"
    assert repr(result).startswith("On 4,38")
    assert "If every 'MGR_ID' were new" in repr(result)


def test_an_average_of_noisy_members_and_folds_is_calibrated(search):
    def rows(count):
        rng = np.random.default_rng(count)
        X = rng.normal(size=(count, 8))
        return X, 1 * (rng.random(count) < 1 / (1 + np.exp(2 - 0.8 * X[:, 0] - 0.5 * X[:, 1])))

    trees = {"min_samples_leaf": [30, 60], "max_features": 0.4}
    space = {
        "resamplers": {"none": {}},
        "learners": {"decision_tree": trees, "knn": {"n_neighbors": 40}},
    }
    result, (X, y) = search(*rows(8000), space=space, folds=5, pruning=False), rows(15_000)
    chances = result.predict_proba(X)[:, 1]
    fitted = LogisticRegression(C=1e9).fit(np.log(chances / (1 - chances))[:, None], y)
    assert fitted.coef_[0, 0] == pytest.approx(1, abs=0.15)
    assert chances.mean() == pytest.approx(y.mean(), rel=0.1)
