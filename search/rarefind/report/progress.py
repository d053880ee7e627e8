"""Live progress on standard error: one moving line in a terminal, a line now and then in a log."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from rich.live import Live
from rich.spinner import Spinner

from rarefind.record.folder import StudyFolder
from rarefind.record.trial import Trial
from rarefind.report import sentences
from rarefind.report.terminal import make_console, plain, short_path

_SECONDS_BETWEEN_LOG_LINES = 10


@dataclass(frozen=True)
class Snapshot:
    doing: str
    states: Mapping[str, int]
    target: float
    best: Trial | None
    end: float


class Progress:
    def __init__(self, folder: StudyFolder, *, visible: bool) -> None:
        self._folder, self._manifest = folder, folder.manifest()
        self._console = make_console(stderr=True, quiet=not visible, force_jupyter=False)
        self._snapshot = Snapshot("starting", {}, math.inf, None, math.inf)
        self._first: tuple[float, int] | None = (
            None  # When this phase began, and the trials by then.
        )
        self._logged = time.monotonic()
        self._spinner = Spinner("dots")
        self._live = Live(console=self._console, get_renderable=self._spun, transient=True)
        self._is_live = visible and self._console.is_terminal

    def __enter__(self) -> Self:
        manifest = self._manifest
        self._console.print(
            plain(f"{manifest['name']}: {sentences.data_overview(manifest['data'])}")
        )
        for note in manifest["warnings"]:
            self._console.print(plain(f"Note: {note}", "yellow"))
        self._console.print(plain(f"Study: {short_path(self._folder.path)}"), soft_wrap=True)
        if self._is_live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        self._console.print()

    def update(self, snapshot: Snapshot) -> None:
        now, done = time.monotonic(), sum(snapshot.states.values())
        changed, self._snapshot = snapshot.doing != self._snapshot.doing, snapshot
        if changed:
            self._first = now, done
        if not self._is_live and (changed or now - self._logged >= _SECONDS_BETWEEN_LOG_LINES):
            self._console.print(plain(self._line()), soft_wrap=True)
            self._logged = now

    def _spun(self) -> Spinner:
        self._spinner.text = plain(self._line())
        return self._spinner

    def _line(self) -> str:
        snapshot, now = self._snapshot, time.monotonic()
        done, failed = sum(dict(snapshot.states).values()), snapshot.states.get("failed")
        total = f"/{snapshot.target:.0f}" if math.isfinite(snapshot.target) else ""
        parts = [
            snapshot.doing,
            f"{done}{total} trials" + (f" ({failed} failed)" if failed else ""),
        ]
        if (best := snapshot.best) and best.value is not None:
            metric = sentences.metric_name(
                self._manifest["metric"], len(self._manifest["data"]["classes"])
            )
            outside = ", outside the limits" if best.shortfall else ""
            parts.append(f"best {metric} {sentences.number(best.value)} ({best.title}{outside})")
        left = snapshot.end - now
        if self._first and done > self._first[1]:
            pace = (now - self._first[0]) / (done - self._first[1])
            left = min(left, pace * (snapshot.target - done))
        if math.isfinite(left):
            parts.append(f"{str(timedelta(seconds=round(max(left, 0)))).removeprefix('0:')} left")
        return " | ".join(parts)
