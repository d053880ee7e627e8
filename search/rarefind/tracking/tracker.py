"""The driver's side of tracking: a follower process that no trial ever waits for."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Self, cast

from rarefind import offline
from rarefind.errors import InputError
from rarefind.files import read_json, write_json
from rarefind.logs import logger
from rarefind.record.folder import StudyFolder
from rarefind.tracking.location import OFF, embedded_store, store_in, without_password
from rarefind.tracking.sharing import network_file_system

_CLOSING_SECONDS = 0.7  # What logging the model usually takes.
_PATIENCE = 4.0  # Seconds without progress.
_LONGEST_WAIT_AFTER_A_SIGNAL = 10.0
_GLANCE = 0.25
QUICK_TO_FAIL = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "PGCONNECT_TIMEOUT": "10",
}
# To print a run's link, MLflow would fetch the whole run again.
_NO_LINKS = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
_ENDED = {"error": "its process ended early"}


def _new_follower() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "rarefind.tracking.follower"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**QUICK_TO_FAIL, **os.environ, **offline.NO_TELEMETRY, **_NO_LINKS},
        start_new_session=True,
        text=True,
        errors="replace",
    )


class Tracker(ExitStack):
    """While it is open, the user's `mlflow.autolog()` is off, or it would log every inner fit."""

    def __init__(self, uri: str | None = None, store_folder: Path = Path()) -> None:
        super().__init__()
        self._follower: subprocess.Popen[str] | None = None
        self._answers: dict[str, Future[dict[str, str]]] = {}
        self._lock = threading.Lock()
        self._activity: tuple[object, float] = (None, 0.0)  # The last seen, and since when.
        self.use(uri, store_folder)

    def __enter__(self) -> Self:
        if "mlflow" in sys.modules:
            from mlflow.utils.autologging_utils import disable_autologging

            self.enter_context(disable_autologging())
        self.callback(self._stop)
        return self

    def use(self, uri: str | None, store_folder: Path, *, owns_folder: bool = False) -> None:
        """Without a URI, the embedded store is used. A batch `owns_folder`: it holds its lock."""
        self._uri = uri or (store_in(store_folder) if owns_folder else None)
        self._store_folder = store_folder
        self.closing_seconds = 0 if uri == OFF else _CLOSING_SECONDS
        if uri == OFF:
            self._stop()

    def start(self) -> subprocess.Popen[str]:
        """Start the follower. Called early, it loads MLflow while the data is being read."""
        if self._follower is None:
            self._follower = follower = _new_follower()
            threading.Thread(target=self._take_answers, args=[follower.stdout], daemon=True).start()
            threading.Thread(target=_log_errors, args=[follower.stderr], daemon=True).start()
        return self._follower

    def _stop(self) -> None:
        if follower := self._follower:
            follower.kill()
            follower.wait()
            with suppress(OSError):
                cast(IO[str], follower.stdin).close()
            self._follower = None

    @contextmanager
    def following(
        self, folder: StudyFolder, *, patience: float | None = _PATIENCE
    ) -> Iterator[None]:
        """Keep MLflow up to date while the block runs. `mlflow.json` then says how that went.

        The wait at the end stops after `patience` seconds in which nothing was done.
        """
        if self._uri == OFF:
            yield
            return
        uri, longest = self._uri_for(folder.path), math.inf
        self._send("follow", folder.path, uri)
        try:
            yield
        except KeyboardInterrupt:
            longest = _LONGEST_WAIT_AFTER_A_SIGNAL
            raise
        finally:
            if "error" in (answer := self._ask("finish", folder.path, uri, patience, longest)):
                logger.warning("MLflow was not brought up to date: %s", answer["error"])
                known = read_json(folder.mlflow_file, {})
                same_store = known.get("tracking_uri") == answer["tracking_uri"]
                with suppress(OSError):
                    write_json(folder.mlflow_file, (known if same_store else {}) | answer)

    def log_comparison(self, folder: Path) -> dict[str, str] | None:
        return self._log_page("comparison", folder, owner=folder)

    def log_evaluation(self, folder: Path, study: StudyFolder) -> dict[str, str] | None:
        return self._log_page("evaluation", folder, owner=study.path)

    def _log_page(self, request: str, folder: Path, owner: Path) -> dict[str, str] | None:
        if self._uri == OFF:
            return None
        uri = self._uri_for(owner)
        # A batch or a study on another machine may be writing to the owner's store.
        may_clash = not self._uri and network_file_system(owner)
        try:
            with StudyFolder(owner).driving() if may_clash else nullcontext():
                return self._ask(request, folder, uri, _PATIENCE, math.inf)
        except InputError:
            return {"tracking_uri": uri, "error": "another process is writing to its store"}

    def _uri_for(self, own: Path) -> str:
        return self._uri or embedded_store(own, self._store_folder)

    def _ask(
        self, request: str, path: Path, uri: str, patience: float | None, longest: float
    ) -> dict[str, str]:
        future = self._answers[str(path)] = Future[dict[str, str]]()
        answer = (
            self._await(future, patience, longest) if self._send(request, path, uri) else _ENDED
        )
        return {k: without_password(v) for k, v in ({"tracking_uri": uri} | answer).items()}

    def _await(
        self, future: Future[dict[str, str]], patience: float | None, longest: float
    ) -> dict[str, str]:
        deadline = time.monotonic() + longest
        while time.monotonic() < deadline:
            with suppress(TimeoutError):
                return future.result(_GLANCE)
            if self._idle_seconds() > (patience or math.inf):
                return {"error": "it stopped answering"}
        return {"error": "it did not finish in time"}

    def _idle_seconds(self) -> float:
        """A follower that waits for a silent server neither computes nor wakes."""
        import psutil

        try:
            process = psutil.Process(self.start().pid)
            activity = process.cpu_times(), process.num_ctx_switches()
        except psutil.Error:
            return math.inf
        if activity != self._activity[0]:
            self._activity = activity, time.monotonic()
        return time.monotonic() - self._activity[1]

    def _send(self, request: str, path: Path, uri: str) -> bool:
        with self._lock:
            # Through the pipe, since a URI may hold a password and arguments are public.
            line = json.dumps({"request": request, "path": str(path), "uri": uri})
            try:
                print(line, file=self.start().stdin, flush=True)
            except OSError:
                return False
        return True

    def _take_answers(self, lines: IO[str]) -> None:
        with lines:
            for answer in map(json.loads, lines):
                self._answers.pop(answer.pop("path")).set_result(answer)
        while self._answers:
            self._answers.popitem()[1].set_result(_ENDED)


def _log_errors(lines: IO[str]) -> None:
    with lines:
        for line in lines:
            logger.info("MLflow follower: %s", without_password(line.rstrip()))
