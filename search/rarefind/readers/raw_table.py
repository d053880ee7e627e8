"""What a reader returns: cells as they were written, and what their source says about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from rarefind.errors import InputError, listed
from rarefind.readers.cells import folded
from rarefind.readers.conventions import Conventions


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame  # Once read, its index holds each row's place in the source, from 0.
    conventions: Conventions = field(default_factory=Conventions)
    has_header: bool = True  # If not, columns are named by position.
    target: str | None = None  # If the source names it.
    target_joined: bool = False  # The labels came apart from the features.
    nested: frozenset[str] = frozenset()  # Columns of records, now one column for each field.
    notes: tuple[str, ...] = ()

    @property
    def is_typed(self) -> bool:
        return self.conventions.form == "typed"

    def with_frame(self, frame: pd.DataFrame) -> Self:
        return replace(self, frame=frame)

    def cells(self, name: str) -> pd.Series:
        return self.select([name])[0]

    def select(self, names: Sequence[str]) -> list[pd.Series]:
        """Columns by name. Case matters only where it tells two of them apart."""
        exact = set(self.frame.columns)
        loose = {folded(str(column)): column for column in exact - set(names)}
        found = {name: name if name in exact else loose.get(folded(name)) for name in names}
        # A record that is null, or that leaves a field out, has a gap there.
        parents = tuple(f"{parent}." for parent in self.nested)
        lacking = [name for name in names if found[name] is None and not name.startswith(parents)]
        if lacking:
            raise InputError(
                f"The data lacks columns that the model was trained on: {listed(lacking)}."
            )
        gaps = pd.Series(None, self.frame.index, object)
        return [
            gaps.rename(name) if found[name] is None else self.frame[found[name]] for name in names
        ]


def as_raw(table: RawTable | pd.DataFrame) -> RawTable:
    if isinstance(table, RawTable):
        return table
    return RawTable(table, Conventions().shown_by(table))
