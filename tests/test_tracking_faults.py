"""A server that may fail, studies that race, folders that move: each trial ends as one run."""

import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import alembic.command
import mlflow
import psutil
import pytest
import sqlalchemy
from mlflow import MlflowClient
from mlflow.models import Model
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as InitialBase

import rarefind
from clusters import Relay, assert_one_run_per_trial, python, running
from helpers import (
    answers,
    finished_trials,
    free_port,
    imbalanced,
    marked_processes,
    mlflow_runs,
    projected,
    start,
    wait_until,
    write_space,
)
from rarefind.files import read_json
from rarefind.record.folder import StudyFolder
from rarefind.tracking import ui
from rarefind.tracking.location import (
    chosen_uri,
    embedded_store,
    sqlite_file,
    store_in,
    without_password,
)
from rarefind.tracking.store import open_store
from rarefind.tracking.tracker import Tracker

pytestmark = pytest.mark.slow

GATED = """
import os, time
from sklearn.linear_model import LogisticRegression

class Gated(LogisticRegression):
    def fit(self, X, y):
        while self.C > 2 and not os.path.exists("go"):
            time.sleep(0.02)
        return super().fit(X, y)
"""
ODD_NAMES = ("<b>x</b>", "=1+1", "a/b (c)")
MIXED = {
    "grid": True,
    "resamplers": ["none", "smote"],
    "learners": {"user_code:Moody": {"mood": ["fine", "raises"]}},
}
RUN = ("run", "data.csv", "--target", "label", "--folds", 2, "--workers", 0, "--json")


@pytest.fixture(scope="module")
def server():
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        uri = open_store(f"sqlite:///{folder}/mlflow.db").uri
        command = python("-m", "rarefind", "ui", "--tracking-uri", uri, "--port", port)
        with running(*command, cwd=folder):
            wait_until(lambda: answers(f"http://127.0.0.1:{port}/health"))
            yield port


def gated_run(*flags):
    """A study of four trials that waits after two, until there is a file `go`."""
    Path("gated.py").write_text(GATED)
    space = {"grid": True, "learners": {"gated:Gated": {"C": [1, 2, 3, 4]}}}
    return start(*RUN, "--space", write_space(space), *flags)


def logged_trials(port):
    if not (ids := read_json(Path("study/mlflow.json"))):
        return []
    time.sleep(0.2)  # Each look costs the server more than a trial does.
    children = mlflow_runs({"mlflow": ids | {"tracking_uri": f"http://127.0.0.1:{port}"}})[1]
    return [run for run in children if run.info.status != "RUNNING"]


def synced(tracker, study):
    """What `sync` does, on a follower that has already started."""
    with tracker.following(StudyFolder(study)):
        pass
    return rarefind.status(study).summary


def finished(driver):
    Path("go").touch()
    summary = json.loads(driver.communicate(timeout=120)[0])
    assert (driver.returncode, summary["trials"]["complete"]) == (0, 4)
    return summary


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


def test_the_server_and_the_embedded_store_get_the_same_runs_and_gaps_are_filled(server, search):
    frame = imbalanced(400, (0.7, 0.2, 0.1), ODD_NAMES).rename(columns={"a": "=a/b (c)"})
    local = search(frame, space=MIXED, tracking_uri=None, experiment="deleted")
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

    with pytest.raises(rarefind.SearchError, match="was not updated"):
        rarefind.sync("study", tracking_uri=f"http://127.0.0.1:{free_port()}")
    client = MlflowClient(url := f"http://127.0.0.1:{server}")
    client.delete_experiment(client.create_experiment("deleted"))
    remote = rarefind.sync("study", tracking_uri=url)
    _, copies = mlflow_runs(remote.summary)
    client.update_run(copies[0].info.run_id, "RUNNING")  # As a kill between two calls leaves it.
    _, copies = mlflow_runs(rarefind.sync("study", tracking_uri=url).summary)
    assert [comparable(run, client) for run in copies] == [
        comparable(run, embedded) for run in children
    ]
    assert len(client.search_logged_models([remote.mlflow["experiment_id"]])) == 1
    assert remote.mlflow["model_uri"].startswith("models:/")


def test_a_server_is_down_at_the_start_returns_and_falls_silent(server, csv):
    with Relay(server) as relay:
        relay.state = "down"
        driver = gated_run("--study", "study", "--tracking-uri", relay.url)
        wait_until(lambda: relay.refused and finished_trials("study") == 2)
        relay.state = "up"
        wait_until(lambda: len(logged_trials(server)) == 2)
        relay.state = "silent"

        # Not the client's own time-out, which is longer.
        assert finished(driver)["mlflow"]["error"] == "it stopped answering"
        assert marked_processes() == []
        relay.state = "up"
        assert assert_one_run_per_trial(rarefind.sync("study").summary).info.status == "FINISHED"


def test_a_server_goes_down_in_the_middle_and_again_during_the_last_upload(server, csv):
    with Relay(server) as relay:
        driver = gated_run("--study", "study", "--tracking-uri", relay.url, "--experiment", "late")
        wait_until(lambda: len(logged_trials(server)) == 2)
        relay.state = "down"
        summary = finished(driver)
        assert "Connection aborted" in summary["mlflow"]["error"]

        # A stalled server may yet carry out a call that timed out and was then made again.
        relay.state, relay.fails_at = "up", b"PUT /api/2.0/mlflow-artifacts"
        client, (parent, children) = MlflowClient(relay.url), mlflow_runs(summary)
        assert (parent.info.status, len(children)) == ("RUNNING", 2)
        for run in (parent, children[0]):
            client.create_run(run.info.experiment_id, run.info.start_time, run.data.tags)
        with Tracker(relay.url, Path()) as tracker:
            assert "error" in synced(tracker, "study")["mlflow"]
            relay.fails_at = None
            summary = synced(tracker, "study")

        assert assert_one_run_per_trial(summary).info.run_id == parent.info.run_id
        assert len(client.search_runs([parent.info.experiment_id])) == 5
        models = client.search_logged_models([parent.info.experiment_id])
        assert [(model.status, model.model_uri) for model in models] == [
            ("READY", summary["mlflow"]["model_uri"])
        ]


def test_two_studies_start_at_once_on_a_new_store(csv):
    drivers = [gated_run("--study", name, "--registered-model", "both") for name in "ab"]
    first, second = map(finished, drivers)
    assert first["mlflow"]["experiment_id"] == second["mlflow"]["experiment_id"]
    assert assert_one_run_per_trial(first).info != assert_one_run_per_trial(second).info
    assert {summary["mlflow"]["registered_model"] for summary in (first, second)} == {
        "models:/both/1",
        "models:/both/2",
    }


@pytest.mark.filterwarnings("ignore:.*input example")
def test_a_moved_store_and_copies_of_a_study_each_keep_their_own_runs(search, frame, tmp_path):
    def extend(study, trials):
        rarefind.resume(study, trials=trials, progress=False)

    search(frame, trials=2, study="here/study")
    before = projected("here/study", store_in(Path("here"))).mlflow
    Path("here").rename("there")
    shutil.copytree("there/study", "there/copy")

    with Tracker(None, tmp_path / "there") as tracker:
        moved = synced(tracker, "there/study")
        parent = assert_one_run_per_trial(moved)
        assert parent.info.run_id == before["run_id"]
        assert parent.data.tags["rarefind.folder"] == str(tmp_path / "there/study")
        assert parent.data.tags["rarefind.model"] == moved["mlflow"]["model_uri"]
        assert Model.load(moved["mlflow"]["model_uri"]).run_id == before["run_id"]
        assert not Path("here").exists()

        extend("there/copy", 3)
        copy = assert_one_run_per_trial(synced(tracker, "there/copy"))
        assert copy.info.run_id != before["run_id"]

        # Where the other copy cannot be seen, its trials still tell the two apart.
        shutil.rmtree("there/copy")
        extend("there/study", 4)
        Path("there/study").rename("there/copy")
        last = assert_one_run_per_trial(synced(tracker, "there/copy"))
        assert last.info.run_id == before["run_id"]


def test_an_older_store_is_upgraded_and_a_newer_one_is_left_alone(tmp_path):
    uri = store_in(tmp_path)
    (file := sqlite_file(uri)).parent.mkdir()
    InitialBase.metadata.create_all(sqlalchemy.create_engine(uri))
    alembic.command.upgrade(_get_alembic_config(uri), "head-1")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(
            "INSERT INTO experiments (name, lifecycle_stage, artifact_location) "
            "VALUES ('kept', 'active', 'there')"
        )

    assert open_store(uri).client.get_experiment_by_name("kept").artifact_location == "there"
    assert len(list(file.parent.glob("*.backup"))) == 1

    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'later'")
    before, store = file.read_bytes(), open_store(uri)
    store.experiment_id("new")
    assert (store.file.name, file.read_bytes()) == (f"mlflow-{mlflow.__version__}.db", before)


@pytest.mark.parametrize("name", ["my%20runs", "why?", "a b \u65e5"])
def test_a_store_is_made_where_its_uri_says(name, tmp_path):
    uri = chosen_uri(store_in(tmp_path / name))
    assert sqlalchemy.make_url(uri).database == str(tmp_path / name / "rarefind-mlflow/mlflow.db")
    assert sqlite_file(uri.replace("sqlite", "sqlite+pysqlite", 1) + "?timeout=3") == sqlite_file(
        uri
    )


@pytest.fixture
def nfs(tmp_path, monkeypatch):
    mounts = {"/": "ext4", tmp_path / "nfs": "nfs4", tmp_path / "nfs/scratch": "xfs"}
    disks = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)
    return tmp_path / "nfs"


def test_a_study_on_a_network_file_system_has_its_own_store_and_keeps_it(
    nfs, search, frame, monkeypatch
):
    result = search(frame, trials=2, study="nfs/study", tracking_uri=None)
    assert result.mlflow["tracking_uri"] == f"sqlite:///{nfs}/study/rarefind-mlflow/mlflow.db"
    assert [entry.name for entry in nfs.iterdir()] == ["study"]

    (nfs / "study").rename(home := nfs.with_name("home"))
    assert embedded_store(home, home.parent) == f"sqlite:///{home}/rarefind-mlflow/mlflow.db"
    opened = []
    monkeypatch.setattr(ui, "_serve", lambda uri, _: opened.append(uri))
    ui.open_ui("home", None, free_port())
    (model,) = MlflowClient(*opened).search_logged_models([result.mlflow["experiment_id"]])
    assert model.artifact_location.startswith(home.as_uri())


def test_a_job_is_refused_a_sqlite_store_on_a_network_file_system(nfs, monkeypatch):
    shared, local = f"sqlite:///{nfs}/all.db", f"sqlite:///{nfs}/scratch/mine.db"
    assert chosen_uri(shared) == shared
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert chosen_uri(local) == local
    with pytest.raises(rarefind.InputError, match=r"network file system \(nfs4\)"):
        chosen_uri(shared)


@pytest.mark.parametrize(
    "uri", ["https://me:{}@host/x", "postgresql://host/db?user=me&password={}&sslmode=require"]
)
def test_a_hidden_password_comes_back_only_from_the_environment(uri, monkeypatch):
    whole, hidden = uri.format("s3:c@ret"), uri.format("***")
    assert without_password(whole) == hidden
    with pytest.raises(rarefind.InputError, match="is not stored"):
        chosen_uri(hidden)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", whole)
    assert chosen_uri(hidden) == whole
