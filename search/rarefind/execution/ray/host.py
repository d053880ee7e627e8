"""A process that runs an embedded Ray head for as long as its standard input stays open.

However the driver ends, the pipe closes, and this process takes all of Ray down with it.
"""

import logging
import os
import shutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

import psutil

from rarefind import allocation
from rarefind.execution.ray import private

# Metrics and task events go unread. Port 0 is any free one, so that Rays can share a machine.
QUIET_RAY = {
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "AUTOSCALER_METRIC_PORT": "0",
    "DASHBOARD_METRIC_PORT": "0",
}


def main(folder: str, cpus: int, may_use_gpu: bool) -> None:
    allocation.collect_garbage_rarely()

    def leave_when_the_driver_does() -> None:
        sys.stdin.read()
        leave(folder)

    threading.Thread(target=leave_when_the_driver_does, daemon=True).start()
    answers, sys.stdout = sys.stdout, sys.stderr
    try:
        # Ray would count a Mac's GPU, which has no CUDA.
        answer = start_head(cpus, gpus=None if may_use_gpu and sys.platform != "darwin" else 0)
    except Exception as error:
        traceback.print_exc()
        answer = f"error: {type(error).__name__}: {error!s:.500}".replace("\n", " ")
    signal.signal(signal.SIGTERM, lambda *_: leave(folder))  # Only now, as Ray sets its own.
    print(answer, file=answers, flush=True)
    threading.Event().wait()


def start_head(cpus: int, gpus: int | None, host: str | None = None) -> str:
    """Returns its address. Ray counts the GPUs and finds the host's address, unless given them."""
    os.environ.update(QUIET_RAY)
    import ray

    ray.init(
        "local",
        num_cpus=cpus,
        num_gpus=gpus,
        object_store_memory=object_store_bytes(),
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
        **private.listening_on(host),
    )
    return ray.get_runtime_context().gcs_address


def object_store_bytes() -> int:
    """A quarter of this job's memory. Ray refuses over 2 GiB on a Mac."""
    most = (2 if sys.platform == "darwin" else 4) * 2**30
    return min(allocation.memory() // 4, most)


def leave(folder: str) -> NoReturn:
    # Frozen first, so that none can start another process or orphan one.
    frozen: set[psutil.Process] = set()
    while fresh := set(psutil.Process().children(recursive=True)) - frozen:
        for process in fresh:
            with suppress(psutil.Error):
                process.suspend()
        frozen |= fresh
    for process in frozen:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(psutil.Process().children(), timeout=5)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3] == "auto")
