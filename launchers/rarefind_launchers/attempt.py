"""One attempt at a job, on the cluster: a rarefind command, with the time that the job has left."""

import argparse
import os
import socket
import sys
from collections.abc import Iterable

from rarefind import offline
from rarefind.config.settings import CallSettings, validated
from rarefind.errors import InputError
from rarefind.record.folder import StudyFolder
from rarefind.tracking.sharing import LAUNCHED

RESULTS = "Results will be in "
_SECONDS_TO_DELIVER_ONLY = 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", type=float, required=True, help="when the job was written")
    parser.add_argument("--chdir", default=".", metavar="DIR")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    os.chdir(options.chdir)
    os.environ.update(offline.NO_TELEMETRY | {LAUNCHED: "1"})
    try:
        command = _with_the_time_left(options.command, options.since)
    except InputError as error:
        print(f"rarefind: {error}", file=sys.stderr)
        sys.exit(2)
    # The command takes this process's place, and so gets the job's signals and gives its status.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "rarefind", *command])


def _with_the_time_left(command: list[str], since: float) -> list[str]:
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("--study", "--out", dest="folder", required=True)
    flags.add_argument("--time")
    asked, _ = flags.parse_known_args(command)
    folder = StudyFolder(asked.folder)
    print(f"{RESULTS}{socket.gethostname()}:{folder.path}", file=sys.stderr, flush=True)
    budget = validated(CallSettings, {"time": asked.time}).time
    if not (budget and folder.exists() and (spent := seconds_searched(folder, since))):
        return command
    print(f"Earlier attempts used {spent:.0f} of the job's {budget:.0f} s.", file=sys.stderr)
    return [*command, f"--time={max(budget - spent, _SECONDS_TO_DELIVER_ONLY)}"]


def seconds_searched(folder: StudyFolder, since: float) -> float:
    """By the journal, which survives any kill and leaves out the time spent in a queue."""
    from rarefind.record.journal import Journal

    trials = (t for each in folder.with_outer() for t in Journal(each.journal_file).trials())
    return _covered((trial.started, trial.ended) for trial in trials if trial.started >= since)


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


if __name__ == "__main__":
    main()
