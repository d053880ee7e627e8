"""Connect the driver to Ray: a private head on loopback, or the cluster it was given."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from rarefind import logs, offline
from rarefind.errors import InputError, SearchError
from rarefind.execution.ray import private

_LONGEST_TEMP_PATH = 20  # Ray's socket paths must fit in 104 bytes.
_CONNECT_SECONDS = 5

# One for the process, since Ray keeps the first token that it reads.
_SIGN_IN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
_imported_ray_on_loopback = False


@contextmanager
def embedded_ray(cpus: int, *, may_use_gpu: bool) -> Iterator[None]:
    _require_a_usable_ray()
    temp = tempfile.gettempdir()
    folder = tempfile.mkdtemp(prefix="rf-", dir=temp if len(temp) <= _LONGEST_TEMP_PATH else "/tmp")
    command = [sys.executable, "-P", "-m", "rarefind.execution.ray.host", folder, str(cpus)]
    errors = Path(folder, "host.log")
    with ExitStack() as stack:
        host = stack.enter_context(
            subprocess.Popen(
                [*command, "auto" if may_use_gpu else "cpu"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(errors.open("w")),
                env=os.environ | offline.private_ray_home(Path(folder)) | _SIGN_IN,
                start_new_session=True,  # Ctrl-C is for the driver, which then closes the pipe.
                text=True,
            )
        )
        stack.callback(private.reread_environment)
        variables = offline.NO_TELEMETRY | offline.RAY_ON_LOOPBACK | _SIGN_IN
        stack.enter_context(offline.environment(variables))
        private.reread_environment()
        answer = host.stdout.readline().strip() if host.stdout else ""
        if not answer or answer.startswith("error"):
            logs.logger.error("Ray did not start:\n%s", errors.read_text(errors="replace"))
            raise SearchError(
                f"Ray did not start ({answer or 'no answer'}). --workers 0 needs no Ray."
            )
        stack.enter_context(_connected(answer))
        yield


def _require_a_usable_ray() -> None:
    global _imported_ray_on_loopback
    if "ray" not in sys.modules:
        _imported_ray_on_loopback = True
    elif sys.modules["ray"].is_initialized():
        raise InputError(
            "This process is already connected to Ray. Pass address='auto' to search on that "
            "cluster, or workers=0 to search without Ray."
        )
    elif not (_imported_ray_on_loopback or private.is_known_release()):
        raise InputError(
            "This release of Ray cannot be kept on loopback once it has been imported. Search "
            "before you import it, or pass `address` or workers=0."
        )


@contextmanager
def given_ray(address: str) -> Iterator[None]:
    with offline.environment(offline.NO_TELEMETRY), ExitStack() as stack:
        import ray

        if not ray.is_initialized():
            try:
                _require_listener(address)
                stack.enter_context(_connected(address))
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                lines = [line.strip() for line in str(error).strip().splitlines()] or ["no answer"]
                # The versions that differ are on the lines after the first.
                reason = " ".join(lines[:6]) if "mismatch" in lines[0] else lines[0]
                raise InputError(
                    f"Cannot join the Ray cluster at {address}: {reason.rstrip('.')}."
                ) from None
        yield


def _require_listener(address: str) -> None:
    """Ray itself would retry a dead address for minutes."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address == "local":
        raise ValueError("leave `address` out to run on this machine")
    if "://" in address:
        raise ValueError(
            "rarefind does not run through Ray Client or the dashboard. From a node of the "
            "cluster, give the head's HOST:PORT; from elsewhere, use `rarefind launch ray-job`"
        )
    if address != "auto":
        place = urlsplit(f"//{address}")
        socket.create_connection((place.hostname, place.port or 6379), _CONNECT_SECONDS).close()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """Ray replaces the handlers of errors and of SIGTERM, and its threads print its warnings."""
    import ray

    hook, handler = sys.excepthook, signal.getsignal(signal.SIGTERM)
    earlier_threads = set(threading.enumerate())
    with ExitStack() as stack:
        ray_threads: set[threading.Thread] = set()
        stack.enter_context(
            logs.diverted(
                "stdout", "Ray", lambda: threading.current_thread() in ray_threads, echo=False
            )
        )
        stack.callback(ray.shutdown)
        with warnings.catch_warnings(action="ignore"):
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
        ray_threads.update(set(threading.enumerate()) - earlier_threads)
        sys.excepthook = hook
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
        yield
