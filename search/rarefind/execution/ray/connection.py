"""Connect the driver to Ray: a private head on loopback, or the cluster it was given."""

import logging
import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rarefind import offline
from rarefind.errors import InputError, SearchError

_LONGEST_TEMP_PATH = 25  # Ray's socket paths must fit in 104 bytes.
_CONNECT_SECONDS = 5


@contextmanager
def embedded_ray(workers: int) -> Iterator[None]:
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        raise InputError(
            "This process is already connected to Ray. Pass address='auto' to search on that "
            "cluster, or workers=0 to search without Ray."
        )
    temp = tempfile.gettempdir()
    folder = tempfile.mkdtemp(prefix="rf-", dir=temp if len(temp) <= _LONGEST_TEMP_PATH else "/tmp")
    sign_in = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    # Packages installed with `pip --user` are found through the home, which is now another.
    variables = {"PYTHONUSERBASE": site.getuserbase(), **offline.private_ray_home(Path(folder))}
    command = [sys.executable, "-P", "-m", "rarefind.execution.ray.host", str(workers), folder]
    with ExitStack() as stack:
        host = stack.enter_context(
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, **variables, **sign_in},
                start_new_session=True,  # Ctrl-C is for the driver, which then closes the pipe.
                text=True,
            )
        )
        stack.enter_context(offline.environment(offline.NO_TELEMETRY | sign_in))
        # Ray reads its loopback variable on import, which the user may have done already.
        from ray._private import ray_constants

        stack.callback(
            setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER
        )
        ray_constants.ENABLE_RAY_CLUSTER = False
        answer = host.stdout.readline().strip() if host.stdout else ""
        if not answer or answer.startswith("error"):
            raise SearchError(
                f"Ray did not start ({answer or 'no answer'}). --workers 0 needs no Ray."
            )
        stack.enter_context(_connected(answer))
        yield


@contextmanager
def given_ray(address: str) -> Iterator[None]:
    with offline.environment(offline.NO_TELEMETRY), ExitStack() as stack:
        import ray

        if not ray.is_initialized():
            try:
                _require_listener(address)
                stack.enter_context(_connected(address))
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                lines = str(error).strip().splitlines()
                reason = " ".join(map(str.strip, lines[: 6 if "mismatch" in lines[0] else 1]))
                reason = reason.rstrip(".")
                raise InputError(f"Cannot join the Ray cluster at {address}: {reason}.") from None
        yield


def _require_listener(address: str) -> None:
    """Ray itself would retry a dead address for minutes."""
    if address == "local":
        raise ValueError("leave `address` out to run on this machine")
    if address != "auto":
        place = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((place.hostname, place.port or 6379), _CONNECT_SECONDS).close()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    import ray
    from ray._private import worker
    from ray._raylet import AuthenticationTokenLoader, Config

    # Ray caches its token, and an earlier search in this process had another.
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
    hook = sys.excepthook
    handler: Any = signal.getsignal(signal.SIGTERM)
    # Ray prints its warnings to standard output. What matters of them reaches the study anyway.
    printer, worker.print_to_stdstream = worker.print_to_stdstream, lambda *_, **__: None
    try:
        with warnings.catch_warnings(action="ignore"):
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
        sys.excepthook = hook
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
        yield
    finally:
        ray.shutdown()
        worker.print_to_stdstream = printer
