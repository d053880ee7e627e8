"""The images of a study, for its workers to extract."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from rarefind.arrays import Array
from rarefind.config.configuration import Options
from rarefind.data.image_files import digest_of
from rarefind.data.table import Table
from rarefind.errors import InputError
from rarefind.features.images.views import TURNS, Extractor, TurnedView
from rarefind.features.pretrained.shards import ShardedExtraction
from rarefind.features.pretrained.views import View
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.source import StudyContext

_RARE = 0.25  # Of the largest class.


def rare_rows(table: Table) -> Array:
    counts = table.counts
    return np.flatnonzero(counts[table.labels[: table.own_rows]] <= _RARE * counts.max())


class ImageExtraction(ShardedExtraction):
    items, likeness = "images", ("backbone", "pooling", "size", "flip", TURNS)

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
        self._rare_rows = rare_rows(table)
        self._rare, self._rare_places = np.unique(self._rows[self._rare_rows], return_inverse=True)
        super().__init__(digests, options, backbones, context)

    def views(self, options: Options) -> list[View]:
        extractor = Extractor.of(options)
        return extractor.views + (extractor.turned_views if options.get(TURNS) else [])

    def items_in(self, view: View) -> Array:
        return self._rare if isinstance(view, TurnedView) else super().items_in(view)

    def content(self, item: int) -> bytes:
        with suppress(OSError):
            if digest_of(content := Path(self._paths[item]).read_bytes()) == self._digests[item]:
                return content
        raise InputError(f"The image {self._paths[item]} has changed or is gone.")

    def features(self, extractor: Extractor) -> Array:
        """A row for each row of the table."""
        return extractor.features({view: self.pools(view) for view in extractor.views})[self._rows]

    def turned_features(self, extractor: Extractor) -> Array:
        """The turned views side by side. The rows of the common classes are empty."""
        found = np.hstack([extractor.pooled(self.pools(view)) for view in extractor.turned_views])
        cells = np.ones(len(self._rare_rows), found.dtype), (self._rare_rows, self._rare_places)
        return csr_array(cells, (len(self._rows), len(found))) @ csr_array(found)
