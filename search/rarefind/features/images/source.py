"""Images as a feature source: a frozen network's features join the table's columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Options
from rarefind.config.parameter import Parameter
from rarefind.config.settings import Settings
from rarefind.config.space import Component, load_space
from rarefind.data.table import Table
from rarefind.errors import InputError, listed
from rarefind.features.fitted import Inputs, Transform
from rarefind.features.images.backbones import POOLINGS, find_backbone
from rarefind.features.images.encoder import ImageEncoder, ImageFeatures
from rarefind.features.images.views import TURNS, Extractor, ImageView
from rarefind.features.pretrained.weights import Backbone, is_sentence_encoder, same_backbone
from rarefind.features.source import FeatureSource, FoldRows, StudyContext

_MOST_CHOICES = 30


class ImageSource(FeatureSource):
    name, title = "image", "image features"
    stored = (ImageEncoder, ImageFeatures, Extractor, Backbone)
    allows_screening = False

    @classmethod
    def check(cls, given: Component) -> None:
        choices = {"pooling": POOLINGS, "flip": (False, True), TURNS: (False, True)}
        given.require_names("images", {"backbone", "size", *choices}, choices)
        for key, parameter in given.parameters.items():
            if parameter.count > _MOST_CHOICES or (key == "backbone" and parameter.when):
                raise InputError(
                    f"images.{key} needs one value or a short list, as each costs a pass."
                )
        given.require_numbers(
            "images",
            "size",
            lambda size: isinstance(size, int) and 16 <= size <= 2048,
            "a whole number from 16 to 2048",
        )

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        named = [name for name in settings.backbone if not is_sentence_encoder(name)]
        if not table.image_column:
            if named and table.texts:
                raise InputError(
                    f"The data has no images for {named[0]} to read. Name a sentence encoder as "
                    "OWNER/NAME on the model hub, or as a folder such as ./NAME."
                )
            if named or settings.space == "images":
                raise InputError(
                    "The data has no images for a backbone to read. Give a folder with a folder "
                    "for each class, or name a column of paths with --image-column."
                )
            return None
        from rarefind.features.images.study_images import rare_rows

        usual = load_space("images").features[cls.name].parameters
        parameters = {key: Parameter((value,)) for key, value in vars(Extractor("")).items()}
        parameters["backbone"] = usual["backbone"]
        parameters |= given.parameters or ({} if is_grid else usual)
        if named:
            parameters["backbone"] = Parameter(tuple(named))
        if not len(rare_rows(table)):
            parameters.pop(TURNS, None)
        return Component(parameters)

    @classmethod
    def weight_digests(cls, searched: Component, place: str | None) -> dict[str, str]:
        """Refuses weights that are missing, and a user's own if they are not the backbone's."""
        names = searched.parameters["backbone"].choices
        if place and len(names) > 1 and Path(place).is_file():
            raise InputError(
                f"{place} holds one backbone's weights, and the space has {listed(names)}. "
                "Say which with --backbone, or give a folder."
            )
        found = [find_backbone(name, place) for name in names]
        for backbone in found if place else ():
            view = ImageView(backbone.name, searched.parameters["size"].values()[0], False)
            view.network(backbone, may_use_gpu=False)
        return {backbone.name: backbone.digest for backbone in found}

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[Transform, Array]:
        block = fold.inputs.blocks[name := str(Extractor.of(options))]
        return ImageFeatures(name, str(fold.table.image_column), block.shape[1]), block

    @classmethod
    def variants(cls, inputs: Inputs, options: Options) -> tuple[Array, Inputs] | None:
        if not options.get(TURNS):
            return None
        extractor = Extractor.of(options)
        turned: Any = inputs.blocks[_turned(extractor)]
        rare = np.flatnonzero(turned.count_nonzero(axis=1))
        places = rare.repeat(len(extractor.turned_views))
        seeds, width = inputs.take(places), inputs.blocks[str(extractor)].shape[1]
        features = turned[rare].toarray().reshape(len(places), width)
        return places, Inputs(seeds.values, {**seeds.blocks, str(extractor): features})

    def __init__(self, searched: Component, context: StudyContext) -> None:
        from rarefind.features.images.study_images import ImageExtraction

        super().__init__(searched, context)
        names = searched.parameters["backbone"].choices
        self._backbones = {name: same_backbone(name, find_backbone, context) for name in names}
        self._images = ImageExtraction(self.every_option(), self._backbones, context)
        self.extraction = self._images

    def every_option(self) -> list[Options]:
        """In the order in which they are worth extracting."""

        def place(options: Options) -> list[int]:
            keys = [key for key in ("flip", "size", "backbone", TURNS) if key in options]
            return [self.component.parameters[key].values().index(options[key]) for key in keys]

        return sorted(self.component.combinations(), key=place)

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        extractor = Extractor.of(options)
        return {str(extractor): partial(self._images.features, extractor)}

    def variant_blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        extractor = Extractor.of(options)
        make = partial(self._images.turned_features, extractor)
        return {_turned(extractor): make} if options.get(TURNS) else {}

    def width(self, options: Options) -> int:
        extractor = Extractor.of(options)
        pools = extractor.pooling.split("+")
        return sum(self._images.width(extractor.views[0], pool) for pool in pools)

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> ImageEncoder:
        extractors = _extractors(used)
        names = dict.fromkeys(extractor.backbone for extractor in extractors)
        backbones = [self._backbones[name] for name in names]
        if for_estimate:
            backbones = [each.without_weights() for each in backbones]
        return ImageEncoder(str(self.context.table.image_column), extractors, backbones)

    def account(self, used: Sequence[Options]) -> dict[str, object]:
        return {"images": self._images.account() | {"used": list(map(str, _extractors(used)))}}

    def notes(self) -> Iterator[str]:
        return self._images.notes()


def _extractors(used: Sequence[Options]) -> list[Extractor]:
    return list(dict.fromkeys(Extractor.of(options) for options in used))


def _turned(extractor: Extractor) -> str:
    return f"{extractor}, turned"
