"""A sentence encoder as a feature source. It is searched only where the user names one."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import USE, Options
from rarefind.config.parameter import Parameter
from rarefind.config.settings import Settings
from rarefind.config.space import Component
from rarefind.data.table import Table
from rarefind.errors import InputError
from rarefind.features.pretrained.shards import ShardedExtraction
from rarefind.features.pretrained.views import View
from rarefind.features.pretrained.weights import Backbone, is_sentence_encoder, same_backbone
from rarefind.features.sentences.backbones import EMBEDDING, find_encoder, full_name
from rarefind.features.sentences.encoder import SentenceEncoder, block_name
from rarefind.features.sentences.projection import Projection, SentenceFeatures, fit_projection
from rarefind.features.sentences.views import TextView, content_of
from rarefind.features.source import FeatureSource, FoldRows, StudyContext, optional

_SECONDS_PER_ROW = 2e-5


class SentenceSource(FeatureSource):
    name, title = "sentences", "the sentence encoder"
    stored = (SentenceEncoder, SentenceFeatures, Projection, Backbone)

    @classmethod
    def check(cls, given: Component) -> None:
        owner = "features.sentences"
        given.require_names(owner, {USE, "backbone", "components"}, {USE: (True, False)})
        given.require_numbers(
            owner, "components", lambda n: isinstance(n, int) and n >= 0, "a whole number from 0"
        )
        if (components := given.parameters.get("components")) and not components.choices:
            raise InputError(f"{owner}.components needs one value or a list.")
        for name in given.parameters.get("backbone", Parameter()).choices:
            if not is_sentence_encoder(str(name)):
                raise InputError(
                    f"{owner}.backbone must be OWNER/NAME on the model hub, or a folder such as "
                    f"./NAME, not {name!r}."
                )

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        named = [name for name in settings.backbone if is_sentence_encoder(name)]
        if named and not table.texts:
            raise InputError(
                f"The data has no free text for {named[0]} to read. Name a column with --text."
            )
        parameters = given.parameters
        if not (names := named or parameters.get("backbone", Parameter()).choices):
            if any(parameters.get(USE, Parameter((bool(parameters),))).choices):
                raise InputError("features.sentences needs a `backbone`, or give --backbone.")
            return None
        backbone = Parameter(tuple(dict.fromkeys(map(full_name, names))))
        own, usual = Component(parameters | {"backbone": backbone}), {USE: [True, False]}
        return optional(own, usual | {"components": 16}, is_grid=is_grid) if table.texts else None

    @classmethod
    def weight_digests(cls, searched: Component, place: str | None) -> dict[str, str]:
        """Refuses weights that are missing, and a user's own if they do not load."""
        found = [find_encoder(name, place) for name in searched.parameters["backbone"].choices]
        for backbone in found:
            if place or Path(backbone.name).is_absolute():
                TextView(backbone.name).network(backbone, may_use_gpu=False)
        return {backbone.name: backbone.digest for backbone in found}

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[SentenceFeatures, Array]:
        name, components = options["backbone"], options["components"]
        fitted = [
            fit_projection(fold, column, block_name(column, name), components)
            for column in fold.table.texts
        ]
        projections, features = zip(*fitted, strict=True)
        return SentenceFeatures(list(projections)), np.hstack(features)

    def __init__(self, searched: Component, context: StudyContext) -> None:
        super().__init__(searched, context)
        names, self._columns = searched.parameters["backbone"].choices, list(context.table.texts)
        self._backbones = {name: same_backbone(name, find_encoder, context) for name in names}
        # The user chose the encoder, whoever wrote the space.
        own = replace(context, is_shipped_space=False)
        self.extraction = self._texts = TextExtraction(self.every_option(), self._backbones, own)

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        name = options["backbone"]
        return {
            block_name(column, name): partial(self._texts.embeddings, name, column)
            for column in self._columns
        }

    def width(self, options: Options) -> int:
        return len(self._columns) * (len(self.context.table.classes) + options["components"])

    def seconds(self, options: Options, rows: float) -> float:
        return _SECONDS_PER_ROW * rows * len(self._columns)

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> SentenceEncoder:
        backbones = [self._backbones[name] for name in dict.fromkeys(o["backbone"] for o in used)]
        if for_estimate:
            backbones = [each.without_weights() for each in backbones]
        return SentenceEncoder(self._columns, backbones)

    def notes(self) -> Iterator[str]:
        return self._texts.notes()


class TextExtraction(ShardedExtraction):
    items, likeness = "texts", (USE, "backbone", "components")

    def __init__(
        self, options: list[Options], backbones: Mapping[str, Backbone], context: StudyContext
    ) -> None:
        columns = context.table.texts
        texts = [text for column in columns.values() for text in column]
        each = [hashlib.sha256(content_of(text)).hexdigest()[:32] for text in texts]
        digests, firsts, items = np.unique(each, return_index=True, return_inverse=True)
        self._texts = [texts[first] for first in firsts]
        self._rows = dict(zip(columns, items.reshape(len(columns), -1), strict=True))
        super().__init__(digests, options, backbones, context)

    def views(self, options: Options) -> list[View]:
        return [TextView(options["backbone"])] if options[USE] else []

    def content(self, item: int) -> bytes:
        return content_of(self._texts[item])

    def embeddings(self, backbone: str, column: str) -> Array:
        """A row for each row of the table."""
        return self.pools(TextView(backbone))[EMBEDDING][self._rows[column]]
