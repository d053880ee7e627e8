"""Run a command, and turn what goes wrong into a message and an exit status."""

import errno
import json
import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from rarefind import allocation, devices
from rarefind.cli.streams import stdout_to_stderr
from rarefind.errors import InputError, RarefindError


def main(arguments: list[str]) -> int:
    started, hint = time.monotonic(), ""
    try:
        # Imported here, so that Ctrl-C during the imports ends as quietly as at any other time.
        from rarefind.api import Result
        from rarefind.cli.parser import parse

        command, options = parse(arguments)
        as_json = options.pop("json", False)
        if options.get("device") == "cpu":
            devices.hide_gpus()
        if command.resumable:
            hint = " Finished trials are saved, and the same command continues."
        if command.timed:
            options["started"] = started
        if command.show is None:
            command.run(**options)
            return 0
        with stdout_to_stderr():
            answer = command.run(**options)
        if isinstance(answer, Result):
            answer = answer.summary
        if as_json:
            print(json.dumps(answer))
        else:
            command.show(answer)
        if command.check:
            command.check(answer)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except RarefindError as error:
        print(f"rarefind: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        said = str(error)
        if error.errno and error.errno in (errno.ENOSPC, errno.EDQUOT):
            said = f"{os.strerror(error.errno)}.{hint}"
        print(f"rarefind: {said}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"rarefind: Stopped.{hint}", file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def run() -> NoReturn:
    allocation.collect_garbage_rarely()
    allocation.let_idle_threads_sleep()
    terminated = False

    def on_sigterm(*_: object) -> None:
        # Both Slurm and a job's script may send the signal. The second must not cut saving short.
        nonlocal terminated
        if not terminated:
            terminated = True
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
