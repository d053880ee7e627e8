"""The texts given to a model, as the n-gram counts that its members were fitted on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rarefind.arrays import Array
from rarefind.data.columns.text import text_of, texts_of
from rarefind.features.fitted import Encoder, Inputs, Piece, Request
from rarefind.features.text.ngrams import count_ngrams
from rarefind.readers.conventions import Conventions

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def block_name(column: str, kind: str) -> str:
    return f"{kind} of {column}"


def count_blocks(column: str, kinds: list[str], texts: Sequence[str]) -> dict[str, csr_array]:
    return {block_name(column, kind): count_ngrams(texts, kind) for kind in kinds}


@dataclass(frozen=True)
class TextEncoder(Encoder):
    kinds: dict[str, list[str]]  # Of n-gram, by column.

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        for piece in pieces:
            blocks = dict(piece.inputs.blocks)
            for column, kinds in self.kinds.items():
                blocks |= count_blocks(column, kinds, texts_of(piece.raw.cells(column)))
            yield replace(piece, inputs=Inputs(piece.inputs.values, blocks))

    def encode_one(
        self, record: Mapping[str, object], values: Array, written: Conventions
    ) -> Mapping[str, Array]:
        blocks: dict[str, Array] = {}
        for column, kinds in self.kinds.items():
            blocks |= count_blocks(column, kinds, [text_of(record[column])])
        return blocks

    def origins(self) -> dict[str, list[str]]:
        return {
            column: [block_name(column, kind) for kind in kinds]
            for column, kinds in self.kinds.items()
        }
