"""mlflow_server/, with a real PostgreSQL."""

import importlib.util
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests
from mlflow import MlflowClient, pyfunc
from mlflow.artifacts import download_artifacts

import rarefind
from browser import assert_shows_in_force, mlflow_page
from clusters import Relay, assert_one_run_per_trial, files_holding, marked, running
from helpers import answers, free_port, marked_processes, wait_until
from rarefind import offline
from rarefind.config.text import read_yaml

SERVER = Path(__file__).resolve().parents[1] / "mlflow_server"
HAS_POSTGRES = shutil.which("initdb") or any(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
HAS_LIBRARIES = all(map(importlib.util.find_spec, ("flask_wtf", "psycopg2")))


@pytest.fixture
def folder():
    """Under root, PostgreSQL runs as a user who cannot enter pytest's folders."""
    with tempfile.TemporaryDirectory(prefix="team's server ", dir="/tmp") as place:
        Path(place).chmod(0o755)
        yield Path(place, "data")


def change_the_rule_and_restore_it(first, relay, url, password):
    """As a member, who may delete nothing, and with one upload cut."""
    sign_in = {"username": "ana", "password": password}
    relay.fails_at = b"PUT /api/2.0/mlflow-artifacts/artifacts/1/models"
    cut = rarefind.decide("study", min_recall=0.8)
    relay.fails_at = None
    run = MlflowClient(url).get_run(first.mlflow["run_id"])
    assert (relay.refused > 0, "error" in cut.mlflow) == (True, True)
    assert run.data.metrics["holdout_recall"] == cut.holdout["recall"]["value"]
    report = MlflowClient(url).download_artifacts(run.info.run_id, "report.html", ".")
    assert Path(report).read_bytes() == Path(cut.report).read_bytes()

    with mlflow_page(http_credentials=sign_in) as page:
        decided = rarefind.sync("study")
        assert_shows_in_force(page, url, decided, "metric f1, min_recall 0.8", replaced=first)
        restored = rarefind.decide("study", restore=0)
        assert_shows_in_force(page, url, restored, "metric f1", replaced=decided)
    models = MlflowClient(url).search_logged_models([first.mlflow["experiment_id"]])
    assert [(model.status, model.tags["status"]) for model in models] == [
        ("READY", status) for status in ("in force", "replaced", "replaced")
    ]


@pytest.mark.slow
@pytest.mark.skipif(
    not (HAS_POSTGRES and HAS_LIBRARIES),
    reason="needs PostgreSQL and mlflow_server/requirements.txt",
)
def test_a_member_registers_a_model_and_a_stranger_is_refused(folder, search, frame, monkeypatch):
    admin, member = secrets.token_hex(8), secrets.token_hex(8)
    url = f"http://127.0.0.1:{(port := free_port())}"
    api = f"{url}/api/2.0/mlflow"
    env = marked(PYTHON=sys.executable, MLFLOW_WORKERS="1", MLFLOW_AUTH_ADMIN_PASSWORD=admin)
    with (
        running(SERVER / "serve.sh", folder, "--port", port, env=env) as server,
        Relay(port) as relay,
    ):
        wait_until(lambda: server.poll() is not None or answers(f"{url}/health"), 300)
        database = psutil.Process(int((folder / "postgres/postmaster.pid").read_text().split()[0]))
        try:
            ours = [database, *psutil.Process(server.pid).children(recursive=True)]
            sockets = (each for process in ours for each in process.net_connections())
            assert {tuple(s.laddr) for s in sockets if s.status == "LISTEN"} == {
                ("127.0.0.1", port)
            }
            for sign_in in (None, ("admin", "password1234")):
                for page in (
                    f"{api}/experiments/get?experiment_id=0",
                    f"{api}-artifacts/artifacts",
                ):
                    assert requests.get(page, auth=sign_in).status_code == 401

            as_admin = {"auth": ("admin", admin)}
            user = {"username": "ana", "password": member}
            assert requests.post(f"{api}/users/create", json=user, **as_admin).ok
            assert requests.post(f"{api}/experiments/create", json={"name": "table"}, **as_admin).ok
            assert requests.post(
                f"{api}/registered-models/create", json={"name": "f"}, **as_admin
            ).ok
            monkeypatch.setenv("MLFLOW_TRACKING_URI", relay.url)
            monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "ana")
            monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", member)

            result = search(frame, trials=3, tracking_uri=None, registered_model="f")

            assert assert_one_run_per_trial(result.summary).info.status == "FINISHED"
            assert result.mlflow["registered_model"] == "models:/f/1"
            assert len(MlflowClient(url).search_model_versions("name = 'f'")) == 1
            rows = frame.drop(columns="label")
            monkeypatch.setattr(sys, "path", [*sys.path])  # MLflow adds the model's code to it.
            place = download_artifacts("models:/f/1", tracking_uri=url, registry_uri=url)
            served = pyfunc.load_model(place, suppress_warnings=True).predict(rows)
            pd.testing.assert_frame_equal(served, result.model.predict_frame(rows))
            assert list((folder / "artifacts").rglob("report.html"))
            change_the_rule_and_restore_it(result, relay, url, member)
            assert not [
                f for s in (admin, member) for p in (".", folder) for f in files_holding(s, p)
            ]

            monkeypatch.delenv("MLFLOW_TRACKING_PASSWORD")
            with pytest.raises(rarefind.SearchError, match="401"):
                rarefind.sync("study")
        finally:
            server.terminate()
            server.wait(60)
    assert server.returncode == 143
    wait_until(lambda: not database.is_running() or database.status() == psutil.STATUS_ZOMBIE)
    assert marked_processes() == []


@pytest.mark.parametrize("password", ["", "short"])
def test_the_script_has_no_default_password(password):
    env = os.environ | {"MLFLOW_AUTH_ADMIN_PASSWORD": password}
    done = subprocess.run([SERVER / "serve.sh", "data"], env=env, capture_output=True, text=True)
    assert (done.returncode, list(Path().iterdir())) == (2, [])
    assert "no default password" in done.stderr


def test_compose_needs_passwords_and_publishes_one_port_on_loopback():
    services = read_yaml(SERVER / "compose.yaml")["services"]
    variables = [pair for service in services.values() for pair in service["environment"].items()]
    passwords = [value for name, value in variables if "PASSWORD" in name]
    assert len(passwords) == 3
    assert all(re.fullmatch(r"\$\{\w+:\?.*\}", value) for value in passwords)
    assert [port for service in services.values() for port in service.get("ports", [])] == [
        "${MLFLOW_HOST:-127.0.0.1}:${MLFLOW_PORT:-5000}:5000"
    ]


def test_the_server_turns_off_the_same_outside_calls_as_the_client():
    variables = offline.NO_TELEMETRY | offline.NO_DOCKER
    wanted = {f"{name}={value}" for name, value in variables.items() if not name.startswith("RAY")}
    assert wanted <= set((SERVER / "mlflow.sh").read_text().split())
