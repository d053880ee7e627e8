"""Keep the results of costly stages, within a bound on memory."""

import pickle
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any

from scipy.sparse import issparse


class StageCache:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self.bytes = most_bytes, 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def __call__(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key in self._entries:
            self._entries.move_to_end(key)
            return self._entries[key][0]
        value = make()
        self._entries[key] = value, (size := _size(value))
        self.bytes += size
        while self.bytes > self._most_bytes:
            self.bytes -= self._entries.popitem(last=False)[1][1]
        return value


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
