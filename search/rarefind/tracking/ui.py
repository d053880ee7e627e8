"""Serve the MLflow UI for a store, on this machine only, and say which page to open."""

import logging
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
    is_embedded,
    sqlite_file,
    store_in,
    without_password,
)
from rarefind.tracking.tracker import QUICK_TO_FAIL


def open_ui(place: str | None, given_uri: str | None, port: int) -> None:
    """`place` is a study, a batch, or any other folder of studies."""
    folder = StudyFolder(place or RUNS_FOLDER)
    inside = [folder] if folder.exists() else map(StudyFolder, sorted(folder.path.glob("*")))
    studies = [study for study in inside if study.exists()]
    uri = _store_of(folder, studies, given_uri)
    if uri.startswith(("databricks", "azureml:", "arn:")):
        raise InputError(f"The runs are in {uri}, which has a UI of its own.")
    if uri.startswith("http"):
        page = _first_page(uri, folder, studies)[1]
        print(f"MLflow is at {without_password(uri).rstrip('/')}{page}")
        return
    _require_servable(uri, port)
    uri, page = _first_page(uri, folder, studies)
    print(
        f"MLflow will be at http://127.0.0.1:{port}{page} in a moment.",
        "Ctrl-C stops it.",
        flush=True,
    )
    _serve(uri, port)


def _store_of(folder: StudyFolder, studies: list[StudyFolder], given_uri: str | None) -> str:
    used = {study.tracking_uri() for study in studies} - {OFF}
    uri = chosen_uri(given_uri or (used.pop() if len(used) == 1 else None))
    if uri and uri != OFF:
        return uri
    is_beside = folder.exists() and not (folder.path / STORE_FOLDER).is_dir()
    return store_in(folder.path.parent if is_beside else folder.path)


def _first_page(uri: str, folder: StudyFolder, studies: list[StudyFolder]) -> tuple[str, str]:
    """The store as it can be served, and the page with a study's trials or a folder's studies."""
    with offline.environment({**QUICK_TO_FAIL, **os.environ, **offline.NO_TELEMETRY}):
        from rarefind.tracking import views
        from rarefind.tracking.store import open_store

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        store = open_store(uri)
        runs = {study: run for study in studies if (run := _run_in(store.uri, study))}
        if not runs:
            return store.uri, views.ALL_EXPERIMENTS
        study, run = next(iter(runs.items()))
        if folder.exists():
            view = views.trials_view(run["run_id"], study.path.name, study.manifest())
        else:
            view = views.studies_view(study.manifest())
        experiments = sorted({run["experiment_id"] for run in runs.values()})
        return store.uri, views.page_of(store, experiments, view)


def _run_in(uri: str, study: StudyFolder) -> dict[str, str] | None:
    """The ids of the study's run, if it was last logged to this store, wherever that was then."""
    known = read_json(study.mlflow_file, {})
    if "run_id" not in known:
        return None
    before, now = sqlite_file(known["tracking_uri"]), sqlite_file(uri)
    was_moved = before and now and is_embedded(before) and is_embedded(now)
    return known if was_moved or known["tracking_uri"] == without_password(uri) else None


def _require_servable(uri: str, port: int) -> None:
    if (file := sqlite_file(uri)) and not file.exists():
        raise InputError(
            f"There is no MLflow store at {file}. Name a study folder, "
            "or fill the store with `rarefind sync DIR`."
        )
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError, OverflowError:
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
