"""The study folder: a journal that any cut leaves usable, and scores that stay bounded."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution

from helpers import CHEAP, optuna_trials
from rarefind.record.journal import Journal
from rarefind.record.trial import Trial
from rarefind.study import score_files

pytestmark = pytest.mark.slow


def append(journal, number, error):
    trial = Trial(number, number, "failed", {"learner": "knn"}, False, 1e9, 1e9, error=error)
    journal.append(trial, {"learner": CategoricalDistribution(["knn"])})
    return trial


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=8), min_size=1, max_size=3), st.data())
def test_a_journal_cut_at_any_byte_keeps_its_whole_trials_and_takes_more(errors, data):
    with tempfile.TemporaryDirectory() as folder:
        Journal.create(path := Path(folder, "journal.log"), 1)
        start, ends, trials = path.stat().st_size, [], []
        for number, error in enumerate(errors):
            trials.append(append(Journal(path), number, error))
            ends.append(path.stat().st_size)
        near_an_end = st.sampled_from([end - short for end in ends for short in (0, 1, 2)])
        cut = data.draw(st.integers(start, ends[-1]) | near_an_end)
        path.write_bytes(path.read_bytes()[:cut])
        whole = trials[: sum(end <= cut for end in ends)]

        assert Journal(path).trials() == whole
        whole.append(append(Journal.for_writing(path), len(whole), "next"))
        assert Journal(path).trials() == whole
        assert [t.user_attrs["error"] for t in optuna_trials(folder)] == [t.error for t in whole]


def test_scores_are_trimmed_and_the_result_is_the_same(search, frame, monkeypatch):
    plan = {"space": CHEAP | {"learners": ["logistic_regression"]}, "trials": 50, "pruning": False}
    trimmed = search(frame, study="trimmed", **plan)
    monkeypatch.setattr(score_files, "_FEWEST_SPARE", 50)
    whole = search(frame, study="whole", **plan)

    files = {name: len(list(Path(name, "scores").glob("[0-9]*"))) for name in ("trimmed", "whole")}
    assert files["whole"] == 50
    assert files["trimmed"] <= 30
    for key in ("holdout", "verdict", "features"):
        assert trimmed[key] == whole[key]
