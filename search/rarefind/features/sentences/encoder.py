"""The texts given to a model, as the embeddings that its members were fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.data.columns import texts_of
from rarefind.features.fitted import Encoder, Inputs, Piece, Request
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.sentences.backbones import EMBEDDING, TextView, content_of, find_encoder


def block_name(column: str, backbone: str) -> str:
    return f"{column} by {backbone}"


@dataclass(frozen=True)
class SentenceEncoder(Encoder):
    columns: list[str]
    backbones: list[Backbone]

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        for piece in pieces:
            blocks = dict(piece.inputs.blocks)
            for column in self.columns:
                texts = texts_of(piece.raw.cells(column))
                for backbone in self.backbones:
                    blocks[block_name(column, backbone.name)] = embeddings(backbone, texts)
            yield replace(piece, inputs=Inputs(piece.inputs.values, blocks))

    def origins(self) -> dict[str, list[str]]:
        return {
            column: [block_name(column, backbone.name) for backbone in self.backbones]
            for column in self.columns
        }

    def requirements(self) -> list[str]:
        return ["safetensors", "tokenizers", "torch", "transformers"]


def embeddings(backbone: Backbone, texts: list[str]) -> Array:
    """Each distinct text goes through the network once."""
    view = TextView(backbone.name)
    whole = backbone if len(backbone.weights) else find_encoder(backbone.name)
    rows, contents = pd.factorize(pd.Series([*map(content_of, texts), b""], dtype=object))
    pools = view.network(whole, may_use_gpu=True)(list(contents), view, allocation.threads())
    return pools[EMBEDDING][rows[:-1]]
