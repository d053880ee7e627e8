"""Run a command, and turn what goes wrong into a message and an exit status."""

import errno
import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from rarefind import allocation
from rarefind.errors import InputError, RarefindError


def main(arguments: list[str]) -> int:
    started = time.monotonic()
    resumable = arguments[:1] in (["run"], ["resume"], ["batch"])
    hint = " Finished trials are saved, and the same command continues." if resumable else ""
    try:
        from rarefind.cli import commands
        from rarefind.cli.parser import parse

        options = vars(parse(arguments))
        commands.dispatch(options.pop("command"), options, started)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (RarefindError, OSError) as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        said = f"{os.strerror(error.errno)}.{hint}" if is_full else error  # type: ignore[union-attr, arg-type]
        print(f"rarefind: {said}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print(f"rarefind: Stopped.{hint}", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def run() -> NoReturn:
    allocation.collect_garbage_rarely()
    terminated = []

    def on_sigterm(*_: object) -> None:
        terminated.append(True)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, on_sigterm)
    # A shell starts a background job with Ctrl-C ignored; a script may still send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
    # All is closed by now, and unloading the numerical libraries would take half a second.
    os._exit(128 + signal.SIGTERM if terminated else status)
