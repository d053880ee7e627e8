"""The leading parts of hierarchical codes, such as `V45` of `V45.81` and `SW1` of `SW1 2AA`.

They come from a cell's text, so a code that training never saw still has them.
"""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import UNSEEN, CategoryColumn, code_of
from rarefind.errors import plural
from rarefind.features.fitted import Encoder, Inputs, Piece, Request
from rarefind.methods.one_hot import MOST_LEVELS
from rarefind.readers.conventions import Conventions

_CUTS = (1, 2, 3, 4, 5, -1, -2)  # So many characters or, if negative, so many segments.
_SEGMENT = re.compile(r"[^\s./:_-]+")
_LEVELS_TRIED = 5000
_LONGEST_CODE = 40
_FINER_BY = 2.0  # A cut must give this many times the parts of the last one, and no more.


@dataclass(frozen=True)
class LeadingParts:
    place: int  # Among the table's columns.
    column: CategoryColumn
    cuts: list[int]

    @classmethod
    def of(cls, place: int, column: CategoryColumn) -> LeadingParts | None:
        levels = [
            code_of(level) for level in column.levels[:: len(column.levels) // _LEVELS_TRIED + 1]
        ]
        if len(levels) <= MOST_LEVELS or np.median(list(map(len, levels))) > _LONGEST_CODE:
            return None
        counts = {cut: len({_leading(level, cut) for level in levels}) for cut in _CUTS}
        cuts, last = [], 1
        for cut in sorted(_CUTS, key=lambda cut: (counts[cut], cut)):
            if _FINER_BY * last <= counts[cut] <= 0.85 * len(levels):
                cuts.append(cut)
                last = counts[cut]
        return cls(place, column, cuts) if cuts else None

    @property
    def block(self) -> str:
        return f"leading parts of {self.column.name}"

    def names(self) -> list[str]:
        lengths = (plural(abs(cut), "character" if cut > 0 else "part") for cut in self.cuts)
        return [
            f"the first {length.removeprefix('1 ')} of {self.column.name}" for length in lengths
        ]

    def encode(self, values: Array, new_codes: Sequence[object]) -> Array:
        """Rows by cuts, each part as a number. `new_codes` are the cells of the unseen levels."""
        levels = values[:, self.place]
        parts = self._by_level[np.where(levels >= 0, levels, -1).astype(int)]
        parts[levels == UNSEEN] = self._numbered(new_codes)
        return parts

    @cached_property
    def _by_level(self) -> Array:
        return np.vstack([self._numbered(self.column.levels), np.full(len(self.cuts), np.nan)])

    def _numbered(self, cells: Sequence[object]) -> Array:
        codes = map(code_of, cells)
        numbers = [zlib.crc32(_leading(code, cut).encode()) for code in codes for cut in self.cuts]
        return np.array(numbers, float).reshape(-1, len(self.cuts))


@dataclass(frozen=True)
class LeadingPartsEncoder(Encoder):
    columns: list[LeadingParts]

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        for piece in pieces:
            values, blocks = piece.inputs.values, dict(piece.inputs.blocks)
            for parts in self.columns:
                is_new = values[:, parts.place] == UNSEEN
                cells = piece.raw.cells(parts.column.name)[is_new].tolist() if is_new.any() else []
                blocks[parts.block] = parts.encode(values, cells)
            yield replace(piece, inputs=Inputs(values, blocks))

    def encode_one(
        self, record: Mapping[str, object], values: Array, written: Conventions
    ) -> Mapping[str, Array]:
        blocks = {}
        for parts in self.columns:
            is_new = values[0, parts.place] == UNSEEN
            blocks[parts.block] = parts.encode(values, [record[parts.column.name]] * int(is_new))
        return blocks

    def origins(self) -> dict[str, list[str]]:
        return {parts.column.name: [parts.block] for parts in self.columns}


def _leading(code: str, cut: int) -> str:
    return code[:cut] if cut > 0 else " ".join(_SEGMENT.findall(code)[:-cut])
