"""A frozen timm backbone as a scikit-learn transformer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from rarefind.arrays import Array
from rarefind.data import image_sources
from rarefind.data.image_table import read_rows
from rarefind.errors import InputError, unknown
from rarefind.features.images.backbones import POOLINGS, find_backbone
from rarefind.features.images.extraction import Extracted, extract
from rarefind.features.images.views import Extractor
from rarefind.features.pretrained.feature_cache import cache_folder


class TimmFeatures(TransformerMixin, BaseEstimator):
    """Turns images into rows of features. Nothing is learned, so `fit` only finds the weights.

    `X` is a folder, or one column of paths, file contents, PIL images or arrays of pixels.
    `weights` is a file or a folder, in place of the model hub. `cache` is True for the cache that
    studies use, False for none, or a folder. `device` is `auto` or `cpu`.
    """

    def __init__(
        self,
        backbone: str = "efficientnet_b3.ra2_in1k",
        *,
        size: int = 224,
        pooling: str = "head",
        flip: bool = False,
        weights: str | Path | None = None,
        cache: bool | str | Path = True,
        device: str = "auto",
    ) -> None:
        self.backbone, self.size, self.pooling, self.flip = backbone, size, pooling, flip
        self.weights, self.cache, self.device = weights, cache, device

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self.extracted([])
        return self

    def transform(self, X: Any) -> Array:
        frame = read_rows(X).frame
        if frame.shape[1] != 1 and not image_sources.is_image_folder(X):
            raise InputError(f"TimmFeatures takes one column of images, not {frame.shape[1]}.")
        found = self.extracted(list(frame.iloc[:, 0]))
        if found.problems:
            raise InputError(image_sources.unreadable_note(found.problems, "every row is needed"))
        return next(iter(found.features.values()))

    def extracted(
        self, sources: list[Any], show: Callable[[str], None] = lambda _: None
    ) -> Extracted:
        """The features of the readable images, and what is wrong with the others."""
        for name, valid in (("pooling", POOLINGS), ("device", ("auto", "cpu"))):
            if getattr(self, name) not in valid:
                raise unknown(name, getattr(self, name), valid)
        if not 16 <= self.size <= 2048:
            raise InputError(f"`size` must be from 16 to 2048 pixels, not {self.size}.")
        own = None if isinstance(self.cache, bool) else Path(self.cache).expanduser()
        return extract(
            sources,
            [Extractor(self.backbone, int(self.size), self.pooling, bool(self.flip))],
            [find_backbone(self.backbone, self.weights)],
            cache=cache_folder() if self.cache is True else own,
            may_use_gpu=self.device == "auto",
            show=show,
        )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        (blank,) = self.extracted([np.zeros((8, 8), np.uint8)]).features.values()
        return np.array([f"feature_{index}" for index in range(blank.shape[1])], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string = False, True
        return tags
