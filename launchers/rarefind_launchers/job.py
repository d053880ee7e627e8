"""A job as text, and how it is handed to its cluster."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rarefind.errors import InputError, SearchError


@dataclass(frozen=True)
class Job:
    text: str
    suffix: str
    submitter: list[str]  # The command that takes the job's file as its last argument.
    study: str  # Where the results will be.
    notes: list[str]
    # Submits the command and returns what is then known: `job_id`, and `follow` or `study`.
    submit: Callable[[list[str]], dict[str, str]]

    def command(self, file: Path) -> list[str]:
        return [*self.submitter, str(file)]


def answer_of(command: list[str]) -> str:
    if not shutil.which(command[0]):
        raise InputError(
            f"There is no `{command[0]}` on this machine. The job is in {command[-1]}: "
            "submit it where there is one."
        )
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SearchError(f"{command[0]} refused {command[-1]}: {done.stderr.strip()}")
    return done.stdout.strip()
