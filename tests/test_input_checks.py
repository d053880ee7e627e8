"""Odd cells never stop a file, and input that is unlike training is never scored in silence."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import rarefind
from helpers import QUICK
from rarefind import InputError
from rarefind.config.settings import DataSettings
from rarefind.data.profile import profile_of
from rarefind.data.sources import read_raw
from rarefind.data.table import build_table
from rarefind.model.input_checks import InputCheck, InputWarning
from rarefind.tracking.pyfunc import _load_pyfunc


def rows(count, seed):
    rng = np.random.default_rng(seed)
    fraud = rng.random(count) < 0.15
    return pd.DataFrame(
        {
            "amount": np.exp(rng.normal(3 + 2 * fraud, 1)).round(2),
            "channel": np.where(rng.random(count) < np.where(fraud, 0.8, 0.1), "Web", "Shop"),
            "celsius": rng.normal(20, 2, count).round(1),
            "hours": np.arange(count) // 3 + 0.5,
            "machine": [f"M{number:02}" for number in rng.integers(0, 30, count)],
            "month": rng.choice(["Apr", "May", "Jun"], count),
            "opened": pd.Timestamp("2024-01-05") + pd.to_timedelta(np.arange(count) % 90, "D"),
            "label": np.where(fraud, "fraud", "ok"),
        }
    )


NEW = rows(300, seed=1)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked") / "study"
    settings = QUICK | {"trials": 2, "cost_column": "amount"}
    costs = {"ok": {"fraud": 20}, "fraud": {"ok": 1}}
    rarefind.search(rows(900, seed=0), target="label", study=folder, costs=costs, **settings)
    return folder


@pytest.fixture(scope="module")
def check():
    """For a model that leans on every column."""
    table, _ = build_table(rows(900, seed=0), DataSettings(target="label"))
    profile = profile_of(table, {column.name: 1.0 for column in table.columns})
    return lambda frame: InputCheck(table.columns, profile).encode(read_raw(frame))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"amount": NEW["amount"] * 100}, r"'amount' .* another unit: .* about \d+ times larger"),
        ({"amount": NEW["amount"] / 1000}, "times smaller"),
        ({"celsius": NEW["celsius"] * 1.8 + 32}, "'celsius' looks to be in another unit"),
        ({"amount": None}, "'amount' is wholly empty"),
        ({"channel": ""}, "'channel' is wholly empty"),
        ({"amount": "many"}, "should hold numbers, but mostly has 'many'"),
        ({"channel": NEW["channel"] + "site"}, "'channel' has new levels in 100%.*'Shopsite'"),
        ({"channel": "unknown"}, "'channel' has new levels in 100%"),
        ({"month": NEW["month"].replace({"Apr": "April", "May": "Mai", "Jun": "June"})}, "'month'"),
        ({"amount": NEW["amount"].head(1)}, "'amount' is wholly empty but for 1 cell"),
        ({"amount": -NEW["amount"]}, "'amount' is almost all negative"),
        ({"amount": 0}, "'amount' is 0 throughout"),
        ({"opened": NEW["opened"] - pd.Timedelta(days=25569)}, "'opened' has dates around 1954"),
        ({"machine": NEW["machine"].str[1:]}, "'machine' has new levels"),
    ],
)
def test_input_unlike_training_is_named_unless_the_request_is_small(check, change, cause):
    with pytest.raises(InputError, match=cause):
        check(NEW.assign(**change))
    assert len(check(NEW.assign(**change).head(5))) == 5


@pytest.mark.parametrize(
    "ordinary",
    [
        NEW.assign(amount=NEW["amount"] * 1.6, celsius=NEW["celsius"] + 5),
        NEW.assign(hours=NEW["hours"] + 2000),
        NEW.assign(machine=NEW["machine"].str.replace("M", "M1")),
        NEW.assign(month=np.resize(["Jul", "Aug"], 300)),
        NEW[NEW["label"] == "fraud"],
        NEW.nlargest(40, "amount"),
    ],
    ids=["drift", "counter", "new ids", "next months", "one class", "large amounts"],
)
def test_ordinary_change_passes(check, ordinary):
    assert len(check(ordinary)) == len(ordinary)


def test_only_a_column_that_the_model_leans_on_stops_it(study):
    model = rarefind.load(study)
    with warnings.catch_warnings(action="error"):
        model.predict(NEW.assign(extra=1))
    with pytest.raises(InputError, match="--allow-shift"):
        model.predict(NEW.assign(amount=NEW["amount"] * 100))
    with pytest.warns(InputWarning, match="'amount' looks to be in another unit"):
        model.predict(NEW.assign(amount=NEW["amount"] * 100), allow_shift=True)
    with pytest.warns(InputWarning, match="'celsius' is wholly empty"):
        model.predict(NEW.assign(celsius=None))


def test_odd_cells_are_scored_and_counted_by_column(study):
    model, odd = rarefind.load(study), NEW.astype(object)
    odd.loc[:2, "amount"] = ["many", -500, "lots"]
    odd.loc[3, "channel"] = "Phone"
    with pytest.warns(InputWarning) as said:
        answers = model.predict_frame(odd)
    assert sorted(str(each.message).split(":")[0] for each in said) == [
        "1 of 300 cells of 'channel'",
        "2 of 300 cells of 'amount'",
        "3 of 300 cells of the cost column 'amount'",
    ]
    pd.testing.assert_frame_equal(answers[4:], model.predict_frame(NEW)[4:])
    as_gap = model.predict_proba(NEW.head(1).assign(amount=None))
    assert answers.filter(like="proba_").iloc[0].tolist() == pytest.approx(as_gap[0])


def test_a_model_with_no_profile_still_refuses_a_column_that_it_cannot_read(study):
    model = replace(rarefind.load(study), profile=None)
    assert len(model.predict(NEW.assign(amount=NEW["amount"] * 100))) == 300
    with pytest.raises(InputError, match="should hold numbers"):
        model.predict(NEW.assign(celsius="warm"))


def test_a_served_model_names_the_column_and_the_value(study):
    served, row = _load_pyfunc(str(study / "model.npz")), NEW.head(1).assign(celsius="warm")
    with pytest.raises(MlflowException, match="'celsius' holds numbers, not 'warm'"):
        served.predict(row)
    with pytest.warns(InputWarning):
        assert len(served.predict(row, {"allow_shift": True})) == 1


@pytest.mark.slow
def test_every_realistic_test_file_passes_even_if_every_column_matters(data):
    for entry in pd.read_csv(data / "realistic" / "index.csv").itertuples():
        folder, how = data / "realistic" / entry.name, DataSettings(target=entry.target)
        table, _ = build_table(read_raw(folder / "train.parquet", how), how)
        profile = profile_of(table, {})
        strict = replace(profile, is_leaned_on=~profile.is_leaned_on)
        values = InputCheck(table.columns, strict).encode(read_raw(folder / "test.parquet"))
        assert len(values) == entry.test_rows
