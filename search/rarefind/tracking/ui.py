"""Serve the MLflow UI for a store, on this machine only."""

import os
import socket
import sys
from typing import NoReturn

from rarefind import offline
from rarefind.config.settings import RUNS_FOLDER
from rarefind.errors import InputError
from rarefind.files import read_json
from rarefind.record.folder import StudyFolder
from rarefind.tracking.location import (
    OFF,
    STORE_FOLDER,
    chosen_uri,
    sqlite_file,
    store_in,
    without_password,
)
from rarefind.tracking.relocation import follow_a_move


def open_ui(study: str | None, given_uri: str | None, port: int) -> None:
    folder = StudyFolder(study or RUNS_FOLDER)
    known = read_json(folder.mlflow_file, {}) if folder.exists() and not given_uri else {}
    stored = folder.tracking_uri() if folder.exists() else None
    uri = chosen_uri(given_uri or (None if stored == OFF else stored))
    is_beside = folder.exists() and not (folder.path / STORE_FOLDER).is_dir()
    uri = uri or store_in(folder.path.parent if is_beside else folder.path)
    page = (
        f"/#/experiments/{known['experiment_id']}/runs?workflowType=machine_learning"
        if "experiment_id" in known and known["tracking_uri"] == without_password(uri)
        else ""
    )
    if uri.startswith("http"):
        print(f"MLflow is at {without_password(uri).rstrip('/')}{page}")
        return
    _require_servable(uri, port)
    if file := sqlite_file(uri):
        follow_a_move(file)
    print(
        f"MLflow will be at http://127.0.0.1:{port}{page} in a moment. Ctrl-C stops it.", flush=True
    )
    _serve(uri, port)


def _require_servable(uri: str, port: int) -> None:
    if (file := sqlite_file(uri)) and not file.exists():
        raise InputError(
            f"There is no MLflow store at {file}. Name a study folder, "
            "or fill the store with `rarefind sync DIR`."
        )
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        raise InputError(f"Port {port} is not free. Choose another with --port.") from None


def _serve(uri: str, port: int) -> NoReturn:
    """Become the server, so that Ctrl-C stops it and leaves nothing behind."""
    # One worker and no job runner start in a third of the time and a sixth of the memory.
    variables = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    variables |= offline.NO_DOCKER | {"PYTHONWARNINGS": "ignore"}
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    quiet = ["--uvicorn-opts", "--log-level warning"]
    command = [sys.executable, "-P", "-m", "mlflow", "server", *options, *quiet]
    os.execve(sys.executable, command, {**os.environ, **offline.NO_TELEMETRY, **variables})
