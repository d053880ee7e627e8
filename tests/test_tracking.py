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
from packaging.requirements import Requirement

import rarefind
from helpers import CHEAP, answers, free_port, mlflow_runs, projected, stop, wait_until
from rarefind.files import write_json
from rarefind.record.folder import StudyFolder
from rarefind.tracking.location import store_in
from rarefind.tracking.store import open_store

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*input example")]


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
    assert projected("study", store.uri).mlflow == result.mlflow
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


def test_a_model_of_images_logs_its_libraries_and_its_path_column(search, frame, tmp_path):
    search(frame, trials=1)
    result = (folder := StudyFolder("study")).result()
    result["interface"] |= {"image_column": "a", "requirements": ["scipy", "numpy", "absent"]}
    result["interface"]["outputs"].append("path")
    write_json(folder.result_file, result)

    logged = Path(projected("study", store_in(tmp_path)).mlflow["model_uri"])

    outputs = Model.load(logged).signature.outputs
    assert [kind.name for kind in outputs.input_types()] == ["string", "double", "double", "string"]
    requirements = (logged / "requirements.txt").read_text().split()
    assert requirements[-2:] == [f"scipy=={metadata.version('scipy')}", "absent"]


def environment_of(requirements, folder):
    """A folder of links to these installed packages and what they require, and to no others."""
    waiting, seen = [Requirement(line) for line in requirements], set()
    folder.mkdir()
    while waiting:
        wanted = waiting.pop()
        package = metadata.distribution(wanted.name)
        if (key := (package.name, *wanted.extras)) in seen:
            continue
        seen.add(key)
        for top in {file.parts[0] for file in package.files} - {".."}:
            if not (folder / top).is_symlink():
                (folder / top).symlink_to(package.locate_file(top))
        waiting += [
            each
            for each in map(Requirement, package.requires or [])
            if not each.marker
            or any(each.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras))
        ]
    return folder


def test_a_model_with_a_plug_in_needs_only_its_own_requirements(search, frame, tmp_path):
    booster = {"lightgbm:LGBMClassifier": {"n_estimators": 10, "verbose": -1}}
    result = search(frame, space={"resamplers": ["none"], "learners": booster}, trials=1)
    logged = Path(projected("study", store_in(tmp_path)).mlflow["model_uri"])
    packages = environment_of((logged / "requirements.txt").read_text().split(), tmp_path / "env")
    assert not any((packages / name).exists() for name in ("rarefind", "ray", "catboost"))
    (rows := frame.drop(columns="label")).to_parquet("rows.parquet")
    program = (
        "import sys; sys.path.append(sys.argv[1]); import mlflow.pyfunc, pandas; "
        "model = mlflow.pyfunc.load_model(sys.argv[2]); "
        "model.predict(pandas.read_parquet('rows.parquet')).to_parquet('answers.parquet')"
    )
    subprocess.run([sys.executable, "-I", "-S", "-c", program, packages, logged], check=True)
    pd.testing.assert_frame_equal(
        pd.read_parquet("answers.parquet"), result.model.predict_frame(rows)
    )
