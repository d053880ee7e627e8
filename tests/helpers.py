import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import psutil
from optuna.storages.journal import JournalFileBackend

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CHEAP = {
    "extends": "default",
    "resamplers": ["none", "class_weights", "smote", "random_under"],
    "learners": ["logistic_regression", "decision_tree"],
}
NO_FEATURES = {"features": {"codes": False, "generated": False}}
QUICK = {
    "space": CHEAP,
    "trials": 6,
    "folds": 3,
    "workers": 0,
    "tracking_uri": "none",
    "progress": False,
}


def imbalanced(rows=600, shares=(0.88, 0.12), names=("ok", "fraud", "fault"), seed=0, gap=1.8):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), rows, p=shares)
    return pd.DataFrame(
        {
            "a": rng.normal(size=rows) + gap * (y % 2),
            "b": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows) + gap * (y // 2)),
            "count": rng.poisson(3 + y),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "label": np.array(names, dtype=object)[y].tolist(),
        }
    )


def calibrated_scores(rng, rows, priors, gap=2.0):
    """Labels and their exact posterior, for unit Gaussians that are `gap` apart along each axis."""
    labels = rng.choice(len(priors), rows, p=priors)
    shift = gap / np.sqrt(2)
    points = rng.normal(size=(rows, len(priors))) + shift * np.eye(len(priors))[labels]
    odds = np.exp(shift * points) * priors
    return labels, odds / odds.sum(axis=1, keepdims=True)


def start(*arguments, **options):
    """The real command, marked so that every process it starts can be found again."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "TEST_MARK": str(Path.cwd())}
    command = [sys.executable, "-m", "rarefind", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=env | options.pop("env", {}), **(pipes | options))


def cli(*arguments, status=0, **options):
    process = start(*arguments, **options)
    out, err = process.communicate(timeout=240)
    assert process.returncode == status, err
    assert "Traceback" not in err
    return json.loads(out) if "--json" in arguments and status == 0 else out + err


def write_space(space=CHEAP):
    Path("space.yaml").write_text(json.dumps(space))
    return "space.yaml"


def marked_processes():
    everyone = psutil.process_iter(["environ", "status"])
    mark = str(Path.cwd())
    return [p for p in everyone if (p.info["environ"] or {}).get("TEST_MARK") == mark]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def finished_trials(study):
    journal = Path(study, "journal.log")
    return max(journal.read_bytes().count(b"\n") - 1, 0) if journal.exists() else 0


def optuna_trials(study):
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(Path(study, "journal.log"))))
    return optuna.load_study(study_name=None, storage=storage).trials


def mlflow_runs(summary):
    """The parent run and its children."""
    from mlflow import MlflowClient

    ids = summary["mlflow"]
    runs = MlflowClient(ids["tracking_uri"]).search_runs([ids["experiment_id"]])
    (parent,) = [run for run in runs if run.info.run_id == ids["run_id"]]
    children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == ids["run_id"]]
    return parent, sorted(children, key=lambda run: int(run.data.tags["rarefind.trial"]))


def projected(study, uri):
    """What `sync` does, without a process of its own."""
    import rarefind
    from rarefind.record.folder import StudyFolder
    from rarefind.tracking.projection import Projection
    from rarefind.tracking.store import open_store

    folder = StudyFolder(study)
    Projection(open_store(uri), folder, folder).update(is_last=True)
    return rarefind.status(study)


def require_whole(summary, trials):
    """The count is exact, no trial ran twice, MLflow has each once, and no process is left."""
    proposals = [trial.user_attrs["proposal"] for trial in optuna_trials(summary["study"])]
    assert sorted(proposals) == list(range(trials))
    parent, children = mlflow_runs(summary)
    assert [run.data.tags["rarefind.trial"] for run in children] == list(map(str, range(trials)))
    assert "RUNNING" not in {run.info.status for run in [parent, *children]}
    assert marked_processes() == []


def free_port():
    import socket

    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(url):
    import urllib.request

    try:
        return urllib.request.urlopen(url, timeout=5).status == 200
    except OSError:
        return False


def stop(process):
    """End a server that a test started, with its children."""
    family = [*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.communicate()
