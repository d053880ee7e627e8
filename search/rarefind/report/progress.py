"""Live progress on standard error: a moving view in a terminal, a line now and then in a log."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from rich.console import Group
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
    detail: str = ""  # How far `doing` has got.

    @property
    def done(self) -> int:
        return sum(dict(self.states).values())

    def described(self, metric: str = "") -> str:
        total = f"/{self.target:.0f}" if math.isfinite(self.target) else ""
        failed = f" ({self.states['failed']} failed)" if self.states.get("failed") else ""
        text = f"{self.doing}{self.detail} | {self.done}{total} trials{failed}"
        if (best := self.best) and best.value is not None:
            outside = ", outside the limits" if best.shortfall else ""
            text += f" | best {metric}{sentences.number(best.value)} ({best.title}{outside})"
        return text


def time_left(seconds: float) -> str:
    if not math.isfinite(seconds):
        return ""
    return f" | {str(timedelta(seconds=round(max(seconds, 0)))).removeprefix('0:')} left"


class LiveView:
    def __init__(self, *, visible: bool) -> None:
        self._console = make_console(stderr=True, quiet=not visible)
        self._logged, self._spinner = time.monotonic(), Spinner("dots")
        self._live: Live | None = None

    def lines(self) -> list[str]:
        raise NotImplementedError

    def __enter__(self) -> Self:
        if self._console.is_terminal and not self._console.quiet:
            self._live = Live(console=self._console, get_renderable=self._rendered, transient=True)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
        self._console.print()

    def say(self, text: str, style: str = "") -> None:
        self._console.print(plain(text, style), soft_wrap=True)

    def log_if_due(self, *, now: bool = False) -> None:
        if not self._live and (
            now or time.monotonic() - self._logged >= _SECONDS_BETWEEN_LOG_LINES
        ):
            self._logged = time.monotonic()
            self.say(" | ".join(self.lines()[:2]))

    def _rendered(self) -> Group:
        first, *rest = self.lines()
        self._spinner.text = plain(first)
        return Group(self._spinner, *(plain(f"  {line}", "dim") for line in rest))


class StatusLine(LiveView):
    _text = "reading"

    def update(self, text: str) -> None:
        self._text = text
        self.log_if_due()

    def lines(self) -> list[str]:
        return [self._text]


class Progress(LiveView):
    def __init__(self, folder: StudyFolder, *, visible: bool) -> None:
        super().__init__(visible=visible)
        manifest = folder.manifest()
        self._metric = sentences.metric_name(manifest["metric"], len(manifest["data"]["classes"]))
        self._snapshot = Snapshot("starting", {}, math.inf, None, math.inf)
        self._phase = time.monotonic(), 0  # When it began, and the trials by then.
        self.say(f"{manifest['name']}: {sentences.data_overview(manifest['data'])}")
        for note in manifest["warnings"]:
            self.say(f"Note: {note}", "yellow")
        self.say(f"Study: {short_path(folder.path)}")

    def update(self, snapshot: Snapshot) -> None:
        changed, self._snapshot = snapshot.doing != self._snapshot.doing, snapshot
        if changed:
            self._phase = time.monotonic(), snapshot.done
        self.log_if_due(now=changed)

    def lines(self) -> list[str]:
        snapshot, now, (began, done_then) = self._snapshot, time.monotonic(), self._phase
        left, done = snapshot.end - now, snapshot.done
        if done > done_then:
            left = min(left, (now - began) / (done - done_then) * (snapshot.target - done))
        return [snapshot.described(f"{self._metric} ") + time_left(left)]
