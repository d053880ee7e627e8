"""A process that runs an embedded Ray head for as long as its standard input stays open.

However the driver ends, the pipe closes, and this process takes all of Ray down with it.
"""

import os
import re
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import psutil

from rarefind import allocation, offline

_WAIT = '/bin/sh -c "exec cat"'


def main(workers: int, folder: str) -> None:
    allocation.collect_garbage_rarely()

    def leave_when_the_driver_does() -> None:
        sys.stdin.read()
        leave(folder)

    threading.Thread(target=leave_when_the_driver_does, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: leave(folder))
    try:
        print(start_node(folder, num_cpus=workers).address, flush=True)
    except Exception as error:
        print(f"error: {type(error).__name__}: {error!s:.500}".replace("\n", " "), flush=True)
    threading.Event().wait()


def start_node(folder: str, **params: Any) -> Any:
    """A head, or with `gcs_address` another node, on free ports and with no dashboard."""
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class Bare(Node):
        def start_head_processes(self) -> None:
            with offline.environment(offline.private_home(Path(folder))):
                super().start_head_processes()

        def start_api_server(self, **_: Any) -> None:
            """Left out: it takes over a second, and it is the part that reports usage."""

    _replace_the_agents()
    is_head, memory = not params.get("gcs_address"), allocation.memory()
    unmeasured = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}
    described = RayParams(
        temp_dir=folder,
        memory=memory * 3 // 4,
        object_store_memory=min(memory // 4, 4 * 2**30),
        no_monitor=True,
        include_log_monitor=False,
        min_worker_port=0,
        max_worker_port=0,
        _system_config=unmeasured if is_head else {},
        **params,
    )
    is_embedded = "node_ip_address" not in params
    return Bare(
        described, is_head, shutdown_at_exit=False, spawn_reaper=True, ray_init_cluster=is_embedded
    )


def _replace_the_agents() -> None:
    """They serve metrics and runtime environments, which go unused, and take seconds to start.

    A raylet insists on running them, so it is given a command that just waits.
    """
    from ray import _raylet
    from ray._private import services

    start = services.start_ray_process
    (closed := socket.socket()).bind(("127.0.0.1", 0))  # Ours, and refusing connections.

    def without_agents(command: list[str], *rest: Any, **options: Any) -> Any:
        flags = dict(word.partition("=")[::2] for word in command)
        if "--dashboard_agent_command" in flags:
            announce = partial(_raylet.persist_port, flags["--session_dir"], flags["--node_id"])
            announce(_raylet.RUNTIME_ENV_AGENT_PORT_NAME, closed.getsockname()[1])
            for name in ("METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN"):
                announce(getattr(_raylet, f"{name}_PORT_NAME"), -1)
        agent = r"(?s)^(--\w+_agent_command)=.*"
        return start([re.sub(agent, rf"\1={_WAIT}", word) for word in command], *rest, **options)

    services.start_ray_process = without_agents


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
    main(int(sys.argv[1]), sys.argv[2])
