"""The images of a study, for its workers to extract."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Options
from rarefind.data.image_files import digest_of
from rarefind.errors import InputError
from rarefind.features.images.views import Extractor
from rarefind.features.pretrained.shards import ShardedExtraction
from rarefind.features.pretrained.views import View
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.source import StudyContext


class ImageExtraction(ShardedExtraction):
    items, likeness = "images", ("backbone", "pooling", "size", "flip")

    def __init__(
        self, options: list[Options], backbones: Mapping[str, Backbone], context: StudyContext
    ) -> None:
        table = context.table
        assert table.image_digests is not None
        assert table.image_paths is not None
        digests, firsts, self._rows = np.unique(
            table.image_digests, return_index=True, return_inverse=True
        )
        self._paths = table.image_paths[firsts]
        super().__init__(digests, options, backbones, context)

    def views(self, options: Options) -> list[View]:
        return Extractor(**options).views

    def content(self, item: int) -> bytes:
        with suppress(OSError):
            if digest_of(content := Path(self._paths[item]).read_bytes()) == self._digests[item]:
                return content
        raise InputError(f"The image {self._paths[item]} has changed or is gone.")

    def features(self, extractor: Extractor) -> Array:
        """A row for each row of the table."""
        return extractor.features({view: self.pools(view) for view in extractor.views})[self._rows]
