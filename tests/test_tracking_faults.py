"""MLflow fails, studies race and folders move. Each trial still ends as exactly one run."""

import json
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from mlflow import MlflowClient
from mlflow.models import Model

import rarefind
from clusters import Relay, assert_one_run_per_trial, python, running
from helpers import (
    answers,
    finished_trials,
    free_port,
    marked_processes,
    mlflow_runs,
    start,
    wait_until,
    write_space,
)
from rarefind.record.folder import StudyFolder
from rarefind.tracking.location import chosen_uri, without_password
from rarefind.tracking.store import open_store
from rarefind.tracking.tracker import Tracker

GATED = """
import os, time
from sklearn.linear_model import LogisticRegression

class Gated(LogisticRegression):
    def fit(self, X, y):
        while self.C > 2 and not os.path.exists("go"):
            time.sleep(0.02)
        return super().fit(X, y)
"""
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


def logged_trials(port, study="study"):
    with_ids = rarefind.status(study).summary if finished_trials(study) else None
    if not (with_ids and with_ids["mlflow"]["run_id"]):
        return []
    with_ids["mlflow"]["tracking_uri"] = f"http://127.0.0.1:{port}"
    return [run for run in mlflow_runs(with_ids)[1] if run.info.status != "RUNNING"]


@pytest.mark.parametrize(
    ("at_first", "later"), [("down", "up"), ("up", "down"), ("up", "silent"), ("silent", "silent")]
)
def test_a_search_outlives_its_server_and_no_gap_remains(at_first, later, server, csv):
    with Relay(server) as relay:
        relay.state = at_first
        driver = gated_run("--study", "study", "--tracking-uri", relay.url)
        wait_until(lambda: finished_trials("study") == 2)
        if at_first == "up":
            wait_until(lambda: len(logged_trials(server)) == 2)
        if at_first == "down":
            wait_until(lambda: relay.refused)
        relay.state = later
        Path("go").touch()
        summary = json.loads(driver.communicate(timeout=90)[0])

        assert (driver.returncode, summary["trials"]["complete"]) == (0, 4)
        assert marked_processes() == []
        if later == "silent":  # And not the client's own, longer, time-out.
            assert summary["mlflow"]["error"] == "it stopped answering"
        if later != "up":
            assert summary["mlflow"]["model_uri"] is None
            relay.state = "up"
            summary = rarefind.sync("study").summary
        assert assert_one_run_per_trial(summary).info.status == "FINISHED"
        assert summary["mlflow"]["model_uri"].startswith("models:/")


def test_a_server_that_fails_during_the_upload_and_repeats_calls_is_mended(server, search, frame):
    with Relay(server) as relay:
        relay.fails_at = b"PUT /api/2.0/mlflow-artifacts"
        result = search(frame, trials=2, tracking_uri=relay.url, experiment="late")
        assert "error" in result.mlflow
        # A stalled server may yet carry out a call that timed out and was then made again.
        client, (parent, children) = MlflowClient(relay.url), mlflow_runs(result.summary)
        for run in (parent, children[0]):
            client.create_run(run.info.experiment_id, run.info.start_time, run.data.tags)
        relay.fails_at = None

        summary = rarefind.sync("study").summary

        assert assert_one_run_per_trial(summary).info.run_id == parent.info.run_id
        assert len(client.search_runs([parent.info.experiment_id])) == 3
        models = client.search_logged_models([parent.info.experiment_id])
        assert [model.status for model in models] == ["READY"]


def test_two_studies_start_at_once_on_a_new_store(csv):
    Path("go").touch()
    drivers = [gated_run("--study", name, "--registered-model", "both") for name in "ab"]
    first, second = (json.loads(driver.communicate(timeout=120)[0]) for driver in drivers)
    assert first["mlflow"]["experiment_id"] == second["mlflow"]["experiment_id"]
    assert assert_one_run_per_trial(first).info != assert_one_run_per_trial(second).info
    assert {summary["mlflow"]["registered_model"] for summary in (first, second)} == {
        "models:/both/1",
        "models:/both/2",
    }


def test_a_moved_store_and_copies_of_a_study_each_keep_their_own_runs(search, frame, tmp_path):
    before = search(frame, trials=2, study="here/study", tracking_uri=None).mlflow
    Path("here").rename("there")
    shutil.copytree("there/study", "there/copy")
    rarefind.resume("there/copy", trials=3, tracking_uri="none", progress=False)

    with Tracker(None, tmp_path / "there") as tracker:
        for name in ("study", "copy"):
            with tracker.following(StudyFolder(f"there/{name}")):
                pass
        moved, copied = (rarefind.status(f"there/{name}").summary for name in ("study", "copy"))
        parent = assert_one_run_per_trial(moved)
        assert parent.info.run_id == before["run_id"] != copied["mlflow"]["run_id"]
        assert parent.data.tags["rarefind.folder"] == str(tmp_path / "there/study")
        assert parent.data.tags["rarefind.model"] == moved["mlflow"]["model_uri"]
        assert Model.load(moved["mlflow"]["model_uri"]).run_id == before["run_id"]
        assert not Path("here").exists()
        assert_one_run_per_trial(copied)

        # Where the other copy cannot be seen, its trials still tell the two apart.
        shutil.rmtree("there/copy")
        rarefind.resume("there/study", trials=4, tracking_uri="none", progress=False)
        Path("there/study").rename("there/copy")
        with tracker.following(StudyFolder("there/copy")):
            pass
    last = assert_one_run_per_trial(rarefind.status("there/copy").summary)
    assert last.info.run_id == before["run_id"]


@pytest.fixture
def nfs(tmp_path, monkeypatch):
    mounts = {"/": "ext4", tmp_path / "nfs": "nfs4", tmp_path / "nfs/scratch": "xfs"}
    disks = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)
    return tmp_path / "nfs"


def test_a_study_on_a_network_file_system_has_its_own_store_and_keeps_it(nfs, search, frame):
    result = search(frame, trials=2, study="nfs/study", tracking_uri=None)
    assert result.mlflow["tracking_uri"] == f"sqlite:///{nfs}/study/rarefind-mlflow/mlflow.db"
    assert [entry.name for entry in nfs.iterdir()] == ["study"]

    (nfs / "study").rename("home")
    summary = rarefind.sync("home").summary
    assert assert_one_run_per_trial(summary).info.run_id == result.mlflow["run_id"]
    assert Path(summary["mlflow"]["model_uri"], "MLmodel").is_file()
    assert not Path("rarefind-mlflow").exists()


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
