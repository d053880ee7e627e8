"""`max_latency`. A clock that charges by the model stands in for the real one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import rarefind
from helpers import NO_FEATURES, imbalanced
from rarefind.model.members import STUDENT
from rarefind.study.timing import Timer

pytestmark = pytest.mark.slow

ROWS = imbalanced(1500)
LEARNERS = {"logistic_regression": {"C": 1.0}, "extra_trees": {"n_estimators": 20}, "knn": {}}
SPACE = {"learners": LEARNERS} | NO_FEATURES
AGAIN = {"trials": 3, "workers": 0, "progress": False}


def charge(monkeypatch, student=1e-3):
    def seconds(_, members):
        fitted = [(member, fold) for member in members for fold in member.folds if fold.predictor]
        return sum(student if member.trial == STUDENT else 1e-3 for member, _ in fitted)

    monkeypatch.setattr(Timer, "seconds", seconds)


def assert_the_scores_are_its_own(result):
    held = pd.read_parquet(Path(result.study, "holdout.parquet"))
    rows = ROWS.iloc[held["row"]]
    score = f1_score(rows["label"], result.predict(rows), pos_label="fraud")
    assert result.holdout["f1"]["value"] == pytest.approx(score)
    assert score > 0.4


def test_a_quicker_model_has_its_own_scores_and_the_ensemble_comes_back(search, monkeypatch):
    charge(monkeypatch)
    whole = search(ROWS, space=SPACE, trials=3)
    expected = whole.predict_proba(ROWS)

    quick = rarefind.resume(whole.study, max_latency="1.5ms", **AGAIN)

    assert [len(member.folds) for member in quick.model.members] == [1]
    assert (quick["latency"]["met"], quick["latency"]["seconds"]) == (True, 1e-3)
    assert "--max-latency none" in " ".join(repr(quick).split())
    assert_the_scores_are_its_own(quick)
    assert_the_scores_are_its_own(rarefind.decide(whole.study, metric="f2"))
    rarefind.decide(whole.study, restore=0)
    back = rarefind.resume(whole.study, max_latency="none", **AGAIN)
    assert np.array_equal(back.predict_proba(ROWS), expected)
    assert back.holdout == whole.holdout


def test_where_no_member_is_quick_enough_a_student_is_taught(search, monkeypatch):
    charge(monkeypatch, student=1e-4)
    result = search(ROWS, space=SPACE, trials=3, max_latency="0.5ms")
    assert [member.trial for member in result.model.members] == [STUDENT]
    assert_the_scores_are_its_own(result)


def test_a_limit_that_nothing_meets_keeps_the_ensemble_and_says_so(search):
    result = search(ROWS, space=SPACE, trials=3, max_latency="0.001ms")
    assert (result["latency"]["met"], len(result.model.members[0].folds)) == (False, 3)
    assert "NOT met" in repr(result)
