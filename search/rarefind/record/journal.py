"""The Optuna journal. A trial enters it as one line on finishing, so none is half there."""

import json
import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.storages.journal._file import BaseJournalFileLock
from optuna.study import StudyDirection
from optuna.trial import TrialState, create_trial

from rarefind.record.trial import Trial

STUDY_NAME = "rarefind"
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class _DriverIsAlone(BaseJournalFileLock):
    """The study's own lock admits one writer. Optuna's lock file would outlive a killed one."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


class Journal:
    def __init__(self, path: Path) -> None:
        self._storage = JournalStorage(JournalFileBackend(str(path), _DriverIsAlone()))
        self._trials: list[Trial] = []

    @classmethod
    def create(cls, path: Path, sign: int) -> None:
        path.unlink(missing_ok=True)
        direction = StudyDirection.MAXIMIZE if sign > 0 else StudyDirection.MINIMIZE
        cls(path)._storage.create_new_study([direction], STUDY_NAME)

    @classmethod
    def for_writing(cls, path: Path) -> "Journal":
        """Cut off a last line that a crash left unfinished, which would spoil the next."""
        os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
        return cls(path)

    def trials(self) -> list[Trial]:
        """All trials so far, with any that another process has added since the last call."""
        for frozen in self._storage.get_all_trials(0, deepcopy=False)[len(self._trials) :]:
            self._trials.append(Trial(**frozen.user_attrs))
        return self._trials

    def append(self, trial: Trial, distributions: Mapping[str, BaseDistribution]) -> None:
        frozen = create_trial(
            state=_STATES[trial.state],
            value=trial.value,
            params={key: as_choice(value) for key, value in trial.params.items()},
            distributions=dict(distributions),
            user_attrs=vars(trial),
            intermediate_values=dict(enumerate(trial.glances)),
            constraints={"limits": trial.shortfall} if trial.state == "complete" else None,
        )
        frozen.datetime_start = datetime.fromtimestamp(trial.started)
        frozen.datetime_complete = datetime.fromtimestamp(trial.ended)
        self._storage.create_new_trial(0, frozen)


def as_choice(value: Any) -> Any:
    """Optuna's choices are single values, so a list or a mapping goes in as JSON."""
    return json.dumps(value) if isinstance(value, list | dict) else value
