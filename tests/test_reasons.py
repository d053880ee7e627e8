"""Reasons: the planted cause comes first, and a linear model's effects are exact."""

import csv as csv_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rarefind
from helpers import NO_FEATURES, QUICK, imbalanced
from rarefind.cli.main import main
from rarefind.model.reasons import shapley
from rarefind.tracking.pyfunc import _load_pyfunc

BOOSTED = {"lightgbm": {"n_estimators": 60, "num_leaves": 8}}


def planted(rows, columns, seed):
    """Each rare row has one of four causes: a high value, a low one, a level or a gap."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    frame["shop"] = rng.choice(["a", "b", "c"], rows)
    cause = np.where(rng.random(rows) < 0.1, rng.choice(["x0", "x1", "x2", "shop"], rows), "")
    frame.loc[cause == "x0", "x0"] += 6
    frame.loc[cause == "x1", "x1"] -= 6
    frame.loc[cause == "x2", "x2"] = np.nan
    frame.loc[cause == "shop", "shop"] = "=risky"
    return frame.assign(label=np.where(cause != "", "fraud", "ok")), cause


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    space = {"learners": BOOSTED | {"logistic_regression": {"C": 1.0}}} | NO_FEATURES
    settings = QUICK | {"space": space, "study": tmp_path_factory.mktemp("reasons") / "study"}
    return rarefind.search(planted(2500, 8, 0)[0], target="label", **settings)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [4, 12, 60])
def test_the_first_reason_is_the_planted_cause(search, columns):
    model = search(planted(2500, columns, 0)[0], space={"learners": BOOSTED}, trials=1).model
    fresh, cause = planted(2000, columns, 1)
    found = model.predict_frame(fresh, reasons=2)
    is_alert = found["prediction"] == "fraud"
    assert is_alert.sum() > 150
    assert (found["reason_1"] == cause)[is_alert].mean() >= 0.95
    assert found["reason_1"][~is_alert].isna().all()


def test_a_linear_models_effects_are_its_slopes_times_the_distance_from_typical(search):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 9))).add_prefix("x")
    frame["label"] = frame.to_numpy() @ np.linspace(-1, 1, 9) + rng.logistic(size=1500) > 3
    space = {"prepare": {"scale": "standard"}, "learners": {"logistic_regression": {"C": 1.0}}}
    # In time order the model is a single fit, and so its log-odds are exactly linear.
    model = search(
        frame.assign(day=np.arange(1500)), space=space | NO_FEATURES, time_column="day", trials=1
    ).model
    X = frame.drop(columns="label").assign(day=1500)
    chances = model.predict_proba(X)
    design = np.column_stack([X.drop(columns="day"), np.ones(1500)])
    slopes = np.linalg.lstsq(design, np.log(chances[:, 1] / chances[:, 0]))[0][:9]
    exact = (design[:, :9] - model.baseline.values[0, :9]) * slopes

    alerts = model.predict_frame(X, reasons=2).query("prediction")
    assert len(alerts) > 50
    for rank, expected in enumerate(-np.sort(-exact[alerts.index]).T[:2], 1):
        assert alerts[f"reason_{rank}_effect"].to_numpy() == pytest.approx(expected, abs=2e-3)


def test_two_columns_that_say_the_same_share_the_effect():
    def either(is_own):
        return 4.0 * (is_own[..., 0] | is_own[..., 1]) + is_own[..., 2]

    assert shapley.shares(either, 1, 10)[0] == pytest.approx([2, 2, 1, *[0] * 7])


@pytest.mark.slow
def test_a_file_one_row_and_the_served_model_give_the_same_reasons(result):
    fresh = planted(200, 8, 1)[0].drop(columns="label")
    expected = result.model.predict_frame(fresh, reasons=2)
    alone = pd.DataFrame(result.model.predict_one(r, reasons=2) for r in fresh.to_dict("records"))
    served = _load_pyfunc(str(Path(result.study, "model.npz"))).predict(fresh, {"reasons": 2})
    pd.testing.assert_frame_equal(served, expected)
    assert list(alone) == list(expected)
    for name in ("reason_1", "reason_1_value", "reason_1_detail"):
        assert alone[name].fillna("").tolist() == expected[name].fillna("").tolist()
    np.testing.assert_allclose(alone["reason_1_effect"], expected["reason_1_effect"], atol=1e-3)


def test_a_value_among_the_reasons_stays_text_in_a_spreadsheet(result):
    planted(300, 8, 1)[0].to_csv("new.csv", index=False)
    for out in ("queue.csv", "queue.parquet"):
        assert main(["predict", result.study, "new.csv", "--reasons", "1", "--out", out]) == 0
    with Path("queue.csv").open(newline="") as file:
        shops = [row for row in csv_module.DictReader(file) if row["reason_1"] == "shop"]
    assert {row["reason_1_value"] for row in shops} == {"'=risky"}
    assert "=risky" in set(pd.read_parquet("queue.parquet")["reason_1_value"])


@pytest.mark.parametrize("count", [-1, 17, 1.5])
def test_a_bad_number_of_reasons_is_refused(result, count):
    with pytest.raises(rarefind.InputError, match="whole number up to 16"):
        result.model.predict_frame(imbalanced(5), reasons=count)
