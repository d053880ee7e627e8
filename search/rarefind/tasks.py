"""What passes between the driver and its workers, and what work the scheduler is offered."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol


class Task(Protocol):
    def run(self, workspace: Any) -> tuple[object, object]:
        """The result, and a bulky by-product that the driver may fetch later."""


@dataclass(frozen=True)
class Attempt:
    seconds: float
    value: Any = None
    error: str | None = None
    traceback: str | None = None
    stages: dict[str, float] | None = None


@dataclass(frozen=True)
class Outcome:
    task: Task
    attempt: Attempt
    handle: object = None  # For `Executor.fetch`.
    # Why the task did not end by itself. A worker is `evicted` when its whole node goes.
    mishap: Literal["timeout", "lost", "evicted"] | None = None


@dataclass
class TimeLimit:
    """The computing time that some tasks have between them, such as those of one trial."""

    seconds: float = math.inf
    spent: float = 0.0
    is_cancelled: bool = False  # Then their results are no longer wanted.

    @property
    def left(self) -> float:
        return self.seconds - self.spent


@dataclass(eq=False)
class Order:
    """A task, and what to do with its last outcome once the scheduler is done retrying."""

    task: Task
    on_done: Callable[[Outcome], None]
    limit: TimeLimit = field(default_factory=TimeLimit)
    cache_key: Hashable = None  # Tasks with the same key are quicker on the same worker.
    name: str | None = None  # The same after a resume, to count the times it crashed the driver.
    is_sent: bool = False
    on_gpu: bool = False
    workers_lost: int = 0


class Capacity(Protocol):
    """What a job may know of the workers."""

    @property
    def workers(self) -> int: ...

    @property
    def cores(self) -> int: ...

    @property
    def gpu_workers(self) -> int: ...

    def share[T](self, value: T) -> Callable[[], T]:
        """A function that tasks can carry, and that gives them the value."""


class Job(Protocol):
    @property
    def prefers_gpu(self) -> bool: ...

    def offers(self, capacity: Capacity) -> Iterator[Order]:
        """Orders that may go now, the most urgent first. It is asked only when a worker is free.

        One of them is sent: the first, if that has no `cache_key`.
        """
