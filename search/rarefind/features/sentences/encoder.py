"""The texts given to a model, as the embeddings that its members were fitted on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.data.columns.text import text_of, texts_of
from rarefind.features.fitted import Encoder, Inputs, Piece, Request
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.sentences.backbones import EMBEDDING, find_encoder
from rarefind.features.sentences.views import TextView, content_of
from rarefind.readers.conventions import Conventions


def block_name(column: str, backbone: str) -> str:
    return f"{column} by {backbone}"


@dataclass(frozen=True)
class SentenceEncoder(Encoder):
    columns: list[str]
    backbones: list[Backbone]

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        for piece in pieces:
            own = self._blocks({name: texts_of(piece.raw.cells(name)) for name in self.columns})
            yield replace(piece, inputs=Inputs(piece.inputs.values, {**piece.inputs.blocks, **own}))

    def encode_one(
        self, record: Mapping[str, object], values: Array, written: Conventions
    ) -> Mapping[str, Array]:
        return self._blocks({column: [text_of(record[column])] for column in self.columns})

    def _blocks(self, texts: dict[str, list[str]]) -> dict[str, Array]:
        return {
            block_name(column, backbone.name): embeddings(backbone, texts[column])
            for column in self.columns
            for backbone in self.backbones
        }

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
    places = {text: at for at, text in enumerate(dict.fromkeys(texts or [""]))}
    network = view.network(whole, may_use_gpu=True)
    found = network([*map(content_of, places)], view, allocation.threads())[EMBEDDING]
    return found[[places[text] for text in texts]]
