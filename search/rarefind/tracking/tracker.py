"""The driver's side of tracking: a follower process that no trial ever waits for."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rarefind import offline
from rarefind.files import read_json, write_json
from rarefind.record.folder import StudyFolder
from rarefind.tracking.location import OFF, store_in, without_password

CLOSING_SECONDS = 0.6  # What logging the model usually takes.
_PATIENCE_AFTER_A_SIGNAL = 10
_QUICK_TO_FAIL = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "10"}


@contextmanager
def tracking(
    folder: StudyFolder, uri: str | None, *, patience: float | None = 120
) -> Iterator[None]:
    """Keep MLflow up to date while the block runs. `mlflow.json` then says how that went."""
    if uri == OFF:
        yield
        return
    uri = uri or store_in(folder.path.parent)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "rarefind.tracking.follower"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**_QUICK_TO_FAIL, **os.environ, **offline.NO_TELEMETRY},
        start_new_session=True,
        text=True,
    ) as follower:
        # Through the pipe, since a URI may hold a password and arguments are public.
        print(json.dumps({"study": str(folder.path), "uri": uri}), file=follower.stdin, flush=True)
        try:
            yield
        except KeyboardInterrupt:
            patience = _PATIENCE_AFTER_A_SIGNAL
            raise
        finally:
            problem = "it did not finish in time"
            try:
                with suppress(subprocess.TimeoutExpired):
                    problem = follower.communicate("finish\n", timeout=patience)[0].strip()
            finally:
                follower.kill()
            if problem != "done":
                _note_failure(folder, without_password(uri), problem or "its process ended early")


def _note_failure(folder: StudyFolder, uri: str, problem: str) -> None:
    known = read_json(folder.mlflow_file, {})
    known = known if known.get("tracking_uri") == uri else {"tracking_uri": uri}
    with suppress(OSError):
        write_json(folder.mlflow_file, known | {"error": without_password(problem)})
