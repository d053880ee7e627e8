import json
import os
import subprocess
import sys
import urllib.request
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest
from mlflow.models import Model

import rarefind
from helpers import CHEAP, answers, free_port, mlflow_runs, stop, wait_until
from rarefind.record.folder import StudyFolder
from rarefind.tracking.logged_model import log_model, register
from rarefind.tracking.store import open_store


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
    Path("temp").mkdir()
    server = subprocess.Popen(
        command, env=os.environ | {"PATH": path, "TMPDIR": str(Path("temp").absolute())}
    )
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
    assert list(Path("temp").glob("rarefind-code-*/rarefind/model/storage.py"))  # Its own code.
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
