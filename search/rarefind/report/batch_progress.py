"""One view of a whole batch: a line for each finished study, and those under way below."""

import math
import time
from collections.abc import Callable
from typing import Any

from rarefind.report import sentences
from rarefind.report.progress import LiveView, Snapshot, time_left


class BatchProgress(LiveView):
    def __init__(self, name: str, studies: int, *, visible: bool) -> None:
        super().__init__(visible=visible)
        self._name, self._studies, self._began = name, studies, time.monotonic()
        self._active: dict[str, Snapshot] = {}
        self._done = self._failed = self._worked_on = 0

    def of(self, label: str) -> Callable[[Snapshot], None]:
        def update(snapshot: Snapshot) -> None:
            self._active[label] = snapshot
            self.log_if_due()

        return update

    def finished(self, label: str, outcome: dict[str, Any]) -> None:
        self._worked_on += self._active.pop(label, None) is not None
        self._done += 1
        start = f"[{self._done}/{self._studies}] {label}:"
        if "error" in outcome:
            self._failed += 1
            self.say(f"{start} failed. {outcome['error']}", "red")
            return
        summary = outcome["summary"]
        metric = sentences.metric_name(summary["metric"], len(summary["data"]["classes"]))
        held = (summary["holdout"] or {}).get(summary["metric"])
        score = (
            f"holdout {metric} {sentences.number(held['value'])}"
            if held
            else f"cross-validated {metric} {sentences.number(summary['best']['cv'])}"
        )
        self.say(f"{start} {score} ({sentences.trial_counts(summary['trials'])})")

    def lines(self) -> list[str]:
        pace = (time.monotonic() - self._began) / self._worked_on if self._worked_on else math.inf
        failed = f" ({self._failed} failed)" if self._failed else ""
        head = f"{self._name}: {self._done}/{self._studies} studies{failed}"
        active = [
            f"{label}: {snapshot.described()}" for label, snapshot in self._active.copy().items()
        ]
        return [head + time_left(pace * (self._studies - self._done)), *active[:8]]
