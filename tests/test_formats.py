"""A study stored by a release must open, whole, in every later one.

Each folder under formats/ has a small study of simulated rows, a model with every kind of stored
learner, and what both predicted for `rows.csv` when they were made.
Never regenerate one: add a folder for a new format.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import rarefind
from helpers import optuna_trials

FORMATS = sorted(Path(__file__).with_name("formats").iterdir())


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_study_predicts_reports_decides_and_resumes(stored):
    shutil.copytree(stored / "study", "study")
    rows, expected = pd.read_csv(stored / "rows.csv"), pd.read_csv(stored / "expected.csv")
    trials = [trial.params for trial in optuna_trials("study")]
    holdout = rarefind.status("study").holdout

    for model, columns in (
        ("study", expected.columns[:4]),
        (stored / "every_learner.npz", expected.columns[4:]),
    ):
        predicted = rarefind.load(model).predict_frame(rows)
        pd.testing.assert_frame_equal(
            predicted.set_axis(columns, axis=1), expected[columns], atol=1e-5
        )
    assert f"{holdout['f1']['value']:.3f}" in Path(rarefind.write_report("study")).read_text()
    assert rarefind.decide("study", alert_budget=0.5).limits[0]["met"]
    resumed = rarefind.resume("study", trials=len(trials) + 1, progress=False)
    assert resumed.trials["complete"] == len(trials) + 1
    assert [trial.params for trial in optuna_trials("study")][:-1] == trials
