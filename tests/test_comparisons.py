"""`compare` names a winner only where the rows show one."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.metrics import f1_score, roc_auc_score

import rarefind
from helpers import QUICK, calibrated_scores, imbalanced
from rarefind.cli.main import main
from rarefind.decision.goal import Goal
from rarefind.decision.truth import Truth
from rarefind.report.comparison import findings
from rarefind.study.compared_scores import Answers, Score, intervals_of
from rarefind.tracking.comparison_run import log_comparison
from rarefind.tracking.location import store_in
from rarefind.tracking.store import open_store

pytestmark = pytest.mark.slow

LINEAR = {"resamplers": ["none"], "learners": {"logistic_regression": {"C": 1.0}}}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("studies"), imbalanced(2000)
    variants = {
        "whole": {},
        "twin": {},
        "blind": {"drop": "a", "duplicates": "split"},
        "blind with twins": {"drop": "a"},
        "reseeded": {"seed": 1},
        "folds": {"holdout": 0},
        "nested": {"nested": 2},
    }
    for name, settings in variants.items():
        settings = QUICK | {"space": LINEAR, "trials": 1, "study": folder / name} | settings
        rarefind.search(frame, target="label", **settings)
    return folder


def compared(made, *names, **options):
    found = rarefind.compare(*(made / name for name in names), **options)
    return found, " ".join(findings(found))


def test_equal_studies_keep_their_names_and_tie(made):
    found, said = compared(made, "whole", "twin")
    assert list(found["means"]) == ["whole", "twin"]
    assert said.startswith("No winner: 'whole', 'twin' tie")


def test_a_few_more_identical_rows_move_little_of_the_holdout(made):
    (gaps,) = compared(made, "blind with twins", "whole")[0]["differences"].values()
    assert 0.9 < gaps["blind with twins"]["shared_rows"] < 1


def test_a_difference_is_paired_on_shared_rows_and_is_logged(made, capsys):
    found, said = compared(made, "blind", "whole", metric="roc_auc")
    assert said.startswith("'whole' is clearly ahead")
    ((gap,),) = [gaps.values() for gaps in found["differences"].values()]
    held = [pd.read_parquet(made / name / "holdout.parquet") for name in ("blind", "whole")]
    assert (held[0]["row"].tolist(), gap["shared_rows"]) == (held[1]["row"].tolist(), 1)
    truth, scores = held[0]["truth"].to_numpy() == "fraud", [h["proba_fraud"].values for h in held]

    def difference(rows):
        return np.subtract(*(roc_auc_score(truth[rows], each[rows]) for each in scores))

    draws = np.random.default_rng(0).integers(len(truth), size=(200, len(truth)))
    ends = np.quantile([*map(difference, draws)], [0.025, 0.975])
    assert gap["value"] == pytest.approx(difference(slice(None)), abs=1e-3)
    assert [gap["low"], gap["high"]] == pytest.approx(ends, abs=0.03)

    uri = store_in(Path())
    ids = log_comparison(open_store(uri), Path(found["report"]).parent)
    metrics, (data,) = MlflowClient(uri).get_run(ids["run_id"]).data.metrics, found["scores"]
    assert metrics[f"score.{data}.whole"] == found["means"]["whole"]
    assert metrics[f"minus_best.{data}.blind.high"] == gap["high"]
    assert main(["compare", str(made / "blind"), str(made / "whole")]) == 0
    assert "Minus the best" in capsys.readouterr().out


@pytest.mark.parametrize("other", ["reseeded", "folds", "nested"])
def test_one_method_on_other_rows_has_no_winner(made, other):
    found, said = compared(made, "whole", other)
    assert set(found["means"]) == {"whole", other}
    assert said.startswith("No clear winner")
    assert "on the same rows" not in said


def test_decide_changes_no_score_unless_all_studies_have_that_goal(made, tmp_path):
    before = compared(made, "whole", "blind")[0]["means"]
    for name in before:
        shutil.copytree(made / name, name)
    decided = {"whole": rarefind.decide("whole", min_recall=0.9).holdout["f1"]["value"]}
    found = compared(tmp_path, *before)[0]
    assert found["means"] == pytest.approx(before)
    assert decided["whole"] != before["whole"]
    assert "not the rule that `decide` set: 'whole'" in found["notes"][0]

    decided["blind"] = rarefind.decide("blind", min_recall=0.9).holdout["f1"]["value"]
    found = compared(tmp_path, *before)[0]
    assert found["means"] == decided
    assert "the goal that `decide` set" in found["notes"][0]


def test_a_tie_in_mean_rank_names_no_winner():
    scores = pd.DataFrame({"lower": [0.6, 0.1], "higher": [0.5, 0.9]})
    found = rarefind.compare(scores, tracking_uri="none")
    assert list(found["means"]) == ["higher", "lower"]
    assert "'higher', 'lower' tie" in " ".join(findings(found))


def score_of(truth, rows, decisions):
    goal, decisions = Goal("f1", 2, 0), decisions[rows]
    answers = Answers(goal, truth, rows, np.eye(2)[decisions], decisions)
    return [Score(f1_score(truth.labels[rows], decisions), "", [answers])]


@pytest.mark.parametrize("shared", [1, 0.5])
def test_two_equally_good_methods_are_rarely_told_apart(shared):
    rng, rows, wrong = np.random.default_rng(0), np.arange(300), 0
    for _ in range(15):
        labels, odds = calibrated_scores(rng, 600, [0.9, 0.1])
        truth, noisy = Truth(labels), odds[:, 1] + rng.normal(0, 0.05, (2, 600))
        methods = {
            "a": score_of(truth, rows, (noisy[0] > 0.35).astype(int)),
            "b": score_of(truth, rows + int(300 * (1 - shared)), (noisy[1] > 0.35).astype(int)),
        }
        (gap,) = intervals_of(methods, "f1", 1)[1].values()
        wrong += gap["high"] < 0
    assert gap["shared_rows"] == shared
    assert wrong <= 2
