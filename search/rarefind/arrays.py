"""Type names shared across the package."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# Returns what `make()` gave for this key before, or calls it now.
Memo: TypeAlias = Callable[[Hashable, Callable[[], Any]], Any]


def no_memo(key: Hashable, make: Callable[[], Any]) -> Any:
    return make()
