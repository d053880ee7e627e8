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

from rarefind import offline
from rarefind.execution.ray.host import QUIET_RAY, leave, object_store_bytes

_CHECK_SECONDS = 0.5
_FREE_PORTS = ("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0")
_BARE_HEAD = ("--include-dashboard=false", "--ray-client-server-port=0")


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
            _wait_until(options.join, listens=False)  # Ray would wait a minute for it to be back.
        else:
            sys.stdin.read()
        leave(folder)

    threading.Thread(target=leave_with_the_job, daemon=True).start()
    # The head outlasts the signal, since the driver needs it while it saves.
    signal.signal(signal.SIGTERM, lambda *_: leave(folder) if options.join else None)
    flags = [f"--num-cpus={options.cpus}", f"--num-gpus={options.gpus}", f"--temp-dir={folder}"]
    flags += [f"--object-store-memory={object_store_bytes()}", *_FREE_PORTS]
    if options.join:
        flags.append(f"--address={options.join}")
    else:
        host, port = _own_address(options.host), _free_port()
        flags += ["--head", f"--node-ip-address={host}", f"--port={port}", *_BARE_HEAD]
        threading.Thread(target=_announce, args=(f"{host}:{port}",), daemon=True).start()
    said = _run_ray(flags, Path(folder))
    print(f"rarefind: Ray stopped on {socket.gethostname()}:\n{said}", file=sys.stderr, flush=True)
    leave(folder)


def _run_ray(flags: list[str], folder: Path) -> str:
    """Returns only if Ray fails, with the end of what it printed."""
    with (log := folder / "start.log").open("w") as output:
        subprocess.run(
            [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", "--block", *flags],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | offline.private_home(folder) | QUIET_RAY,
            start_new_session=True,
        )
    return log.read_text(errors="replace")[-2000:]


def _announce(address: str) -> None:
    _wait_until(address, listens=True)
    print(address, flush=True)


def _own_address(host: str | None) -> str:
    if offline.RAY_ON_LOOPBACK.items() <= os.environ.items():
        return "127.0.0.1"
    if address := _reachable(host):
        return address
    from ray.util import get_node_ip_address

    return get_node_ip_address()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _reachable(host: str | None) -> str | None:
    """Many systems map their own name to loopback, which no other node can use."""
    with suppress(OSError):
        if host and not ipaddress.ip_address(address := socket.gethostbyname(host)).is_loopback:
            return address
    return None


def _wait_until(address: str, *, listens: bool) -> None:
    """Only a refusal shows that nothing listens. A slow network shows neither."""
    host, _, port = address.rpartition(":")
    while True:
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CHECK_SECONDS).close()
            if listens:
                return
        except ConnectionRefusedError:
            if not listens:
                return
        except OSError:
            pass
        time.sleep(_CHECK_SECONDS)


if __name__ == "__main__":
    main()
