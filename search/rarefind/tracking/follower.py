"""A process that copies studies into MLflow as they grow. It ends when the driver does."""

import functools
import importlib
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from rarefind import allocation
from rarefind.record.folder import StudyFolder

_PAUSE = 1.0
_PAUSE_AFTER_A_FAILURE = 10.0
_GRACE_AFTER_THE_DRIVER = 3.0


@functools.cache
def _store(uri: str) -> Any:
    from rarefind.tracking.store import open_store

    return open_store(uri)


class _Followed:
    def __init__(self, path: str, uri: str) -> None:
        self._folder, self._uri = StudyFolder(path), uri
        self._lock = FileLock(self._folder.mlflow_lock_file, timeout=10 * _GRACE_AFTER_THE_DRIVER)
        self._projections: list[Any] = []
        self._next = 0.0

    def update_if_due(self) -> None:
        if time.monotonic() >= self._next:
            try:
                self._update(is_last=False)
                self._next = time.monotonic() + _PAUSE
            except Exception:  # The server may come back; reconcile afresh when it does.
                traceback.print_exc()
                self._projections, self._next = [], time.monotonic() + _PAUSE_AFTER_A_FAILURE

    def finish(self) -> dict[str, str]:
        try:
            self._update(is_last=True)
        finally:
            self._lock.release(force=True)
        return {}

    def _update(self, *, is_last: bool) -> None:
        from rarefind.tracking.projection import Projection

        if not self._projections:
            self._lock.acquire()  # The follower of a killed driver may still be writing.
            folders = self._folder.with_outer()
            self._projections = [
                Projection(_store(self._uri), each, self._folder) for each in folders
            ]
        for projection in self._projections:
            projection.update(is_last=is_last)


def main() -> None:
    # A scheduler signals every process of a job, and this one still has the ending to write.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    warnings.filterwarnings("ignore", ".*An input example")  # One would put data in the store.
    allocation.collect_garbage_rarely()
    answers, sys.stdout = sys.stdout, sys.stderr  # MLflow prints links.
    requests: queue.SimpleQueue[dict[str, str] | None] = queue.SimpleQueue()
    followed: dict[str, _Followed] = {}

    def listen() -> None:
        for line in sys.stdin:
            requests.put(json.loads(line))
        requests.put(None)
        time.sleep(_GRACE_AFTER_THE_DRIVER)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(Exception):  # If it cannot be loaded, the first request says so.
        importlib.import_module("rarefind.tracking.projection")
    while True:
        try:
            message = requests.get(timeout=_PAUSE / 10)
        except queue.Empty:
            for study in followed.values():
                study.update_if_due()
            continue
        if message is None:
            for study in followed.values():
                with suppress(Exception):
                    study.finish()
            os._exit(1)
        if message["request"] == "follow":
            followed[message["path"]] = _Followed(message["path"], message["uri"])
            continue
        with suppress(OSError):
            print(
                json.dumps(_answer(message, followed) | {"path": message["path"]}),
                file=answers,
                flush=True,
            )


def _answer(message: dict[str, str], followed: dict[str, _Followed]) -> dict[str, str]:
    try:
        if message["request"] == "finish":
            return followed.pop(message["path"]).finish()
        if message["request"] == "evaluation":
            from rarefind.tracking.evaluation_run import log_evaluation

            return log_evaluation(_store(message["uri"]), Path(message["path"]))
        from rarefind.tracking.comparison_run import log_comparison

        return log_comparison(_store(message["uri"]), Path(message["path"]))
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error!s:.300}"}


if __name__ == "__main__":
    main()
