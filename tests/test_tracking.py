import json
import os
import shutil
import subprocess
import sys
import urllib.request
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.models import Model

import rarefind
from helpers import CHEAP, answers, free_port, imbalanced, mlflow_runs, start, stop, wait_until
from rarefind.record.folder import StudyFolder
from rarefind.tracking.logged_model import log_model, register
from rarefind.tracking.store import open_store

ODD_NAMES = ("<b>x</b>", "=1+1", "a/b (c)")
MIXED = {
    "grid": True,
    "resamplers": ["none", "smote"],
    "learners": {"user_code:Moody": {"mood": ["fine", "raises"]}},
}


def comparable(run, client):
    tags = {k: v for k, v in run.data.tags.items() if k != "mlflow.parentRunId"}
    history = [(m.step, m.value) for m in client.get_metric_history(run.info.run_id, "fold_score")]
    info = run.info
    return (
        info.run_name,
        info.status,
        info.start_time,
        info.end_time,
        run.data.params,
        run.data.metrics,
        tags,
        sorted(history),
    )


def test_the_server_and_the_embedded_store_get_the_same_runs_and_gaps_are_filled(search, tmp_path):
    frame = imbalanced(400, (0.7, 0.2, 0.1), ODD_NAMES).rename(columns={"a": "=a/b (c)"})
    local = search(frame, space=MIXED, tracking_uri=None)
    parent, children = mlflow_runs(local.summary)
    embedded = MlflowClient(local.mlflow["tracking_uri"])
    assert [run.info.status for run in children] == ["FINISHED", "FAILED"] * 2
    assert children[0].data.metrics.keys() == children[2].data.metrics.keys()
    assert (
        children[2].data.metrics["rows_after._1_1"] > children[2].data.metrics["rows_before._1_1"]
    )
    assert "report.html" in [file.path for file in embedded.list_artifacts(parent.info.run_id)]
    assert (
        parent.inputs.dataset_inputs[0].dataset.digest == parent.data.tags["rarefind.fingerprint"]
    )
    assert set(json.loads(parent.data.params["study.classes"])) == set(ODD_NAMES)

    url = f"http://127.0.0.1:{(port := free_port())}"
    with pytest.raises(rarefind.SearchError, match="was not updated"):
        rarefind.sync("study", tracking_uri=url)
    Path("team").mkdir()
    shutil.copy(tmp_path / "rarefind-mlflow/mlflow.db", "team/mlflow.db")
    team = f"sqlite:///{tmp_path}/team/mlflow.db"
    MlflowClient(team).delete_experiment(parent.info.experiment_id)
    server = start(
        "ui", "--tracking-uri", team, "--port", port, cwd="team", stdout=None, stderr=None
    )
    try:
        wait_until(lambda: answers(f"{url}/health"))
        remote, client = rarefind.sync("study", tracking_uri=url), MlflowClient(url)
        _, copies = mlflow_runs(remote.summary)
        client.update_run(
            copies[0].info.run_id, "RUNNING"
        )  # As a kill between two calls leaves it.
        _, copies = mlflow_runs(rarefind.sync("study", tracking_uri=url).summary)
        assert [comparable(run, client) for run in copies] == [
            comparable(run, embedded) for run in children
        ]
        assert len(client.search_logged_models([remote.mlflow["experiment_id"]])) == 1
        assert remote.mlflow["model_uri"].startswith("models:/")
    finally:
        stop(server)


def test_a_search_survives_a_dead_server_and_keeps_its_password_to_itself(search, frame):
    result = search(frame, tracking_uri=f"http://me:s3cret@127.0.0.1:{free_port()}")
    assert result.holdout["f1"]["value"] > 0.3
    assert "rarefind sync" in repr(result)
    assert not [file for file in Path("study").rglob("*.*") if b"s3cret" in file.read_bytes()]


def test_mlflow_serves_the_model_and_follows_a_new_operating_point(search, frame):
    space = CHEAP | {"learners": ["xgboost", "extra_trees"]}
    first = search(frame, space=space, trials=3, tracking_uri=None, registered_model="it's")
    result = rarefind.decide("study", min_recall=0.8)
    parent, children = mlflow_runs(result.summary)
    assert result.mlflow["model_uri"] != first.mlflow["model_uri"]
    assert (len(children), parent.data.metrics["threshold"]) == (3, result["model"]["threshold"])
    assert [each.mlflow["registered_model"] for each in (first, result)] == [
        "models:/it's/1",
        "models:/it's/2",
    ]
    store = open_store(result.mlflow["tracking_uri"])
    again = (parent.info.run_id, result.mlflow["model_id"], result["model"]["revision"])
    assert register(store, "it's", *again) == "2"
    assert store.client.get_model_version_download_uri("it's", "2").endswith(
        result.mlflow["model_uri"]
    )
    signature = Model.load(result.mlflow["model_uri"]).signature
    assert signature.inputs.input_names() == ["a", "b", "count", "colour"]
    assert signature.outputs.input_names() == ["prediction", "proba_fraud", "proba_ok"]

    port, rows = free_port(), frame.drop(columns="label")[:80]
    command = [
        "mlflow",
        "models",
        "serve",
        "-m",
        result.mlflow["model_uri"],
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server = subprocess.Popen(command, env=os.environ | {"PATH": path})
    try:
        wait_until(lambda: answers(f"http://127.0.0.1:{port}/ping"))
        body = f'{{"dataframe_records": {rows.to_json(orient="records", double_precision=15)}}}'
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations",
            body.encode(),
            {"Content-Type": "application/json"},
        )
        served = pd.DataFrame(json.load(urllib.request.urlopen(request))["predictions"])
    finally:
        stop(server)
    pd.testing.assert_frame_equal(served, result.model.predict_frame(rows))


@pytest.mark.filterwarnings("ignore:.*input example")
def test_a_model_of_images_logs_its_libraries_and_its_path_column(search, frame, tmp_path):
    search(frame, trials=1)
    result = (folder := StudyFolder("study")).result()
    result["interface"] |= {"image_column": "a", "requirements": ["scipy", "numpy", "absent"]}
    result["interface"]["outputs"].append("path")
    store = open_store(f"sqlite:///{tmp_path}/mlflow.db")
    run = store.client.create_run("0").info.run_id

    logged = Path(log_model(store, "0", run, folder, result)["model_uri"])

    outputs = Model.load(logged).signature.outputs
    assert [kind.name for kind in outputs.input_types()] == ["string", "double", "double", "string"]
    requirements = (logged / "requirements.txt").read_text().split()
    assert requirements[-2:] == [f"scipy=={metadata.version('scipy')}", "absent"]
