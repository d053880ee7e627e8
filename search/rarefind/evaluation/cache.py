"""Keep the results of costly stages, within a bound on memory."""

import pickle
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from scipy.sparse import issparse

_FULL = 0.95  # After making room, so that not every new entry needs a sort.


@dataclass
class _Entry:
    value: Any
    size: int
    worth: float  # The seconds that a byte of it saves.
    priority: float = 0.0


class StageCache:
    """What is cheap to make again for its size goes first, and the rest ages.

    Trials pass over the folds in turn, so if the oldest went first, a full cache would never hit.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self.bytes, self._age = most_bytes, 0, 0.0
        self._entries: dict[Hashable, _Entry] = {}

    def __call__(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if not (entry := self._entries.get(key)):
            started = time.perf_counter()
            value = make()
            seconds, size = time.perf_counter() - started, _size(value)
            entry = self._entries[key] = _Entry(value, size, seconds / max(size, 1))
            self.bytes += size
        entry.priority = self._age + entry.worth
        if self.bytes > self._most_bytes:
            self._make_room()
        return entry.value

    def _make_room(self) -> None:
        for key, entry in sorted(self._entries.items(), key=lambda item: item[1].priority):
            del self._entries[key]
            self.bytes, self._age = self.bytes - entry.size, entry.priority
            if self.bytes <= _FULL * self._most_bytes:
                break


def _size(value: Any) -> int:
    if callable(value):  # A way back to this cache.
        return 0
    if issparse(value):
        return 2 * value.data.nbytes
    if is_dataclass(value):
        return sum(_size(getattr(value, field.name)) for field in fields(value))
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    # A fitted learner has no size of its own to give.
    return 100 + (value.nbytes if hasattr(value, "nbytes") else len(pickle.dumps(value)))
