"""What every feature source must do. Images and sentences, which need weights, have their own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rarefind
from helpers import QUICK
from rarefind.features.catalog import SOURCES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::rarefind.model.input_checks.InputWarning"),
]

NAMES = [name for name in SOURCES if name not in ("image", "sentences")]
BOOSTED = {"lightgbm": {"n_estimators": 30, "num_leaves": 6, "learning_rate": 0.2}}


def everything(rows=2400):
    """Each kind of column, and a rare class that shows a little through each."""
    rng = np.random.default_rng(0)
    words = np.array(["pump", "valve", "smoke", "noise", "left", "the", "was", "near", "slow"])
    branch, debt = rng.integers(200, size=rows), rng.lognormal(0, 2, rows)
    frame = pd.DataFrame(
        {
            "time": pd.date_range("2024-01-01", periods=rows, freq="47min"),
            "card": [f"card {number}" for number in rng.integers(30, size=rows)],
            "branch": branch * 7 + 100,
            "debt": debt,
            "income": debt * rng.lognormal(0, 0.3, rows),
            "note": [" ".join(rng.choice(words, 7)) for _ in range(rows)],
        }
    )
    is_rare = (branch % 5 == 0) | (frame["income"] > 1.5 * debt) | (frame["time"].dt.hour < 2)
    return frame.assign(label=is_rare | frame["note"].str.startswith("smoke"))


def search_with(name, frame, study, **settings):
    space = {"grid": True, "learners": BOOSTED, "features": {name: True}}
    settings |= {"text": "note"} if name == "text" else {"drop": "note"}
    if name == "history":
        settings |= {"time_column": "time", "entity": "card", "label_delay": "0s"}
    settings = QUICK | {"space": space, "folds": 2, "study": study} | settings
    return rarefind.search(frame, target="label", **settings)


@pytest.fixture(scope="module", params=NAMES)
def result(request, tmp_path_factory):
    return search_with(request.param, everything(), tmp_path_factory.mktemp("source") / "study")


def test_its_features_name_the_users_columns(result):
    (transform,) = result.model.members[0].folds[0].transforms
    columns = {column for feature in transform.features() for column in feature.columns}
    assert set() < columns <= set(everything().columns)


def test_a_stored_model_makes_them_from_raw_rows_in_any_form(result):
    frame, held = everything(), pd.read_parquet(Path(result.study, "holdout.parquet"))
    frame.to_csv("rows.csv", index=False)
    model = rarefind.load(result.study)
    from_file = model.predict_frame("rows.csv")["proba_True"][held["row"]]
    alone = [model.predict_one(row) for row in frame.iloc[held["row"][-20:]].to_dict("records")]
    assert from_file.to_numpy() == pytest.approx(held["proba_True"], abs=1e-5)
    assert [one["proba_True"] for one in alone] == pytest.approx(from_file[-20:], abs=1e-5)


def test_a_row_of_gaps_is_scored(result):
    row = dict.fromkeys(result.model.input_names) | {"time": "2024-03-19"}
    assert 0 < result.model.predict_one(row)["proba_True"] < 1


@pytest.mark.parametrize("name", NAMES)
def test_shuffled_labels_score_at_chance(name):
    frame = everything()
    frame["label"] = np.random.default_rng(1).permutation(frame["label"])
    result = search_with(name, frame, "study", holdout=0.4)
    assert result.trials_frame()["cv_roc_auc"][0] == pytest.approx(0.5, abs=0.06)
    assert result.holdout["roc_auc"]["value"] == pytest.approx(0.5, abs=0.06)


def test_smote_does_not_spoil_the_rates_of_codes():
    """Trees learnt that a rate between two real ones meant a synthetic row, and so a rare one."""
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=(6000, 2))
    risk = np.where(codes[:, 0] % 4 == 0, 0.3, 0.03)
    frame = pd.DataFrame(codes * 7 + 100, columns=["branch", "product"])
    frame = frame.assign(age=rng.normal(size=6000), label=rng.random(6000) < risk)
    space = {
        "grid": True,
        "features": {"codes": True},
        "resamplers": {"none": {}, "smote": {"ratio": 1.0}},
        "learners": {"lightgbm": {"n_estimators": 60, "num_leaves": 16}},
    }
    settings = QUICK | {"space": space, "trials": 2, "metric": "roc_auc", "holdout": 0}
    trials = rarefind.search(frame, target="label", study="study", **settings).trials_frame()
    plain, oversampled = trials["cv_roc_auc"]
    assert oversampled > plain - 0.03
