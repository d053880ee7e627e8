"""The driver's side of tracking: a follower process that no trial ever waits for."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from rarefind import offline
from rarefind.files import read_json, write_json
from rarefind.record.folder import StudyFolder
from rarefind.tracking.location import OFF, store_in, without_password

_CLOSING_SECONDS = 0.6  # What logging the model usually takes.
_PATIENCE = 120
_PATIENCE_AFTER_A_SIGNAL = 10
_QUICK_TO_FAIL = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "10"}
_ENDED = {"error": "its process ended early"}


class Tracker(AbstractContextManager["Tracker"]):
    def __init__(self, uri: str | None, store_folder: Path) -> None:
        self._uri = uri or store_in(store_folder)
        self.closing_seconds = 0 if uri == OFF else _CLOSING_SECONDS
        self._follower: Any = None
        self._answers: dict[str, Future[dict[str, str]]] = {}
        self._lock = threading.Lock()

    def __exit__(self, *_: object) -> None:
        if self._follower:
            self._follower.kill()
            self._follower.wait()
            with suppress(OSError):
                self._follower.stdin.close()

    @contextmanager
    def following(
        self, folder: StudyFolder, *, patience: float | None = _PATIENCE
    ) -> Iterator[None]:
        """Keep MLflow up to date while the block runs. `mlflow.json` then says how that went."""
        if self._uri == OFF:
            yield
            return
        self._send("follow", folder.path)
        try:
            yield
        except KeyboardInterrupt:
            patience = _PATIENCE_AFTER_A_SIGNAL
            raise
        finally:
            if "error" in (answer := self._ask("finish", folder.path, patience)):
                known = read_json(folder.mlflow_file, {})
                same_store = known.get("tracking_uri") == answer["tracking_uri"]
                with suppress(OSError):
                    write_json(folder.mlflow_file, (known if same_store else {}) | answer)

    def log_comparison(self, folder: Path) -> dict[str, str] | None:
        return None if self._uri == OFF else self._ask("comparison", folder, _PATIENCE)

    def _ask(self, request: str, path: Path, patience: float | None) -> dict[str, str]:
        future = self._answers[str(path)] = Future[dict[str, str]]()
        try:
            answer = future.result(patience) if self._send(request, path) else _ENDED
        except TimeoutError:
            answer = {"error": "it did not finish in time"}
        return {k: without_password(v) for k, v in ({"tracking_uri": self._uri} | answer).items()}

    def _send(self, request: str, path: Path) -> bool:
        with self._lock:
            self._follower = self._follower or self._start()
            # Through the pipe, since a URI may hold a password and arguments are public.
            line = json.dumps({"request": request, "path": str(path), "uri": self._uri})
            try:
                print(line, file=self._follower.stdin, flush=True)
            except OSError:
                return False
        return True

    def _start(self) -> Any:
        follower: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "rarefind.tracking.follower"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**_QUICK_TO_FAIL, **os.environ, **offline.NO_TELEMETRY},
            start_new_session=True,
            text=True,
        )

        def listen() -> None:
            with follower.stdout:
                for answer in map(json.loads, follower.stdout):
                    self._answers.pop(answer.pop("path")).set_result(answer)
            while self._answers:
                self._answers.popitem()[1].set_result(_ENDED)

        threading.Thread(target=listen, daemon=True).start()
        return follower
