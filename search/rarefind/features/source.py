"""What a feature source is: one way to turn columns into more features for a learner.

A source works in two steps, and may skip either. Work that needs no fitting is done once for all
trials and gives *blocks*, which the model's `Encoder` makes again for new rows. What must be learnt
from training rows is fitted inside each fold and gives a `Transform`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Protocol

from rarefind.arrays import Array, Memo
from rarefind.config.configuration import USE, Options
from rarefind.config.parameter import Parameter, parse_parameter
from rarefind.config.settings import CallSettings, Settings
from rarefind.config.space import Component
from rarefind.data.table import Table
from rarefind.features.fitted import Encoder, Inputs, Transform
from rarefind.tasks import Job


@dataclass(frozen=True)
class FoldRows:
    """The training rows of one fold."""

    table: Table
    rows: Array
    inputs: Inputs  # Of these rows alone.
    parts: Array  # Of each row, for what must be learnt out of fold: see `inner_parts`.
    seed: int
    memo: Memo  # Shared by the trials that train on the same rows.

    @property
    def labels(self) -> Array:
        return self.table.labels[self.rows]


@dataclass(frozen=True)
class StudyContext:
    """The study and the call that a source works for."""

    table: Table
    settings: Settings
    call: CallSettings
    folder: Path  # For what the study must keep of the source's work.
    weight_digests: Mapping[str, str]
    is_grid: bool
    is_shipped_space: bool


class Extraction(Job, Protocol):
    """Blocks that take long to make. Workers make them while trials run on those that are ready."""

    ready: list[Options]  # The options whose blocks are all here.

    @property
    def is_busy(self) -> bool: ...

    @property
    def progress(self) -> tuple[str, str]:
        """What is being made, and how far it has got."""

    def closest(self, options: Options) -> Options:
        """Of the ready options, those most like these."""

    def forget_sent(self) -> None:
        """The orders that are out will not come back."""


def optional(given: Component, usual: Options, *, is_grid: bool) -> Component | None:
    """The parameters of a source that has a `use`: what the space gives, over `usual`.

    A grid runs exactly what it names, so it has the source only if it names it.
    """
    if is_grid and not given.parameters:
        return None
    defaults = {name: parse_parameter(name, spec) for name, spec in usual.items()}
    if is_grid:
        defaults = {name: Parameter((p.middle(),)) for name, p in defaults.items()}
        defaults[USE] = Parameter((True,))
    parameters = defaults | given.parameters
    if not any((use := parameters.pop(USE)).choices):
        return None
    others = {name: replace(p, when={USE: [True]}) for name, p in parameters.items()}
    return Component({USE: use} | others)


class FeatureSource:
    """Class methods run anywhere. An instance lives in the driver, for one call of a study."""

    name: ClassVar[str]  # The prefix of its parameters, and its key under a space's `features`.
    title: ClassVar[str]  # What a report calls its features.
    stored: ClassVar[tuple[type, ...]] = ()  # Its dataclasses that a model file may hold.
    allows_screening: ClassVar[bool] = True  # Of the table's own columns.
    extraction: Extraction | None = None

    @classmethod
    def check(cls, given: Component) -> None:
        """Refuse what a space says of this source, if it cannot work."""
        raise NotImplementedError

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        """Its parameters for this table, or None if the table has nothing for it.

        A search starts with each parameter's `middle()`, and then tries its other choices on the
        leading trial. A trial whose `use` is false goes without the source.
        """
        raise NotImplementedError

    @classmethod
    def weight_digests(cls, searched: Component, place: str | None) -> dict[str, str]:
        """Find any pretrained weights, before the study starts."""
        return {}

    @classmethod
    def withheld(cls, table: Table) -> list[int]:
        """The table's columns that no learner may see as they stand, used or not."""
        return []

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[Transform, Array] | None:
        """The transform, and the features of the fold's own rows. None adds no features.

        A training row's features must not show its own label, even where `apply` would.
        """
        raise NotImplementedError

    @classmethod
    def variants(cls, inputs: Inputs, options: Options) -> tuple[Array, Inputs] | None:
        """More rows to train on: the place of the row that each varies, and their inputs."""
        return None

    def __init__(self, searched: Component, context: StudyContext) -> None:
        self.component, self.context = searched, context

    def every_option(self) -> list[Options]:
        """In the order in which a grid should take them."""
        return list(self.component.combinations())

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        """How to get each block that `fit` needs, with a row for every row of the table."""
        return {}

    def variant_blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        """The same for the blocks that only `variants` needs."""
        return {}

    def width(self, options: Options) -> int:
        """About how many features it adds."""
        raise NotImplementedError

    def seconds(self, options: Options, rows: float) -> float:
        """What `fit` costs on one core. From a formula, so that a seed gives the same study."""
        return 0.0

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> Encoder | None:
        """What makes the blocks of the model's members for new rows.

        A model that is only `for_estimate` never predicts, so it may leave out what is large.
        """
        return None

    def account(self, used: Sequence[Options]) -> dict[str, object]:
        """Entries for the study's result."""
        return {}

    def notes(self) -> Iterator[str]:
        return iter(())
