"""`predict_one` against `predict`, and the work that members share."""

import sys
import warnings
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import rarefind
from helpers import QUICK
from rarefind import InputError
from rarefind.features.date_parts import DateParts
from rarefind.features.fitted import widened
from rarefind.methods.catalog import freeze
from rarefind.methods.learners.xgboost import XGBoost

pytestmark = pytest.mark.slow

SPACE = {
    "resamplers": {"none": {}},
    "learners": {
        "xgboost": {"n_estimators": 20, "input": "native"},
        "lightgbm": {"n_estimators": 20},
        "extra_trees": {"n_estimators": 10, "min_samples_leaf": 5},
        "logistic_regression": {"C": 1.0},
    },
    "features": {name: {"use": True} for name in ("dates", "codes", "generated")},
    "grid": True,
}
GAPS = [None, np.nan, "", " NA ", pd.NA]
OTHER_CELLS = {
    "amount": [12, "12.5", "1,5", "$1,200", Decimal("3.25"), np.float32(0.1), np.int64(7)],
    "size": ["big", np.inf, True, "1e3", 10**30, "(3.5)", " 4 "],
    "share": [0.12, 12, "12", "12%", "12,5 %"],
    "shop": ["NORTH", " south ", "west", 7],
    "code": ["a1.1", "B2.999", "Z9", 12.0],
    "day": ["25/12/2023", "03/04/2023", datetime(2023, 5, 6, 7), pd.Timestamp("2023-02-03"), 45000],
    "at": ["2023-06-01T10:00:00+02:00", "13/06/2023 10:00", "soon"],
    "note": ["STOLEN card", "x", 5],
    "card": [{"age": "3", "kind": "Gold"}, {"age": 1}, '{"age": 2, "kind": "plain"}', {}],
    "loss": [-5, "12.5", 0],
}


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    amount, size, group = (
        rng.lognormal(3, 1, rows),
        rng.lognormal(size=rows),
        rng.integers(4, size=rows),
    )
    is_fraud = rng.random(rows) < 0.03 + 0.3 * (group == 1) + 0.3 * (amount / size > 80)
    start = pd.Timestamp("2023-01-01")
    words = ["card", "shop", "late", "paid", "online", "again", "refund", "small"]
    return pd.DataFrame(
        {
            "at": start + pd.to_timedelta(np.arange(rows) * 7, "h"),
            "day": (start + pd.to_timedelta(rng.integers(300, size=rows), "D")).astype(str),
            "amount": amount,
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "share": [f"{share}%" for share in rng.integers(100, size=rows)],
            "shop": rng.choice(["north", "south", "east"], rows),
            "code": [f"{'ABCD'[own]}{rng.integers(4)}.{rng.integers(9)}" for own in group],
            "note": [
                " ".join([*rng.choice(words, 6), "stolen" * int(own)])
                for own in is_fraud & (group > 1)
            ],
            "card": [
                {"age": int(age), "kind": ["gold", "plain"][age % 2]}
                for age in rng.integers(9, size=rows)
            ],
            "loss": amount.round(),
            "label": np.where(is_fraud, "fraud", "ok"),
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    costs = {"ok": {"ok": 0, "fraud": 5}, "fraud": {"ok": 1, "fraud": 0}}
    settings = QUICK | {"space": SPACE, "trials": 4, "folds": 2, "time_column": "at"}
    study = tmp_path_factory.mktemp("one_row") / "study"
    frame = payments(900, 0)
    settings |= {"target": "label", "costs": costs, "cost_column": "loss", "text": "note"}
    return rarefind.search(frame, study=study, **settings).model


def outcome(predict, record):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return predict(record), sorted(str(each.message) for each in caught)
        except InputError as error:
            return {}, [str(error)]


def test_one_record_gets_the_answer_and_the_warnings_of_a_table(model):
    rng, warned = np.random.default_rng(0), 0
    for record in payments(120, 1).to_dict("records"):
        for name in rng.choice(list(OTHER_CELLS), 3):
            cells = OTHER_CELLS[name] if rng.random() < 0.8 else GAPS
            record[name] = cells[rng.integers(len(cells))]
        found, notes = outcome(model.predict_one, record)
        expected, said = outcome(lambda r: model.predict_frame([r]).iloc[0].to_dict(), record)
        assert list(found) == list(expected), record
        assert found == pytest.approx(expected, abs=1e-9), record
        assert notes == said, record
        warned += bool(notes)
    assert 10 < warned < 110


@pytest.mark.filterwarnings("ignore::rarefind.model.input_checks.InputWarning")
def test_a_row_alone_scores_as_it_does_among_many(model):
    rows = payments(600, 2)
    together = model.predict_frame(rows).head(100)
    alone = pd.DataFrame(map(model.predict_one, rows.head(100).to_dict("records")))
    pd.testing.assert_frame_equal(alone, together, atol=1e-5, check_dtype=False)
    assert alone["prediction"].nunique() == 2


def test_no_pandas_runs_for_one_record(model):
    record, files = payments(900, 0).iloc[0].to_dict() | {"at": "2023-03-01 10:00"}, set()
    model.predict_one(record)
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        model.predict_one(record)
    finally:
        sys.setprofile(None)
    assert any(file.endswith("scorer.py") for file in files)
    assert [file for file in files if "/pandas/" in file] == []


def test_a_record_is_matched_and_refused_as_a_table_is(model):
    record = payments(900, 0).iloc[0].to_dict()
    shouted = {name.upper() if name != "card" else name: cell for name, cell in record.items()}
    assert model.predict_one(shouted) == pytest.approx(model.predict_one(record))
    del record["shop"]
    with pytest.raises(InputError, match=r"lacks columns.*'shop'"):
        model.predict_one(record)
    for table in ([record], payments(3, 0)):
        with pytest.raises(InputError, match="takes a dict"):
            model.predict_one(table)


def test_members_share_equal_transforms_and_score_as_they_would_apart(model, monkeypatch):
    first = model.members[0]
    folds = [replace(f, transforms=list(map(replace, f.transforms))) for f in first.folds]
    members = [*model.members, replace(first, folds=folds)]
    (piece,) = model._pieces(payments(900, 0).head(50), {}, in_one=True)
    inputs, expected = piece.inputs, 0
    for member in members:
        for fold in member.folds:
            scores = fold.scores(fold.preparation.transform(widened(inputs, fold.transforms)))
            expected += member.weight * member.calibration.probabilities(scores)
    calls, apply = [], DateParts.apply
    monkeypatch.setattr(DateParts, "apply", lambda *given: calls.append(1) or apply(*given))
    found = replace(model, members=members).scorer.probabilities(inputs)
    assert found == pytest.approx(expected / expected.sum(axis=1, keepdims=True))
    assert len(calls) == 2


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 7},
        {"num_parallel_tree": 2},
        {"booster": "dart", "rate_drop": 0.3},
        {"one_drop": 1},
    ],
)
def test_one_row_gets_the_margins_of_xgboost_itself(classes, params):
    rng = np.random.default_rng(classes)
    X = np.column_stack([rng.normal(size=(500, 2)).round(1), rng.integers(80, size=(500, 2))])
    y = ((X[:, 0] > 0) + X[:, 2] % 3 + (rng.random(500) < 0.2)).astype(int) % classes
    X = X.astype(np.float32)
    X[:, :2][rng.random((500, 2)) < 0.1 + 0.1 * (y[:, None] == 1)] = np.nan
    fitted = XGBoost(n_estimators=8, n_jobs=1, **params).fit(X, y, categories=[2, 3])
    frozen = freeze(fitted, X, y)
    alone = np.vstack([frozen.scores(row[None]) for row in X[:60]])[:, 1 if classes == 2 else 0 :]
    assert alone.squeeze() == pytest.approx(fitted.decision_function(X[:60]), abs=1e-5)
