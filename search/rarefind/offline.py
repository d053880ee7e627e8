"""The one place that stops Ray and MLflow from calling outside addresses."""

import os
import site
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray uploads the working directory under `uv run`
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DO_NOT_TRACK": "1",
}

# A starting MLflow server asks the Docker engine for containers to remove.
NO_DOCKER = {"DOCKER_HOST": "disabled://"}

# Without this, Ray swaps 127.0.0.1 for a routable address and listens on every interface.
RAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

# A head asks cloud metadata addresses unless its home has this file.
RAY_BOOTSTRAP_FILE, RAY_BOOTSTRAP_TEXT = "ray_bootstrap_config.yaml", "{}"
_REAL_HOME = "RAREFIND_REAL_HOME"


def private_home(folder: Path) -> dict[str, str]:
    """Variables for the processes of a Ray head."""
    (folder / RAY_BOOTSTRAP_FILE).write_text(RAY_BOOTSTRAP_TEXT)
    return {
        **NO_TELEMETRY,
        "HOME": str(folder),
        _REAL_HOME: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),  # Where `pip --user` installs, in the real home.
    }


def restore_home() -> None:
    """For a worker, which has inherited the variables of its head."""
    if home := os.environ.pop(_REAL_HOME, None):
        os.environ["HOME"] = home


def private_ray_home(folder: Path) -> dict[str, str]:
    """Variables for the processes of a Ray head that stays on this machine."""
    return {**private_home(folder), **RAY_ON_LOOPBACK, "RAY_TMPDIR": str(folder)}


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables in this process, and put the earlier values back afterwards."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
