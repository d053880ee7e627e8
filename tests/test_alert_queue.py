"""`predict --copy`, and the expected saving that sorts the output into a queue."""

import csv as csv_module
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rarefind
from helpers import QUICK, imbalanced
from rarefind.cli.main import main
from rarefind.model import model as model_module

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", '=T("a,b")', "\uff1d1"]
PLAIN = ["007", "-5.5", "-1e-3", "a;=1+1", "1234567890123456789", "two\nlines", ""]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue") / "study"
    rarefind.search(imbalanced(), target="label", study=folder, **QUICK | {"trials": 1})
    return str(folder)


@pytest.mark.slow
def test_copied_text_cannot_run_in_a_spreadsheet_and_is_exact_in_parquet(study):
    notes = [*FORMULAS, *PLAIN]
    imbalanced(len(notes)).assign(**{"=note": notes}).to_csv("new.csv", index=False)
    for out in ("queue.csv", "queue.parquet"):
        command = ["predict", study, "new.csv", "--copy", "=NOTE", "--copy", "count", "--out", out]
        assert main(command) == 0

    with Path("queue.csv").open(newline="") as file:
        header, *rows = csv_module.reader(file)
    assert header == ["prediction", "proba_fraud", "proba_ok", "'=note", "count"]
    assert [row[3] for row in rows] == [*(f"'{formula}" for formula in FORMULAS), *PLAIN]
    assert '"a;=1+1"' in Path("queue.csv").read_text()
    assert pd.read_parquet("queue.parquet")["=note"].fillna("").tolist() == notes


def test_typed_values_are_copied_exactly_from_piece_to_piece(study, monkeypatch):
    monkeypatch.setattr(model_module, "_CELLS_PER_PIECE", 30)
    extra = {
        "id": pa.array([2**62 + 1, 2, 3, None]),
        "branch": pa.array([1, 2, 3, None], pa.int32()),
        "paid": pa.array([Decimal("1.10"), None, Decimal("0.01"), Decimal("123456.78")]),
        "day": pa.array([date(2024, 1, 31), None, None, date(2024, 2, 1)]),
        "vip": pa.array([True, False, True, None]),
    }
    given = pa.table({**pa.Table.from_pandas(imbalanced(4)).to_pydict(), **extra})
    pq.write_table(given, "new.parquet", row_group_size=2)
    flags = [f"--copy={name}" for name in extra]

    assert main(["predict", study, "new.parquet", *flags, "--out", "queue.parquet"]) == 0

    assert (
        pq.read_table("queue.parquet", columns=[*extra]).to_pydict()
        == given.select([*extra]).to_pydict()
    )


@pytest.mark.parametrize(
    ("name", "message"), [("colur", "Did you mean 'colour'"), ("prediction", "cannot be copied")]
)
def test_a_column_that_cannot_be_copied_is_refused(study, name, message):
    with pytest.raises(rarefind.InputError, match=message):
        rarefind.load(study).predict_frame(imbalanced(5).assign(prediction=1), copy=name)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"cost_column": "count"}, {"metric": "f1"}])
def test_the_expected_saving_is_that_of_an_alert(search, frame, settings):
    costs = {"ok": {"fraud": 5}, "fraud": {"ok": 40, "fraud": 2}}
    model = search(frame, costs=costs, trials=1, **settings).model
    shuffled = frame.sample(frac=1, random_state=0)

    said = model.predict_frame(shuffled, copy="count")

    miss = 40 * (shuffled["count"] if "cost_column" in settings else 1)
    saving = said["proba_fraud"] * (miss - 2) - said["proba_ok"] * 5
    assert list(said) == [*model.output_names, "count"]
    assert np.allclose(said["expected_saving"], saving)
    assert said["count"].equals(shuffled["count"])
    if "metric" not in settings:
        assert (said["prediction"] == "fraud").equals(saving >= 0)
