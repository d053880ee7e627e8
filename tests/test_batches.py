import json
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from scipy import stats

import rarefind
from helpers import (
    CHEAP,
    cli,
    finished_trials,
    imbalanced,
    marked_processes,
    mlflow_runs,
    optuna_trials,
    start,
    wait_until,
)
from rarefind.config.batch_file import load_batch, shipped_batches
from rarefind.study.plan import checked_space

BATCH = {
    "data": ["tables/*.csv"],
    "target": "label",
    "folds": 3,
    "trials": 4,
    "seeds": [0, 1],
    "variants": {
        "<b>cheap</b>": {"space": CHEAP},
        "=slow": {
            "space": {
                "learners": {"user_code:Moody": {"pause": 0.05, "C": {"low": 0.1, "high": 9.0}}}
            }
        },
    },
}


@pytest.fixture
def batch():
    Path("tables").mkdir()
    for seed in (1, 2):
        imbalanced(300, seed=seed).to_csv(f"tables/set {seed}.csv", index=False)
    Path("trial.yaml").write_text(json.dumps(BATCH))
    return "trial.yaml"


@pytest.mark.slow
def test_a_batch_resumes_as_a_whole_and_outlives_a_failing_study(batch):
    Path("tables/broken.csv").write_text("a,label\n1,x\n2,x\n")
    command = ("batch", batch, "--workers", 2, "--json")
    for number, label in ((signal.SIGKILL, "set_1--_slow--0"), (signal.SIGINT, "set_2--_slow--0")):
        process = start(*command)
        wait_until(lambda label=label: finished_trials(f"rarefind-runs/trial/{label}") >= 1)
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        wait_until(lambda: not marked_processes(), 20)
    assert process.returncode == 130
    first = [
        trial.datetime_complete for trial in optuna_trials("rarefind-runs/trial/set_1--_slow--0")
    ]

    process = start(*command)
    out, err = process.communicate(timeout=240)

    assert (process.returncode, "4 of 12 studies failed" in err, marked_processes()) == (
        1,
        True,
        [],
    )
    answer = json.loads(out)
    summaries = [study["summary"] for study in answer["studies"] if study["name"] != "broken"]
    assert [len(mlflow_runs(summary)[1]) for summary in summaries] == [4] * 8
    assert {mlflow_runs(summary)[0].info.status for summary in summaries} == {"FINISHED"}
    assert first == [
        trial.datetime_complete for trial in optuna_trials("rarefind-runs/trial/set_1--_slow--0")
    ]
    comparison = answer["comparison"]
    seeds = [summary["holdout"]["f1"]["value"] for summary in summaries[:2]]
    assert comparison["scores"]["set 1"]["<b>cheap</b>"] == pytest.approx(np.mean(seeds))
    assert "<b>cheap" not in Path(comparison["report"]).read_text()
    assert "'=slow" in pd.read_csv("rarefind-runs/trial/comparison.csv").columns
    logged = MlflowClient(comparison["mlflow"]["tracking_uri"]).get_run(
        comparison["mlflow"]["run_id"]
    )
    assert logged.data.metrics["mean_rank._slow"] == comparison["mean_ranks"]["=slow"]
    assert cli("compare", "rarefind-runs/trial", "--json")["mlflow"] == comparison["mlflow"]


@pytest.mark.slow
def test_trials_are_compared_by_their_parameters(batch):
    answer = rarefind.batch(batch, only="*cheap*", workers=0, tracking_uri="none", progress=False)
    assert len(answer["studies"]) == 4
    comparison = rarefind.compare(answer["batch"], by="resampler", metric="roc_auc")
    assert {"none", "class_weights"} <= comparison["mean_ranks"].keys()
    assert comparison["basis"] == "on the folds"
    assert "Mean rank" in cli("compare", answer["batch"], "--by", "learner")


@pytest.mark.slow
def test_loose_studies_are_named_by_what_differs(search, frame):
    studies = [
        search(frame, trials=2, seed=seed, folds=folds, study=f"{seed}-{folds}")
        for seed in (0, 1)
        for folds in (2, 3)
    ]
    comparison = rarefind.compare(*studies)
    assert (set(comparison["means"]), comparison["friedman"]) == ({"folds=2", "folds=3"}, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"varients": {}}, "Did you mean 'variants'"),
        ({"variants": {"a": {"fold": 3}}}, "Did you mean 'folds'"),
        ({"variants": {"a": {"workers": 3}}}, "cannot be set in variant 'a'"),
        ({"variants": {"a": {}, "b": {"space": {"learners": ["svn"]}}}}, "Did you mean 'svm'"),
        ({"data": "nowhere/*.csv"}, "No file matches"),
    ],
)
def test_a_mistyped_batch_is_refused_before_any_study_starts(batch, change, message):
    Path(batch).write_text(json.dumps(BATCH | change))
    with pytest.raises(rarefind.InputError, match=message):
        rarefind.batch(batch)
    assert not Path("rarefind-runs").exists()


@pytest.mark.parametrize("name", shipped_batches())
def test_the_papers_name_real_files_and_valid_spaces(data, name):
    studies = load_batch(name, str(data), [], {}).studies.values()
    assert all(Path(study["data"]).exists() for study in studies)
    for space in {
        repr(study.get("space")): study.get("space", "default") for study in studies
    }.values():
        checked_space(space, [])


@pytest.mark.parametrize("seed", range(5))
def test_rank_tests_equal_scipys(seed):
    scores = pd.DataFrame(
        np.random.default_rng(seed).normal([0, 0.5, 1, 1], size=(12, 4)), columns=list("abcd")
    )
    rounded = rarefind.compare(scores.round(), tracking_uri="none")["friedman"]
    assert tuple(rounded.values()) == pytest.approx(
        tuple(stats.friedmanchisquare(*scores.round().T.to_numpy()))
    )
    found = rarefind.compare(scores, tracking_uri="none")
    assert found["critical_difference"] == pytest.approx(
        2.569 * (4 * 5 / (6 * 12)) ** 0.5, abs=1e-3
    )  # Demsar's table.
    raw = {
        (p["better"], p["worse"]): stats.wilcoxon(scores[p["better"]], scores[p["worse"]]).pvalue
        for p in found["pairs"]
    }
    for pair in found["pairs"]:
        own, ordered = raw[pair["better"], pair["worse"]], sorted(raw.values())
        holm = max(p * (6 - place) for place, p in enumerate(ordered) if p <= own)
        assert pair["wilcoxon_holm_p"] == pytest.approx(min(holm, 1))


def test_the_published_scores_give_the_published_tests(data):
    table = pd.read_csv(data.parent / "published" / "boosted-ovo.csv")
    boosted = table[table["method"] == "boosted_ovo_smote"].pivot(
        index="dataset", columns="base", values="f1"
    )
    found = rarefind.compare(boosted, tracking_uri="none")
    assert found["friedman"]["chi_square"] == pytest.approx(21.5224, abs=5e-5)
    assert found["friedman"]["p"] == pytest.approx(0.00002, abs=5e-6)
    differ = {
        (pair["better"], pair["worse"]) for pair in found["pairs"] if pair["nemenyi_p"] < 0.05
    }
    assert differ == {("random_forest", "svm"), ("random_forest", "decision_tree")}


@pytest.mark.slow
def test_with_a_time_budget_studies_do_not_share_their_turn(batch):
    variants = {"nested": {"nested": 2}, "plain": {}}
    changes = {"variants": variants, "space": CHEAP, "seeds": 0, "time": "5s", "trials": None}
    Path(batch).write_text(json.dumps(BATCH | changes))
    answer = cli(
        "batch", batch, "--only", "set 1", "--workers", 1, "--tracking-uri", "none", "--json"
    )
    first, second = (optuna_trials(study["study"]) for study in answer["studies"])
    assert first[-1].datetime_complete < second[0].datetime_start
