"""A process that copies a study into MLflow as it grows, until the driver says `finish` or dies."""

import json
import os
import sys
import threading
import time
from contextlib import suppress

from filelock import FileLock

from rarefind.record.folder import StudyFolder

_PAUSE = 1.0
_PAUSE_AFTER_A_FAILURE = 10.0
_GRACE_AFTER_THE_DRIVER = 3.0


def main() -> None:
    job = json.loads(sys.stdin.readline())
    answer, sys.stdout = sys.stdout, sys.stderr  # MLflow prints links.
    finish = threading.Event()

    def listen() -> None:
        said = sys.stdin.readline()
        finish.set()
        if not said:
            time.sleep(_GRACE_AFTER_THE_DRIVER)
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    try:
        _follow(StudyFolder(job["study"]), job["uri"], finish)
        outcome = "done"
    except Exception as error:
        outcome = f"{type(error).__name__}: {error!s:.300}".replace("\n", " ")
    with suppress(OSError):
        print(outcome, file=answer, flush=True)
    os._exit(0)


def _follow(folder: StudyFolder, uri: str, finish: threading.Event) -> None:
    from rarefind.tracking.projection import Projection
    from rarefind.tracking.store import open_store

    with FileLock(folder.mlflow_lock_file):  # The follower of a killed driver may still be writing.
        projections: list[Projection] = []
        while True:
            is_last, pause = finish.is_set(), _PAUSE
            try:
                if not projections:
                    store = open_store(uri)
                    projections = [Projection(store, each, folder) for each in folder.with_outer()]
                for projection in projections:
                    projection.update(is_last=is_last)
            except Exception:
                if is_last:
                    raise
                projections, pause = [], _PAUSE_AFTER_A_FAILURE  # Reconcile afresh next time.
            if is_last:
                return
            finish.wait(pause)


if __name__ == "__main__":
    main()
