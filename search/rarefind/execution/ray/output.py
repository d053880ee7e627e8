"""What a worker prints goes to a file on its node, from where the driver gets it for the log."""

import faulthandler
import os
import sys
import tempfile
from pathlib import Path

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rarefind.logs import LONGEST_ENTRY

_SECONDS_TO_FETCH = 15


def new_file(suffix: str) -> str:
    """Beside Ray's own logs on this node, so that it goes when they do."""
    context = ray.get_runtime_context()
    folder = Path(context.get_temp_dir(), context.get_session_name())
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(suffix, "rarefind-", folder)
    os.close(descriptor)
    return name


def capture() -> str:
    """Send this process's output, that of compiled code and of a crash too, to a new file."""
    file = new_file(".log")
    with Path(file).open("ab") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    faulthandler.enable(2, all_threads=False)
    return file


def take(file: str) -> str:
    """The end of what was printed since the last call."""
    sys.stdout.flush()
    sys.stderr.flush()
    with Path(file).open("rb+") as stream:
        if not (size := stream.seek(0, os.SEEK_END)):
            return ""
        stream.seek(max(size - LONGEST_ENTRY, 0))
        text = stream.read().decode(errors="replace")
        stream.truncate(0)
    return text.strip()


def take_from_node(node: str, file: str) -> str:
    """The output of a worker that has died or hangs, read by a task on its node."""
    there = NodeAffinitySchedulingStrategy(node, soft=False)
    answer = ray.remote(num_cpus=0, max_retries=0, scheduling_strategy=there)(take).remote(file)
    try:
        return ray.get(answer, timeout=_SECONDS_TO_FETCH)
    except RayError:
        ray.cancel(answer)
        return ""
