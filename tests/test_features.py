"""Dates, codes and generated columns: each is found where planted, and none leaks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rarefind
from rarefind.arrays import no_memo
from rarefind.config.settings import DataSettings
from rarefind.data.table import build_table
from rarefind.features.catalog import SOURCES
from rarefind.features.date_parts import DateSource
from rarefind.features.fitted import Inputs
from rarefind.features.source import FoldRows

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*a level that training did not have"),
]

STUMPS = {"lightgbm": {"n_estimators": 40, "num_leaves": 3, "learning_rate": 0.2}}


def planted(kind, rows=2500, seed=0):
    """A table whose rare class shows only through one kind of feature."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.uniform(0, 900, rows), "D").round("s")
    wait = pd.to_timedelta(rng.exponential(3, rows), "D").round("s")
    shop, till = rng.integers(12, size=(2, rows))
    frame = pd.DataFrame(
        {
            "opened": start,
            "closed": start + wait,
            "debt": rng.lognormal(0, 2, rows),
            "branch": rng.integers(150, size=rows) * 7 + 100,
            "shop": [f"shop {number}" for number in shop],
            "till": [f"till {number}" for number in till],
            "diagnosis": [
                f"{'ABCDEFGH'[n % 8]}{n:03d}.{seed}" for n in rng.integers(900, size=rows)
            ],
        }
    )
    frame["income"] = frame["debt"] * rng.lognormal(0, 0.3, rows)
    frame["spent"] = 3.0**shop * rng.lognormal(0, 0.2, rows)
    is_rare = {
        "hour": start.hour < 3,
        "weekday": start.day_of_week == 6,
        "gap": wait < pd.Timedelta(hours=9),
        "whole number": frame["branch"] % 10 == 3,
        "pair": (shop + till) % 9 == 0,
        "leading part": frame["diagnosis"].str.startswith("C"),
        "ratio": frame["debt"] / frame["income"] > 1.4,
        "usual": frame["spent"] / 3.0**shop > 1.26,
        "nothing": rng.random(rows) < 0.15,
    }[kind]
    return frame.assign(label=np.asarray(is_rare))


def grid_of(**features):
    return {"grid": True, "features": features, "learners": STUMPS}


@pytest.mark.parametrize(
    ("source", "kind", "name"),
    [
        ("dates", "hour", "the hour of opened"),
        ("dates", "weekday", "the weekday of opened"),
        ("dates", "gap", "the time from opened to closed"),
        ("codes", "whole number", "the rate of rare rows at this branch"),
        ("codes", "pair", "the rate of rare rows at this shop with this till"),
        ("codes", "leading part", "the rate of rare rows at the first character of diagnosis"),
        ("generated", "ratio", "debt / income"),
        ("generated", "usual", "spent / its usual value for this shop"),
    ],
)
def test_a_planted_cause_is_found_and_computed_from_raw_rows(search, source, kind, name):
    result = search(planted(kind), space=grid_of(**{source: {"use": [False, True]}}), folds=2)
    fresh = planted(kind, 1000, seed=1)  # No diagnosis in it was seen in training.
    fresh.to_csv("fresh.csv", index=False)

    assert roc_auc_score(fresh["label"], result.predict_proba("fresh.csv")[:, 1]) > 0.98
    assert result["features"][source]["outcome"] == "helped"
    (transform,) = result.model.members[0].folds[0].transforms
    assert sorted(name.split()) in [sorted(each.name.split()) for each in transform.features()]
    assert SOURCES[source].title in Path(result.report).read_text().lower()


def test_a_given_test_set_is_scored_as_predict_would_score_it(search):
    test = planted("leading part", 300, seed=1)
    space = grid_of(dates=True, codes=True, generated=True)
    result = search(planted("leading part"), test=test, space=space, folds=2)
    held = pd.read_parquet(Path(result.study, "holdout.parquet")).filter(like="proba")
    assert result.predict_proba(test) == pytest.approx(held.to_numpy())
    assert result.predict_proba(test[5:6]) == pytest.approx(held[5:6].to_numpy(), abs=1e-6)


def test_the_search_keeps_the_kind_that_helps(search):
    space = {
        "learners": {"lightgbm": STUMPS["lightgbm"] | {"reg_lambda": {"low": 0.1, "high": 9.0}}}
    }
    result = search(planted("ratio", 1200), space=space, trials=7, folds=2)
    assert result.best["params"]["generated.use"]
    assert result["features"]["generated"]["share"] == pytest.approx(1)
    assert "generated columns from" in repr(result)
    assert set(result["features"]) == {"dates", "codes", "generated"}


def test_split_in_time_a_model_knows_the_hour_but_no_date(search):
    """Rows five years on, at the same hour and weekday, get the same answers."""
    frame = planted("hour").query("opened < '2022-03-01'")
    frame["label"] |= frame["opened"].between("2021-03-01", "2021-04-01")
    model = search(frame, time_column="opened", space=grid_of(dates=True)).model
    later = frame.assign(
        **{c: frame[c] + pd.Timedelta(days=4 * 365 + 1) for c in ("opened", "closed")}
    )
    names = [feature.name for feature in model.members[0].folds[0].transforms[0].features()]
    assert not any("season" in name for name in names)
    inputs = model.members[0].folds[0].preparation.numeric
    assert [column.name for column in model.columns].index("closed") not in inputs
    at_night = model.predict(later)[frame["opened"].dt.hour < 3]
    assert at_night.mean() > 0.95


def test_date_parts_are_those_of_the_calendar():
    frame = planted("nothing", 400)
    frame.loc[3, "opened"] = pd.NaT
    table, _ = build_table(frame, DataSettings(target="label"))
    rows = np.arange(400)
    fold = FoldRows(table, rows, Inputs(table.values), rows % 5, 0, no_memo)
    transform, values = DateSource.fit(fold, {})
    found = pd.DataFrame(values, columns=[feature.name for feature in transform.features()])
    found = found.loc[:, ~found.columns.duplicated()]
    opened = frame["opened"].dt
    hours = (frame["closed"] - frame["opened"]).dt.total_seconds() / 3600
    for name, expected in {
        "the hour of opened": opened.hour + opened.minute / 60 + opened.second / 3600,
        "the weekday of opened": opened.day_of_week,
        "the day of the month of opened": opened.day,
        "the time from opened to closed": np.arcsinh(hours),
    }.items():
        np.testing.assert_allclose(found[name], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"date": True}, "Did you mean 'dates'"),
        ({"generated": {"most": 0}}, "generated.most must be a whole number above 0"),
        ({"codes": {"pairs": 3}}, "parameter of codes"),
    ],
)
def test_bad_feature_settings_are_refused(search, frame, features, message):
    with pytest.raises(rarefind.InputError, match=message):
        search(frame, space=grid_of(**features))
