"""Type names shared across the package."""

from collections.abc import Callable, Hashable
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]

# Returns what `make()` gave for this key before, or calls it now.
type Memo = Callable[[Hashable, Callable[[], Any]], Any]


def no_memo(key: Hashable, make: Callable[[], Any]) -> Any:
    return make()
