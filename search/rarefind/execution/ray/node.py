"""One node of a cluster that lasts for one job, on free ports and in a folder of its own.

The head prints its address and runs until its standard input closes. Any other node runs until
the head has gone.
"""

import argparse
import ipaddress
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from rarefind import allocation, offline
from rarefind.execution.ray.host import QUIET_RAY, leave, object_store_bytes, start_head

_CHECK_SECONDS = 1.0
_FREE_PORTS = ("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, required=True)
    parser.add_argument("--gpus", type=int, default=0)
    parser.add_argument("--join", metavar="HOST:PORT", help="the head (default: be the head)")
    parser.add_argument("--host", help="this node's name or address, as the others reach it")
    options = parser.parse_args()
    folder = tempfile.mkdtemp(prefix="rf-", dir="/tmp")  # A job's TMPDIR is too long for sockets.

    def leave_with_the_job() -> None:
        if options.join:
            _wait_until_refused(options.join)
        else:
            sys.stdin.read()
        leave(folder)

    threading.Thread(target=leave_with_the_job, daemon=True).start()
    os.environ.update(offline.private_home(Path(folder)), RAY_TMPDIR=folder)
    try:
        if options.join:
            _join(options, folder)
        else:
            _be_the_head(options)
    except Exception as error:
        print(f"rarefind: Ray stopped on {socket.gethostname()}: {error}", file=sys.stderr)
    leave(folder)


def _be_the_head(options: argparse.Namespace) -> None:
    allocation.collect_garbage_rarely()
    answers, sys.stdout = sys.stdout, sys.stderr
    stays_on_loopback = offline.RAY_ON_LOOPBACK.items() <= os.environ.items()
    host = None if stays_on_loopback else _reachable(options.host)
    address = start_head(options.cpus, options.gpus, host)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The driver needs the head while it saves.
    print(address, file=answers, flush=True)
    threading.Event().wait()


def _join(options: argparse.Namespace, folder: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: leave(folder))
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", "--block", *_FREE_PORTS]
    command += [f"--address={options.join}", f"--temp-dir={folder}"]
    command += [f"--num-cpus={options.cpus}", f"--num-gpus={options.gpus}"]
    command += [f"--object-store-memory={object_store_bytes()}"]
    ended = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | QUIET_RAY, start_new_session=True
    )
    raise RuntimeError((ended.stdout + ended.stderr)[-2000:])


def _reachable(host: str | None) -> str | None:
    """Many systems map their own name to loopback, which no other node can use."""
    with suppress(OSError):
        if host and not ipaddress.ip_address(address := socket.gethostbyname(host)).is_loopback:
            return address
    return None


def _wait_until_refused(address: str) -> None:
    """Ray itself would wait a minute for the head to come back."""
    host, _, port = address.rpartition(":")
    while True:
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CHECK_SECONDS).close()
        except ConnectionRefusedError:
            return
        except OSError:  # A slow network does not show that the head has gone.
            pass
        time.sleep(_CHECK_SECONDS)


if __name__ == "__main__":
    main()
