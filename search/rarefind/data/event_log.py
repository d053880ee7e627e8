"""What a table keeps so that each entity's past can be told: ids, and the rows with no label."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import CategoryColumn, Column, NumberColumn, code_of, encode
from rarefind.data.identifiers import is_named_as_an_id
from rarefind.errors import InputError
from rarefind.readers.cells import as_number_text, as_truth, distinct, has_lost_digits
from rarefind.readers.raw_table import RawTable

NO_CODE = 0
_MOST_CATEGORIES = 12


@dataclass(frozen=True)
class Coder:
    """Turns ids or categories into 64-bit hashes, so that it needs no list of the known ones."""

    name: str
    is_loose: bool  # Whether `007` is `7` and `yes` is `true`: training never had both.

    @classmethod
    def fit(cls, name: str, cells: pd.Series) -> Self:
        words = set(map(code_of, distinct(cells)[1]))
        return cls(name, len(set(map(_loosened, words))) == len(words))

    def code(self, value: object) -> int:
        if not (word := code_of(value)):
            return NO_CODE
        word = _loosened(word) if self.is_loose else word
        return int.from_bytes(hashlib.blake2b(word.encode(), digest_size=8).digest())

    def codes(self, cells: pd.Series) -> Array:
        positions, values = distinct(cells)
        return np.array([*map(self.code, values), NO_CODE], np.uint64)[positions]


def _loosened(word: str) -> str:
    return word.lstrip("0") or "0" if word.isdecimal() else as_truth(word) or as_number_text(word)


@dataclass(frozen=True)
class EventLog:
    """Its rows are the table's, and then those that were left out of it for lack of a label."""

    coders: list[Coder]  # The entities, and then the categories.
    entities: int
    codes: Array  # Coders by rows.
    unlabelled: Array  # Those rows alone, by the table's columns.

    @classmethod
    def of(
        cls,
        labelled: Sequence[RawTable],
        unlabelled: Sequence[RawTable],
        entities: Sequence[str],
        columns: Sequence[Column],
    ) -> Self:
        for name in entities:
            _require_ids(name, labelled[0].cells(name))
        categories = [c.name for c in columns if holds_codes(c) and c.name not in entities]
        names = [*entities, *categories[:_MOST_CATEGORIES]]
        coders = [Coder.fit(name, labelled[0].cells(name)) for name in names]
        parts = [*labelled, *unlabelled]
        codes = [np.concatenate([one.codes(p.cells(one.name)) for p in parts]) for one in coders]
        others = [np.empty((0, len(columns))), *(encode(part, columns) for part in unlabelled)]
        return cls(coders, len(entities), np.array(codes), np.vstack(others))

    @property
    def entity_names(self) -> list[str]:
        return [coder.name for coder in self.coders[: self.entities]]

    def arrays(self) -> dict[str, Array]:
        return {"event_codes": self.codes, "unlabelled_events": self.unlabelled}

    def written(self) -> dict[str, Any]:
        return {"coders": list(map(asdict, self.coders)), "entities": self.entities}

    @classmethod
    def stored(cls, written: dict[str, Any], arrays: dict[str, Any]) -> Self:
        """Takes its own arrays out of `arrays`."""
        coders = [Coder(**coder) for coder in written["coders"]]
        own = arrays.pop("event_codes"), arrays.pop("unlabelled_events")
        return cls(coders, written["entities"], *own)


def holds_codes(column: Column) -> bool:
    if isinstance(column, NumberColumn):
        return is_named_as_an_id(column.name)
    return isinstance(column, CategoryColumn)


def _require_ids(name: str, cells: pd.Series) -> None:
    values = distinct(cells)[1]
    if not any(map(code_of, values)):
        raise InputError(f"The entity column {name!r} is empty.")
    if rounded := next(filter(has_lost_digits, values), None):
        raise InputError(
            f"The ids in {name!r} came as floats that have lost their last digits, such as "
            f"{rounded}, so entities cannot be told apart. Give them as text or whole numbers."
        )
