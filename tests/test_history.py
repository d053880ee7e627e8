"""Entities' history: against a slow loop, with no sight of the future, and the same everywhere."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow import pyfunc

import rarefind
from helpers import QUICK, projected
from rarefind.cli.main import main
from rarefind.config.settings import DataSettings
from rarefind.data.table import build_table
from rarefind.features.history.aggregates import blocks_of, features_of
from rarefind.features.history.coverage import HistoryGapWarning
from rarefind.features.history.followed import events_of, recipe_for
from rarefind.model import model as model_module
from rarefind.record.folder import StudyFolder
from rarefind.record.study import Study
from rarefind.tracking.location import store_in

DAY = pd.Timedelta(days=1)
EVENTS = {"target": "label", "time_column": "time", "entity": "card", "label_delay": "2d"}
STUMPS = {"lightgbm": {"n_estimators": 40, "num_leaves": 4, "learning_rate": 0.2}}
SEEDS = st.integers(0, 2**32 - 1)
FEW = settings(max_examples=12, deadline=None, derandomize=True)


def payments(rows, seed=0, *, cards=40, days=60):
    """A fraud is several times its card's usual amount. Rows are in no order, and many are tied."""
    rng = np.random.default_rng(seed)
    card, fraud = rng.integers(cards, size=rows), rng.random(rows) < 0.12
    amount = (rng.lognormal(3, 1.5, cards)[card] * rng.lognormal(1.5 * fraud, 0.2)).round(2)
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-01") + rng.integers(4 * days, size=rows) * DAY / 4,
            "card": [f"card {number}" for number in card],
            "shop": rng.choice(["bar", "fuel", "web", "market"], rows),
            "amount": np.where(rng.random(rows) < 0.03, np.nan, amount),
            "label": np.where(fraud, "fraud", "ok"),
        }
    )


def prepared(frame, delay):
    table, _ = build_table(frame, DataSettings(**EVENTS | {"label_delay": f"{delay}d"}))
    recipe = recipe_for(table, "1d 7d")
    return recipe, events_of(table, recipe)


def features(recipe, events):
    (block,) = blocks_of(recipe, events, len(events)).values()
    return pd.DataFrame(block, columns=[each.name for each in features_of(recipe, 0)])


def by_a_loop(frame, row, delay):
    past = frame[(frame["card"] == row["card"]) & (frame["time"] < row["time"])]
    age = (row["time"] - past["time"]) / DAY
    found = {
        "days since this card's last row": age.min(),
        "days since this card's first row": age.max() if len(past) else 0,
        "this card's last amount": past["amount"][(age == age.min()) & (age <= 7)].mean(),
        "shop is new for this card in the last 7 days": row["shop"]
        not in {*past["shop"][age <= 7]},
        "how many shop this card had in the last 7 days": past["shop"][age <= 7].nunique(),
    }
    for days, span in ((1, "the last 1 day"), (7, "the last 7 days")):
        amounts = past["amount"][age <= days]
        is_fraud = past["label"][age.between(delay, delay + days)] == "fraud"
        found |= {
            f"this card's rows in {span}": len(amounts),
            f"this card's total amount in {span}": amounts.sum(),
            f"this card's mean amount in {span}": amounts.mean(),
            f"the spread of this card's amount in {span}": amounts.std(),
            f"amount against this card's mean in {span}": row["amount"] / amounts.mean(),
            f"this card's rows with label fraud in {span} of labels": is_fraud.sum(),
            f"this card's rate of label fraud in {span} of labels": is_fraud.mean(),
        }
    return found


@pytest.mark.slow
@FEW
@given(SEEDS, st.sampled_from([0, 2]))
def test_features_are_those_of_a_slow_loop(seed, delay):
    frame = payments(90, seed, cards=4, days=15)
    expected = pd.DataFrame(by_a_loop(frame, row, delay) for _, row in frame[:30].iterrows())
    found = features(*prepared(frame, delay))[expected.columns][:30]
    np.testing.assert_allclose(found, expected.astype(float), rtol=1e-3, atol=1e-3)


@FEW
@given(SEEDS, st.sampled_from([0, 2]))
def test_no_later_row_and_no_label_on_its_way_changes_a_feature(seed, delay):
    frame, rng = payments(200, seed, cards=3, days=15), np.random.default_rng(seed)
    recipe, events = prepared(frame, delay)
    own = int(rng.integers(len(frame)))
    age = ((frame["time"][own] - frame["time"]) / DAY).to_numpy()
    is_unseen = (age <= 0) & (np.arange(len(frame)) != own)
    changed = replace(
        events,
        values=np.where(is_unseen, rng.normal(0, 1e4, events.values.shape), events.values),
        codes=np.where(is_unseen, rng.permutation(events.codes, axis=1), events.codes),
        labels=np.where((age < delay) | (age <= 0), 1 - events.labels, events.labels),
    )
    before, after = features(recipe, events), features(recipe, changed)
    assert before.loc[own].equals(after.loc[own])
    assert not before.equals(after)


@pytest.fixture(scope="module")
def rows():
    frame = payments(4000)
    week = (frame["time"] - frame["time"].min()) // (7 * DAY)
    return frame[week < 6], frame[week == 6], frame[week > 6].reset_index(drop=True)


@pytest.fixture(scope="module")
def result(rows, tmp_path_factory):
    space = {"grid": True, "learners": STUMPS, "features": {"history": {"windows": "1d 7d"}}}
    study = tmp_path_factory.mktemp("events") / "study"
    return rarefind.search(rows[0], study=study, **QUICK | EVENTS | {"space": space})


@pytest.mark.slow
def test_history_finds_what_a_row_alone_does_not_show(result, rows, search):
    plain = search(rows[0], time_column="time", drop="card", space={"learners": STUMPS}, trials=1)
    assert plain.holdout["average_precision"]["value"] < 0.5
    assert result.holdout["average_precision"]["value"] > 0.8


def test_folds_and_holdout_wait_for_the_labels(result):
    study = Study(StudyFolder(result.study))
    times, splits = study.table.times, study.splits
    for fold in range(len(splits)):
        assert times[splits.validation(fold)].min() - times[splits.train(fold)].max() >= 2
    assert times[splits.holdout].min() - times[splits.scored].max() >= 2


def test_the_holdout_is_scored_as_a_file_of_its_rows_would_be(result, rows):
    held = pd.read_parquet(Path(result.study, "holdout.parquet"))
    found = result.model.predict_frame(rows[0])["proba_fraud"].to_numpy()[held["row"]]
    assert found == pytest.approx(held["proba_fraud"], abs=1e-6)


@pytest.mark.slow
def test_a_file_in_any_order_or_pieces_and_one_row_get_the_same_answers(result, rows, monkeypatch):
    _, between, later = rows
    later = later.assign(card=later["card"].replace("card 3", "a new card"))
    model, both = result.model, pd.concat([later, between], ignore_index=True)
    expected = model.predict_proba(both)[: len(later), 0]

    shuffled = model.predict_frame(both.sample(frac=1, random_state=0)).sort_index()
    assert shuffled["proba_fraud"][: len(later)].to_numpy() == pytest.approx(expected, abs=1e-6)

    current = model.updated(both)
    alone = [current.predict_one(row) for row in later.drop(columns="label").to_dict("records")]
    assert [answer["proba_fraud"] for answer in alone] == pytest.approx(expected, abs=1e-6)

    monkeypatch.setattr(model_module, "_CELLS_PER_PIECE", 600)
    later.to_csv("later.csv", index=False)
    both.to_parquet("overlapping.parquet")
    command = ["predict", result.study, "later.csv", "--history", "overlapping.parquet"]
    assert main([*command, "--out", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["proba_fraud"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_gap_in_the_history_is_named(result, rows):
    with pytest.warns(HistoryGapWarning, match="no rows for 7.* days after 2024-02-11"):
        result.predict(rows[2])


@pytest.mark.slow
def test_a_served_model_follows_its_history_file(result, rows, monkeypatch):
    _, between, later = rows
    uri = projected(result.study, store_in(Path())).mlflow["model_uri"]
    served = pyfunc.load_model(uri, suppress_warnings=True)
    monkeypatch.setenv("RAREFIND_HISTORY", "newer.parquet")
    for moment, newer in enumerate([between[between["card"] != "card 0"], between]):
        newer.to_parquet("newer.parquet")
        os.utime("newer.parquet", (moment, moment))
        expected = result.model.predict_frame(later, history=newer)
        pd.testing.assert_frame_equal(served.predict(later), expected)


def test_a_reason_is_told_against_the_entitys_own_past(result, rows):
    alerts = result.model.predict_frame(rows[1], reasons=1).query("prediction == 'fraud'")
    assert (alerts["reason_1"] == "amount").mean() > 0.9
    assert alerts["reason_1_detail"].str.contains("this card's").mean() > 0.9


def test_labels_are_no_history_unless_a_delay_is_stated():
    table, _ = build_table(payments(200), DataSettings(**EVENTS | {"label_delay": None}))
    names = [feature.name for feature in features_of(recipe_for(table, "1d"), 0)]
    assert names
    assert not [name for name in names if "label" in name]


def test_an_id_beside_a_date_is_suggested_as_an_entity(capsys):
    payments(2000).to_csv("payments.csv", index=False)
    assert main(["inspect", "payments.csv", "--target", "label"]) == 0
    assert "--entity card" in " ".join(capsys.readouterr().out.split())


def test_a_daily_queue_is_kept_and_its_top_rows_are_scored(rows, search):
    space = {"grid": True, "learners": {"logistic_regression": {"C": 0.01}}}
    found = search(rows[0], space=space, alert_budget="5/day", metric="precision@3/day", **EVENTS)
    held = pd.read_parquet(Path(found.study, "holdout.parquet"))
    days = held.groupby(rows[0]["time"].dt.date.to_numpy()[held["row"]])
    top = days.apply(lambda day: (day.nlargest(3, "proba_fraud")["truth"] == "fraud").mean())
    assert found.holdout["precision_at_3_per_day"]["value"] == pytest.approx(top.mean(), abs=0.02)
    assert 1.5 < (held["prediction"] == "fraud").sum() / days.ngroups < 5
    assert "over time" in Path(found.report).read_text()


def test_a_daily_budget_is_evaluated_at_the_pace_of_the_new_rows(rows, search):
    space = {"grid": True, "learners": {"logistic_regression": {"C": 0.01}}}
    found = search(rows[0], space=space, alert_budget="5/day", **EVENTS)
    busy = pd.concat([rows[1].assign(card=rows[1]["card"] + more) for more in ("", "b", "c", "d")])
    busy["amount"] *= np.where(busy["label"] == "fraud", 3, 1)
    for later, status in ((rows[1][::2], "holds"), (busy, "broken")):
        judged = rarefind.evaluate(found.study, later, tracking_uri="none")
        (limit,) = judged["limits"]
        daily = (found.model.predict(later, allow_shift=True) == "fraud").sum() / 7
        assert limit["observed"]["value"] / limit["level"] * 5 == pytest.approx(daily)
        assert (limit["status"], "precision_at_5_per_day" in judged["scores"]) == (status, True)


@pytest.mark.slow
def test_in_time_order_a_model_of_sampled_rows_is_calibrated(search):
    def events(rows, seed):
        rng = np.random.default_rng(seed)
        label = rng.random(rows) < 0.01
        return pd.DataFrame({"time": np.arange(rows), "x": rng.normal(2 * label), "label": label})

    space = {"learners": {"logistic_regression": {"C": 1.0}}, "prepare": {"sample": 2000}}
    model = search(events(60_000, 0), time_column="time", space=space, trials=1, folds=5).model
    later = events(100_000, 1)
    assert model.predict_proba(later)[:, 1].mean() == pytest.approx(0.01, rel=0.3)
