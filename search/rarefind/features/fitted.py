"""The parts of a feature source that a model stores, and the rows that they work on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self, runtime_checkable

import numpy as np

from rarefind.arrays import Array
from rarefind.config.settings import PredictSettings
from rarefind.data.positions import Trained
from rarefind.readers.conventions import Conventions
from rarefind.readers.raw_table import RawTable


@dataclass(frozen=True)
class Inputs:
    """Some rows: the table's columns as numbers, and the sources' blocks by name."""

    values: Array
    blocks: Mapping[str, Array] = field(default_factory=dict)  # Dense or sparse.

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> Inputs:
        return Inputs(self.values[rows], {name: block[rows] for name, block in self.blocks.items()})


@dataclass(frozen=True)
class Feature:
    name: str  # In the user's terms.
    columns: tuple[str, ...]  # The raw columns that it comes from.
    is_category: bool = False  # Then it holds codes, which nothing may interpolate.
    saying: Sequence[str] = ()  # The words before and after its value, if not its name.
    is_looked_up: bool = False  # Then it has a few values for each level, and none between them.


class Transform(Protocol):
    """What a source learnt from one fold."""

    def apply(self, inputs: Inputs) -> Array:
        """Rows by features. NaN is missing."""

    def features(self) -> list[Feature]: ...


@runtime_checkable
class Telling(Protocol):
    """A transform whose features mean something to a reader of reasons."""

    def tell(self, place: int, inputs: Inputs) -> list[str]:
        """One of its features in words, for each row."""


def figure(number: float, digits: int = 3) -> str:
    """A number in a sentence. Whole digits are all kept."""
    if np.isnan(number):
        return "unknown"
    return f"{number:,.0f}" if 10**digits - 1 < abs(number) < 1e15 else f"{number + 0:.{digits}g}"


def widened(inputs: Inputs, transforms: Sequence[Transform]) -> Array:
    """The table's columns, and then each transform's features."""
    if not transforms:
        return inputs.values
    return np.hstack([inputs.values, *(transform.apply(inputs) for transform in transforms)])


@dataclass(frozen=True)
class Request:
    """What a model was asked to score."""

    data: object
    how: PredictSettings
    model: Trained


@dataclass(frozen=True)
class Piece:
    """Some of a request's rows, on their way through the model's encoders."""

    raw: RawTable
    inputs: Inputs
    unusable: Sequence[int] = ()  # The places of rows that can get no prediction.
    outputs: Mapping[str, Sequence[object]] = field(default_factory=dict)  # Columns to add.
    amounts: Array | None = None  # Of the cost column.


class Encoder:
    """Makes a source's blocks for new rows, once for all members and folds."""

    keeps_history: ClassVar[bool] = False

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        """The same pieces, with this source's blocks added."""
        raise NotImplementedError

    def encode_one(
        self, record: Mapping[str, object], values: Array, written: Conventions
    ) -> Mapping[str, Array] | None:
        """Its blocks for one row, with no pandas. `values` are the table's columns of that row.

        None sends the row through `encode`.
        """
        return None

    def origins(self) -> dict[str, list[str]]:
        """The names of its blocks, under the raw column that each comes from."""
        raise NotImplementedError

    def owners(self) -> dict[str, list[str]]:
        """The raw column that answers for each block, or one for each of its features."""
        return {block: [name] for name, blocks in self.origins().items() for block in blocks}

    def read(self, request: Request, model: object) -> RawTable | None:
        """The request's rows, if this source takes more than the table readers do."""
        return None

    def input_names(self) -> list[str]:
        return list(self.origins())

    def optional_names(self) -> list[str]:
        """Input columns that it reads where they are given."""
        return []

    def updated(self, request: Request) -> Self:
        """With the request's rows as history, if it keeps any."""
        return self

    def output_names(self) -> list[str]:
        return []

    def requirements(self) -> list[str]:
        """The packages that it needs, beyond those of any model."""
        return []
