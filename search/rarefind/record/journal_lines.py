"""A study and its trials as lines of Optuna's journal."""

import json
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from optuna.distributions import BaseDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend
from optuna.study import StudyDirection
from optuna.trial import TrialState, create_trial

from rarefind.record.trial import Trial

STUDY_NAME = "rarefind"
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class _Scratch(BaseJournalBackend):
    """A journal in memory, with a study in it."""

    def __init__(self, sign: int) -> None:
        self._entries: list[dict[str, Any]] = []
        self.storage = JournalStorage(self)
        direction = StudyDirection.MAXIMIZE if sign > 0 else StudyDirection.MINIMIZE
        self.storage.create_new_study([direction], STUDY_NAME)

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        return self._entries[log_number_from:]

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self._entries += logs

    def last_line(self) -> bytes:
        return json.dumps(self._entries[-1], separators=(",", ":")).encode() + b"\n"


def study_line(sign: int) -> bytes:
    return _Scratch(sign).last_line()


def trial_line(trial: Trial, distributions: Mapping[str, BaseDistribution]) -> bytes:
    frozen = create_trial(
        state=_STATES[trial.state],
        value=trial.value,
        params={key: as_choice(value) for key, value in trial.params.items()},
        distributions=dict(distributions),
        user_attrs={field.name: getattr(trial, field.name) for field in fields(trial)},
        intermediate_values=dict(enumerate(trial.glances)),
        constraints={"limits": trial.shortfall} if trial.state == "complete" else None,
    )
    frozen.datetime_start = datetime.fromtimestamp(trial.started)
    frozen.datetime_complete = datetime.fromtimestamp(trial.ended)
    (scratch := _Scratch(1)).storage.create_new_trial(0, frozen)
    return scratch.last_line()


def as_choice(value: Any) -> Any:
    """Optuna's choices are single values, so a list or a mapping goes in as JSON."""
    return json.dumps(value) if isinstance(value, list | dict) else value
