"""What history is made of: the columns that are followed, and the windows."""

from dataclasses import dataclass
from functools import cached_property

from rarefind.data.clock import Clock
from rarefind.data.columns import Column
from rarefind.data.event_log import Coder
from rarefind.data.labels import Label


@dataclass(frozen=True)
class Quantity:
    """A column of numbers. Its centre and unit place it on the grid that sums are exact on."""

    column: Column
    centre: float
    unit: float
    is_size: bool  # It is never negative, so its ratio to its past means something.


@dataclass(frozen=True)
class Recipe:
    clock: Clock
    coders: list[Coder]  # The entities, and then the categories.
    entities: int
    quantities: list[Quantity]
    target: str
    classes: list[Label]
    common: int
    delay: int | None  # The ticks that a label takes to arrive. With None, no label is used.
    windows: list[int]  # In ticks, from the shortest.

    @property
    def reach(self) -> int:
        """How far back a row looks, but for its entity's first and last rows."""
        return self.windows[-1] + (self.delay or 0)

    @cached_property
    def spans(self) -> list[str]:
        return list(map(self.clock.words, self.windows))

    @cached_property
    def time_unit(self) -> tuple[str, float]:
        return self.clock.unit(self.windows[0])

    @cached_property
    def blocks(self) -> list[str]:
        """The name of each entity's block of features."""
        windows = " ".join(map(str, self.windows))
        return [f"history of {coder.name} over {windows}" for coder in self.coders[: self.entities]]
