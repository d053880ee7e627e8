"""The Optuna journal. A trial enters it as one line on finishing, so none is half there.

Optuna writes the lines. They are read without it, which is ten times faster than its replay.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from rarefind.errors import SearchError
from rarefind.record.trial import Trial

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution


class Journal:
    def __init__(self, path: str | Path) -> None:
        self._path, self._read_to = Path(path), 0
        self._trials: list[Trial] = []

    @classmethod
    def create(cls, path: Path, sign: int) -> None:
        from rarefind.record.journal_lines import study_line

        path.unlink(missing_ok=True)
        cls(path)._write(study_line(sign))

    @classmethod
    def for_writing(cls, path: Path) -> Journal:
        """Cut off a last line that a crash left unfinished, which would spoil the next."""
        (journal := cls(path)).trials()
        os.truncate(path, journal._read_to)
        return journal

    def trials(self) -> list[Trial]:
        """All trials so far, with any that another process has added since the last call."""
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in (line for line in file if line.endswith(b"\n")):
                try:
                    entry = json.loads(line)
                except ValueError:
                    if file.peek(1):
                        raise SearchError(f"{self._path} is damaged before its end.") from None
                    break
                if "proposal" in entry.get("user_attrs", ()):
                    self._trials.append(Trial(**entry["user_attrs"]))
                self._read_to += len(line)
        return self._trials

    def append(self, trial: Trial, distributions: Mapping[str, BaseDistribution]) -> None:
        from rarefind.record.journal_lines import trial_line

        self._write(trial_line(trial, distributions))

    def _write(self, line: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
