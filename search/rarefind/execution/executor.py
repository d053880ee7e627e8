"""The boundary between the driver and its workers, and the worker that lives in the driver."""

import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Protocol

from rarefind import devices, logs
from rarefind.evaluation.workspace import Machine, Problem, Workspace
from rarefind.execution.resources import local_allowance
from rarefind.tasks import Attempt, Outcome, Task

_FEEDERS = {("xgboost", "DataIter"), ("catboost", "Pool")}


def logged(outcome: Outcome, printed: str = "") -> Outcome:
    """Put in the study's log what a task printed, and how it failed if it did."""
    task, attempt = outcome.task, outcome.attempt
    numbers = ", ".join(f"{k} {v}" for k, v in vars(task).items() if isinstance(v, int))
    name = f"{type(task).__name__}({numbers})"
    if printed:
        logs.logger.info("The worker printed, in %s:\n%s", name, printed)
    if outcome.mishap or attempt.error:
        reason = attempt.error or f"It ran out of time after {attempt.seconds:.1f} s."
        logs.logger.warning("%s did not finish. %s\n%s", name, reason, attempt.traceback or "")
    return outcome


class Executor(Protocol):
    @property
    def workers(self) -> int: ...

    @property
    def cores(self) -> int: ...

    @property
    def gpu_workers(self) -> int: ...

    def share(self, value: Any) -> Callable[[], Any]:
        """A function that tasks can carry, and that gives them the value."""

    def has_room(self, *, on_gpu: bool = False) -> bool:
        """Reserve a worker, if one is free, until `submit` uses it or `collect` is called.

        Other studies share the workers, and could otherwise take it between the two calls.
        """

    def next_worker(self) -> object:
        """Which worker `submit` will use, once there is room."""

    def submit(self, task: Task, *, seconds: float, on_gpu: bool = False) -> None:
        """Start a task, to be stopped if it takes longer than `seconds`."""

    def collect(self, *, timeout: float) -> list[Outcome]:
        """Whatever has finished. A lost worker is an outcome, not an exception."""

    def fetch(self, handles: list[Any]) -> list[Any] | None:
        """The by-products of earlier tasks, or None if any is lost."""

    def abandon(self) -> None:
        """Stop every running task and forget it."""

    def stand_aside(self) -> None:
        """Leave the workers to other studies."""


class InProcess:
    workers, gpu_workers = 1, 0

    def __init__(self, problem: Problem, use: devices.DeviceUse, *, may_use_gpu: bool) -> None:
        allowance = local_allowance(problem.table, workers=1)
        self.cores, self._device_use = allowance.cores, use
        may_use_gpu = may_use_gpu and devices.gpu_is_present()
        machine = Machine(threads=allowance.threads, cores=self.cores, may_use_gpu=may_use_gpu)
        self._workspace = Workspace(problem, machine)
        self._waiting: tuple[Task, float] | None = None

    def share(self, value: Any) -> Callable[[], Any]:
        return lambda: value

    def has_room(self, *, on_gpu: bool = False) -> bool:
        return self._waiting is None

    def next_worker(self) -> object:
        return self

    def submit(self, task: Task, *, seconds: float, on_gpu: bool = False) -> None:
        self._waiting = task, seconds

    def collect(self, *, timeout: float) -> list[Outcome]:
        if self._waiting is None:
            return []
        (task, seconds), self._waiting = self._waiting, None
        started = time.monotonic()
        devices.take_use()  # What this process did before is not the study's.
        try:
            with logs.as_a_worker(), _alarm(seconds):
                outcome = Outcome(task, *self._workspace.attempt(task))
        except _OutOfTime:
            attempt = Attempt(time.monotonic() - started, traceback=traceback.format_exc())
            outcome = Outcome(task, attempt, mishap="timeout")
        self._device_use.add(devices.take_use())
        return [logged(outcome)]

    def fetch(self, handles: list[Any]) -> list[Any] | None:
        return handles

    def abandon(self) -> None:
        self._waiting = None

    stand_aside = abandon


class _OutOfTime(BaseException):
    """Not an `Exception`, so that no estimator's own handler swallows it."""


def _would_drop_an_error(frame: FrameType | None) -> bool:
    """A finaliser does. So does compiled code that reads its rows through Python, and may crash."""
    callers = [caller for caller, _ in traceback.walk_stack(frame)]
    if any(caller.f_code.co_name == "__del__" for caller in callers):
        return True
    kinds = (kind for caller in callers for kind in type(caller.f_locals.get("self")).__mro__)
    return any((kind.__module__.partition(".")[0], kind.__name__) in _FEEDERS for kind in kinds)


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Interrupt Python code in the main thread. Compiled code is stopped when it returns."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    has_rung = False

    def ring(_: int, frame: FrameType | None) -> None:
        nonlocal has_rung
        if not _would_drop_an_error(frame):
            has_rung = True
            raise _OutOfTime
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    handler = signal.signal(signal.SIGALRM, ring)
    earlier = signal.setitimer(signal.ITIMER_REAL, min(max(seconds, 1e-3), 1e8))
    try:
        yield
    except KeyboardInterrupt:
        if has_rung:  # CatBoost reports whatever a signal's handler raises as Ctrl-C.
            raise _OutOfTime from None
        raise
    else:
        if has_rung:  # Something swallowed the error, so the result cannot be trusted.
            raise _OutOfTime
    finally:
        signal.setitimer(signal.ITIMER_REAL, *earlier)
        signal.signal(signal.SIGALRM, handler)
