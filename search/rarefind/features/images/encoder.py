"""The images given to a model, as the features that its members were fitted on.

Pillow and torch are imported on use, since a model of a table is served without them.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.features.fitted import Encoder, Feature, Inputs, Piece, Request
from rarefind.features.images.backbones import find_backbone
from rarefind.features.images.views import Extractor
from rarefind.features.pretrained.feature_cache import cache_folder
from rarefind.features.pretrained.weights import Backbone
from rarefind.readers.raw_table import RawTable


class UnreadableImagesWarning(UserWarning):
    """Some rows got no prediction."""


@dataclass(frozen=True)
class ImageFeatures:
    """A block as it is: nothing of it is fitted."""

    block: str
    column: str
    width: int

    def apply(self, inputs: Inputs) -> Array:
        return inputs.blocks[self.block]

    def features(self) -> list[Feature]:
        return [Feature("the image", (self.column,))] * self.width


@dataclass(frozen=True)
class ImageEncoder(Encoder):
    column: str
    extractors: list[Extractor]
    backbones: list[Backbone]

    def read(self, request: Request, model: object) -> RawTable:
        from rarefind.data import image_sources
        from rarefind.data.image_table import read_rows

        raw = read_rows(request.data, request.how, model)
        is_one_column = raw.frame.shape[1] == 1
        if is_one_column and image_sources.is_image_name(raw.frame.columns[0]):  # A bare list.
            raw = read_rows(request.data, request.how.model_copy(update={"header": False}))
        if is_one_column or image_sources.is_image_folder(request.data):
            return raw.with_frame(raw.frame.iloc[:, :1].set_axis([self.column], axis=1))
        return raw

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        """The row of an unreadable image gets no prediction, with a warning that names it."""
        from rarefind.data import image_sources
        from rarefind.data.image_files import is_path
        from rarefind.features.images.extraction import extract

        waiting = list(pieces)  # So that a fault in any other column comes before the slow part.
        backbones = [own if len(own.weights) else find_backbone(own.name) for own in self.backbones]
        problems: dict[str, str] = {}
        readable = 0
        for piece in waiting:
            cells = piece.raw.cells(self.column)
            sources = image_sources.located(cells, request.data)
            # A server would fill the disk with its requests, so the cache is only read.
            found = extract(
                sources, self.extractors, backbones, cache=cache_folder(), may_write=False
            )
            problems |= found.problems
            readable += len(found.readable)
            if problems and piece is waiting[-1]:
                note = image_sources.unreadable_note(problems, "given no prediction")
                if not readable:
                    raise InputError(note)
                warnings.warn(note, UnreadableImagesWarning, stacklevel=2)
            blocks = dict(piece.inputs.blocks)
            for extractor, features in found.features.items():
                blocks[str(extractor)] = np.zeros((len(cells), features.shape[1]), features.dtype)
                blocks[str(extractor)][found.readable] = features
            yield replace(
                piece,
                inputs=Inputs(piece.inputs.values, blocks),
                unusable=np.setdiff1d(np.arange(len(cells)), found.readable).tolist(),
                outputs={"path": [str(cell) if is_path(cell) else "" for cell in cells]},
            )

    def origins(self) -> dict[str, list[str]]:
        return {self.column: list(map(str, self.extractors))}

    def output_names(self) -> list[str]:
        return ["path"]

    def requirements(self) -> list[str]:
        return ["pillow", "safetensors", "timm", "torch", "torchvision"]

    def interface(self) -> dict[str, str]:
        return {"image_column": self.column}
