"""A study stored by a release must open, whole, in every later one.

Each folder under formats/ has a small study of simulated rows, a model with every kind of stored
learner that is new in that format, and what both predicted for `rows.csv` when they were made.
Never regenerate one: add a folder for a new format.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import rarefind
from helpers import optuna_trials
from pictures import TINTS, picture

FORMATS = sorted(Path(__file__).with_name("formats").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_study_predicts_reports_decides_and_resumes(stored):
    shutil.copytree(stored / "study", "study")
    rows, expected = pd.read_csv(stored / "rows.csv"), pd.read_csv(stored / "expected.csv")
    trials = [trial.params for trial in optuna_trials("study")]
    holdout = rarefind.status("study").holdout

    every = expected.columns.str.startswith("every_")
    for model, columns in (
        ("study", expected.columns[~every]),
        (stored / "every_learner.npz", expected.columns[every]),
    ):
        predicted = rarefind.load(model).predict_frame(rows)
        pd.testing.assert_frame_equal(
            predicted.set_axis(columns, axis=1), expected[columns], atol=1e-5
        )
    assert f"{holdout['f1']['value']:.3f}" in Path(rarefind.write_report("study")).read_text()
    assert rarefind.decide("study", alert_budget=0.8).limits[0]["met"]
    resumed = rarefind.resume("study", trials=len(trials) + 1, progress=False)
    assert resumed.trials["complete"] == len(trials) + 1
    assert [trial.params for trial in optuna_trials("study")][:-1] == trials


@pytest.mark.parametrize("stored", FORMATS[1:2], ids=lambda folder: folder.name)
def test_a_stored_model_of_images_predicts_as_it_did(stored):
    images = [picture(900 + index, tint) for index, tint in enumerate(TINTS.values())]
    predicted = rarefind.load(stored / "images.npz").predict_frame(images).drop(columns="path")
    expected = pd.read_csv(stored / "expected_for_images.csv")
    # It was stored from float32, and this processor may use bfloat16.
    pd.testing.assert_frame_equal(predicted, expected, atol=0.03)
