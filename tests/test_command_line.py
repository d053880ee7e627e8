"""The real command, with embedded Ray and MLflow."""

import ipaddress
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from sklearn.metrics import f1_score

import rarefind
from helpers import (
    cli,
    finished_trials,
    marked_processes,
    mlflow_runs,
    optuna_trials,
    start,
    wait_until,
    write_space,
)
from rarefind.cli.commands import COMMANDS
from rarefind.cli.main import main

pytestmark = pytest.mark.slow

RUN = (
    "run",
    "data.csv",
    "--target",
    "label",
    "--study",
    "study",
    "--space",
    "space.yaml",
    "--folds",
    "3",
)
SLOW = {
    "learners": {
        "mine": {
            "import": "user_code:Moody",
            "pause": 0.05,
            "C": {"low": 0.001, "high": 10.0, "log": True},
        }
    }
}

LOAD_BOTH = """
import sys, mlflow, pandas as pd, rarefind
rows = pd.read_csv("data.csv")
mlflow.pyfunc.load_model(sys.argv[1]).predict(rows).to_csv("logged.csv", index=False)
rarefind.load("study", trust=True).predict_frame(rows).to_csv("loaded.csv", index=False)
"""


def test_the_main_job(csv, frame):
    write_space()
    home = Path("home").resolve()
    home.mkdir()
    process = start(
        *RUN, "--trials", 12, "--json", env={"HOME": str(home), "RAY_ADDRESS": "127.0.0.1:1"}
    )
    sockets = set()
    while process.poll() is None:
        for member in marked_processes():
            try:
                sockets.update(
                    (c.laddr.ip, c.raddr and c.raddr.ip) for c in member.net_connections()
                )
            except psutil.Error:
                continue
        time.sleep(0.2)
    out, err = process.communicate()
    assert process.returncode == 0, err
    summary = json.loads(out)

    addresses = [
        ipaddress.ip_address(ip.removeprefix("::ffff:")) for pair in sockets for ip in pair if ip
    ]
    assert addresses
    assert all(address.is_loopback for address in addresses)
    assert marked_processes() == []
    assert list(home.iterdir()) == []
    assert summary["data"] == cli("inspect", "data.csv", "--target", "label", "--json")["data"]
    assert summary["trials"]["complete"] + summary["trials"]["pruned"] == 12
    assert cli("status", "study", "--json") == summary

    cli("predict", "study", "data.csv", "--out", "predicted.csv")
    subprocess.run([sys.executable, "-c", LOAD_BOTH, summary["mlflow"]["model_uri"]], check=True)
    predicted = pd.read_csv("predicted.csv")
    assert list(predicted) == ["prediction", "proba_fraud", "proba_ok"]
    for other in ("loaded.csv", "logged.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(other), predicted)
    rows = pd.read_parquet("study/holdout.parquet")["row"]
    score = f1_score(frame["label"][rows], predicted["prediction"][rows], pos_label="fraud")
    assert score == pytest.approx(summary["holdout"]["f1"]["value"])
    parent, children = mlflow_runs(summary)
    assert (parent.info.status, len(children)) == ("FINISHED", 12)
    assert parent.data.metrics["holdout_f1"] == pytest.approx(score)


def test_killed_at_any_moment_it_ends_as_the_same_study(csv, search):
    write_space(SLOW)
    command = (*RUN, "--trials", 16, "--workers", 1, "--json")
    kept, rng = [], random.Random(0)
    moments = [
        lambda: Path("study/study.json").exists(),
        lambda: finished_trials("study") >= 3,
        lambda: finished_trials("study") >= 9,
        lambda: finished_trials("study") >= 16,
    ]
    for moment in moments:
        process = start(*command)
        wait_until(moment)
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        process.communicate()
        trials = [(trial.params, trial.datetime_complete) for trial in optuna_trials("study")]
        assert trials[: len(kept)] == kept
        kept = trials
        wait_until(lambda: not marked_processes(), 20)

    summary = cli(*command)

    calm = search(csv, space=SLOW, trials=16, study="calm")
    assert [(t.params, t.value) for t in optuna_trials("study")] == [
        (t.params, t.value) for t in optuna_trials("calm")
    ]
    assert summary["holdout"] == calm.holdout
    parent, children = mlflow_runs(summary)
    assert [run.data.tags["rarefind.trial"] for run in children] == list(map(str, range(16)))
    assert "RUNNING" not in {run.info.status for run in [parent, *children]}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_saves_the_study_and_a_second_driver_is_refused(csv, number, status):
    write_space(SLOW)
    process = start(*RUN, "--trials", 5000, "--workers", 2)
    wait_until(lambda: finished_trials("study") >= 2)
    assert "already running" in cli("resume", "study", status=2)
    live = rarefind.status("study")
    assert live.state == "running"
    assert wait_until(lambda: rarefind.status("study").trials["running"]) >= 1

    process.send_signal(number)

    _, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err, marked_processes()) == (status, False, [])
    stopped = rarefind.status("study")
    assert (stopped.state, stopped.trials["running"]) == ("stopped", 0)
    parent, children = mlflow_runs(stopped.summary)
    assert (parent.info.status, len(children)) == ("KILLED", finished_trials("study"))
    pending = {str(plan["params"]) for plan in json.loads(Path("study/pending.json").read_text())}
    resumed = rarefind.resume(
        "study", trials=len(children) + 4, workers=0, tracking_uri="none", progress=False
    )
    assert sum(resumed.trials.values()) == len(children) + 4
    assert pending <= {str(trial.user_attrs["params"]) for trial in optuna_trials("study")}


def test_workers_that_crash_or_hang_are_replaced(csv):
    moods = ["crashes", "raises", "hangs", "prints"]
    write_space({"grid": True, "learners": {"mine": {"import": "user_code:Moody", "mood": moods}}})

    summary = cli(*RUN, "--trial-time", "4s", "--workers", 1, "--json")

    assert summary["trials"] == {"complete": 1, "pruned": 0, "failed": 3, "running": 0}
    errors = [run.data.tags.get("rarefind.error", "") for run in mlflow_runs(summary)[1]]
    assert [
        phrase in error
        for phrase, error in zip(("died", "patience", "time limit"), errors, strict=False)
    ] == [True] * 3
    assert marked_processes() == []


def test_json_is_alone_on_standard_output_and_a_plug_in_is_found_beside_the_space(csv):
    Path("code").mkdir()
    Path("code/local_models.py").write_text(Path(__file__).with_name("user_code.py").read_text())
    Path("code/space.yaml").write_text("learners:\n  local_models.Moody: {mood: prints}\n")
    summary = cli(*RUN, "--space", "code/space.yaml", "--workers", 0, "--time", "1s", "--json")
    assert summary["trials"]["complete"] == 1
    assert "local_models" in cli("predict", "study", "data.csv", status=2)
    assert cli("predict", "study", "data.csv", "--trust").count("\n") == 601
    assert "--trust" in cli("evaluate", "study", "data.csv", status=2)
    assert cli("evaluate", "study", "data.csv", "--trust", "--json")["rows"] == 600
    Path("code").rename("gone")  # The MLflow model has its own copy.
    subprocess.run([sys.executable, "-c", LOAD_BOTH, summary["mlflow"]["model_uri"]], check=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.csv --target label", "There is no file"),
        ("run data.csv", "Name the class column"),
        ("run data.csv --target lable", "Did you mean 'label'"),
        ("run data.csv --target label --trails 3", "Did you mean '--trials'"),
        ("run data.csv --target label --trials many", "`trials` cannot be 'many'"),
        ("--verison", "Did you mean '--version'"),
        ("status here there", "Unexpected argument 'there'"),
        ("rnu data.csv", "Did you mean 'run'"),
        ("status nowhere", "There is no study"),
        ("resume nowhere", "There is no study"),
        ("predict nowhere data.csv", "There is no study"),
        ("predict data.csv data.csv", "not a rarefind model"),
        ("predict study data.csv --out data.csv", "other than the input"),
        ("ui", "There is no MLflow store"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(csv, capsys, arguments, message):
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), message in err) == ("", 1, True)
    assert [file.name for file in Path().iterdir()] == ["data.csv"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"Example: rarefind {command}" in capsys.readouterr().out


def test_help_loads_no_numerical_library():
    loaded = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "argparse" in loaded
    assert not [name for name in ("numpy", "optuna", "mlflow", " ray") if name in loaded]
