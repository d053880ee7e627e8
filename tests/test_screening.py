"""Tables with many columns that are noise."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rarefind
from rarefind.features.screening import chances_of_noise, telling_count

pytestmark = pytest.mark.slow


def wide(rows, columns, shift, telling=4, seed=0):
    rng = np.random.default_rng(seed)
    labels, values = (rng.random(rows) < 0.1).astype(int), rng.normal(size=(rows, columns))
    values[:, :telling] += shift * labels[:, None]
    return pd.DataFrame(values).add_prefix("x").assign(label=labels)


def widths(result):
    return result.trials_frame().reindex(columns=["prepare.columns"]).fillna(0).iloc[:, 0].tolist()


@pytest.mark.parametrize("classes", [2, 5])
def test_noise_of_any_shape_does_not_pass_for_a_signal(classes):
    rng, shape = np.random.default_rng(0), (600, 400)
    labels = np.minimum(rng.geometric(0.7, 600), classes) - 1
    gaps = np.where(rng.random(shape) < 0.3, np.nan, rng.normal(size=shape))
    for values in (rng.lognormal(0, 3, shape), rng.random(shape) < 0.01, gaps, np.ones(shape)):
        chances = chances_of_noise(values.astype(float), np.arange(600), labels)
        assert (chances < np.log(0.05)).mean() < 0.07
        assert telling_count(chances) <= 1


def test_a_shift_a_spread_and_gaps_all_stand_out():
    frame = wide(1000, 300, 0.8, telling=1)
    values, labels = frame.to_numpy()[:, :-1].copy(), frame["label"].to_numpy()
    values[labels == 1, 1] *= 2.5
    values[np.flatnonzero(labels)[::2], 2] = np.nan
    chances = chances_of_noise(values, np.arange(1000), labels)
    assert sorted(np.argsort(chances)[:3]) == [0, 1, 2]
    assert telling_count(chances) == (stats.false_discovery_control(np.exp(chances)) <= 0.2).sum()


def test_a_wide_table_is_searched_on_its_telling_columns(search, tmp_path):
    frame, fresh = wide(600, 500, 1.5), wide(3000, 500, 1.5, seed=1)
    learners = {"logistic_regression": {"C": {"low": 0.1, "high": 10.0}}}
    screened = search(frame, space={"learners": learners})
    whole = search(frame, space={"learners": learners, "prepare": {"columns": 0}}, study="whole")
    hits = [
        (each.predict(fresh) == 1)[fresh["label"] == 1].sum()
        * 2
        / ((each.predict(fresh) == 1).sum() + fresh["label"].sum())
        for each in (screened, whole)
    ]
    assert hits[0] > max(hits[1] + 0.1, 0.68)
    assert {0, 10, 40} <= set(widths(screened))
    assert set(widths(whole)) == {0}
    assert set(list(json.loads(Path("study/result.json").read_text())["importance"])[:4]) == {
        "x0",
        "x1",
        "x2",
        "x3",
    }


def test_a_signal_spread_over_all_columns_gets_them_all(search):
    space = {"learners": {"logistic_regression": {"C": {"low": 0.001, "high": 0.01}}}}
    tried = widths(search(wide(600, 400, 0.17, telling=400), space=space, trials=8))
    assert tried[0] > 0
    assert tried[-1] == 0


def test_columns_are_chosen_inside_each_fold(search):
    """Chosen on all rows, ten of 3,000 noise columns would score about 0.85."""
    space = {"learners": {"logistic_regression": {}}, "prepare": {"columns": 10}}
    result = search(wide(250, 3000, 0), space=space, trials=1, holdout=0)
    assert result.trials_frame()["cv_roc_auc"].max() < 0.68


def test_a_category_is_kept_whatever_the_order_of_its_levels(search):
    frame = wide(900, 120, 0)
    level = np.random.default_rng(0).integers(10, size=900)
    frame["shop"] = [f"shop {2 * k + rare}" for k, rare in zip(level, frame["label"], strict=True)]
    space = {"learners": {"logistic_regression": {}}, "prepare": {"columns": 3}}
    assert search(frame, space=space, trials=1).holdout["f1"]["value"] > 0.9


def test_a_narrow_table_drops_its_noise_once_that_wins(search):
    space = {"learners": {"knn": {"n_neighbors": {"low": 5, "high": 60}}}}
    tried = widths(result := search(wide(900, 40, 1.2), space=space))
    assert tried[0] == 0
    assert 4 <= tried[result.best["trial"]] <= 8
    again = search(wide(900, 40, 1.2), space=space, start_from="study", study="again", trials=1)
    assert again.best["cv"] == result.best["cv"]


@pytest.mark.parametrize(
    "learners",
    [
        {"xgboost": {"n_estimators": [3, 4, 5], "monotone_constraints": "(1,1)"}},
        {"sklearn.naive_bayes.GaussianNB": {"var_smoothing": [1e-9, 1e-8]}},
    ],
)
def test_columns_keep_their_places_for_what_may_count_them(search, learners):
    assert set(widths(search(wide(300, 120, 1.5), space={"learners": learners}))) == {0}


@pytest.mark.parametrize("columns", [-1, 2.5, "all"])
def test_a_bad_number_of_columns_is_refused(search, frame, columns):
    with pytest.raises(rarefind.InputError, match=r"prepare\.columns must be a whole number"):
        search(frame, space={"learners": {"knn": {}}, "prepare": {"columns": columns}})
