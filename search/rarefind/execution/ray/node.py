"""One node of a cluster that lasts for one job, on free ports and in a folder of its own.

The head prints its address and runs until its standard input closes. Any other node runs until
the head has gone.
"""

import argparse
import ipaddress
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import Any

from rarefind import allocation, offline
from rarefind.execution.ray.host import leave, start_node

_CHECK_SECONDS = 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, required=True)
    parser.add_argument("--gpus", type=int, default=0)
    parser.add_argument("--join", metavar="HOST:PORT", help="the head (default: be the head)")
    parser.add_argument("--host", help="this node's name or address, as the others reach it")
    options = parser.parse_args()
    os.environ.update(offline.NO_TELEMETRY)
    allocation.collect_garbage_rarely()
    folder = tempfile.mkdtemp(prefix="rf-", dir="/tmp")  # A job's TMPDIR is too long for sockets.

    def leave_with_the_job() -> None:
        _until_refused(options.join) if options.join else sys.stdin.read()
        leave(folder)

    threading.Thread(target=leave_with_the_job, daemon=True).start()
    # The head outlasts the signal, since the driver needs it while it saves.
    signal.signal(signal.SIGTERM, lambda *_: leave(folder) if options.join else None)
    try:
        node = _start(options, folder)
    except Exception as error:
        print(f"rarefind: Ray did not start on {socket.gethostname()}: {error}", file=sys.stderr)
        leave(folder)
    if not options.join:
        print(node.address, flush=True)
    threading.Event().wait()


def _start(options: argparse.Namespace, folder: str) -> Any:
    from ray._private import services

    return start_node(
        folder,
        gcs_address=options.join,
        node_ip_address=_reachable(options.host) or services.get_node_ip_address(options.join),
        num_cpus=options.cpus,
        num_gpus=options.gpus,
    )


def _reachable(host: str | None) -> str | None:
    """Many systems map their own name to loopback, which no other node can use."""
    with suppress(OSError):
        if host and not ipaddress.ip_address(address := socket.gethostbyname(host)).is_loopback:
            return address
    return None


def _until_refused(address: str) -> None:
    """Ray itself would wait a minute for the head to come back."""
    host, _, port = address.rpartition(":")
    while True:
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CHECK_SECONDS).close()
        except ConnectionRefusedError:
            return
        except OSError:
            pass
        time.sleep(_CHECK_SECONDS)


if __name__ == "__main__":
    main()
