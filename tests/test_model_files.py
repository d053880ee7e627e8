"""A model file gives back the model, refuses damage, and runs no code unasked."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rarefind
from helpers import QUICK, imbalanced
from rarefind import InputError
from rarefind.config.configuration import Choice
from rarefind.config.space import load_space
from rarefind.methods.catalog import LEARNERS, freeze
from rarefind.methods.toolkit import Toolkit
from rarefind.model.storage import load_model, save_model

SEEDED = settings(
    derandomize=True,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
ROWS = imbalanced(150, (0.6, 0.25, 0.15))
PLUG_IN = """
import pathlib
import lightgbm
from sklearn.naive_bayes import GaussianNB

pathlib.Path("imported").touch()

class Mine(GaussianNB):
    pass
"""


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    study = tmp_path_factory.mktemp("model") / "study"
    rarefind.search(ROWS, target="label", study=study, **QUICK | {"trials": 1, "folds": 2})
    return study / "model.npz"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@SEEDED
@given(
    name=st.sampled_from(sorted(LEARNERS)),
    seed=st.integers(0, 99),
    cells=st.lists(st.tuples(st.floats(-1e9, 1e9) | st.none(), st.text(max_size=3)), min_size=1),
)
def test_any_learner_predicts_any_rows_as_it_did_before_it_was_saved(model_file, name, seed, cells):
    model, space = load_model(model_file), load_space("default")
    member, rng = model.members[0], np.random.default_rng(seed)
    X = rng.normal(size=(60, len(member.folds[0].predictor.coefficients))).astype(np.float32)
    y = np.arange(60) % 3
    options = {
        key: 4 for key in ("n_estimators", "max_iter") if key in space.learners[name].parameters
    }
    learner = Toolkit(space, {}).build("learner", Choice(name, options), random_state=seed)
    fold = replace(member.folds[0], predictor=freeze(learner.fit(X, y), X, y))
    model = replace(model, members=[replace(member, folds=[fold])])
    rows = pd.DataFrame(cells, columns=["a", "colour"]).astype({"a": float}).assign(b=1, count=2)

    save_model(model, Path("model.npz"))

    assert load_model(Path("model.npz")).predict_frame(rows).equals(model.predict_frame(rows))


@SEEDED
@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_file_is_refused_or_predicts_the_same(model_file, place, cut):
    content = bytearray(model_file.read_bytes())
    at = int(place * len(content))
    content[at] ^= 0xFF
    Path("damaged.npz").write_bytes(content[:at] if cut else content)
    try:
        model = load_model(Path("damaged.npz"))
    except InputError:
        return
    assert np.array_equal(model.predict_proba(ROWS), load_model(model_file).predict_proba(ROWS))


def test_a_model_needs_the_libraries_of_its_own_learners(search, model_file):
    assert load_model(model_file).requirements == []
    result = search(ROWS, space={"learners": {"lightgbm": {"n_estimators": 3}}}, trials=1)
    assert result.model.requirements == ["lightgbm"]


@pytest.mark.slow
def test_a_plug_in_is_imported_only_when_the_model_is_trusted(search):
    Path("trusted_code.py").write_text(PLUG_IN)
    result = search(ROWS, space={"learners": ["trusted_code:Mine"]}, trials=1)
    expected = result.predict_proba(ROWS)
    Path("imported").unlink()
    program = (
        "import rarefind; rarefind.decide('study', metric='f2'); rarefind.write_report('study');"
        "rarefind.status('study').model"
    )

    said = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)

    assert "would run code from: trusted_code. " in said.stderr
    assert not Path("imported").exists()
    with pytest.raises(InputError, match="trust=True"):
        rarefind.load("study/model.npz")
    model = rarefind.load("study", trust=True)
    assert np.array_equal(model.predict_proba(ROWS), expected)
    assert {"lightgbm", "scikit-learn", "skops"} <= set(model.requirements)
    assert "xgboost" not in model.requirements
