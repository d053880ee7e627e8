"""What is asked of an image network. This needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.features.pretrained.views import Pools, View
from rarefind.features.pretrained.weights import Backbone

if TYPE_CHECKING:
    from rarefind.features.pretrained.network import FrozenNetwork

_RECIPE = 1  # Raise it when decoding, resizing or pooling changes.


@dataclass(frozen=True)
class ImageView(View):
    size: int
    mirrored: bool

    def __str__(self) -> str:
        return f"{self.backbone} at {self.size} px{', mirrored' if self.mirrored else ''}"

    @property
    def recipe(self) -> str:
        return f"{self.size}-{'mirrored' if self.mirrored else 'plain'}-{_RECIPE}"

    @property
    def effort(self) -> float:
        return self.size**2

    @property
    def adds_to(self) -> View | None:
        return ImageView(self.backbone, self.size, False) if self.mirrored else None

    def network(self, backbone: Backbone, *, may_use_gpu: bool) -> FrozenNetwork:
        return _network(backbone, self.size, may_use_gpu)


@lru_cache(maxsize=4)  # For a worker's next batch or a server's next request.
def _network(backbone: Backbone, size: int, may_use_gpu: bool) -> FrozenNetwork:
    from rarefind.features.images.network import ImageNetwork

    return ImageNetwork(backbone, size, may_use_gpu=may_use_gpu)


@dataclass(frozen=True)
class Extractor:
    backbone: str
    size: int = 224
    pooling: str = "head"
    flip: bool = False

    def __str__(self) -> str:
        flips = ", with flips" if self.flip else ""
        return f"{self.backbone} at {self.size} px, {self.pooling}{flips}"

    @property
    def views(self) -> list[View]:
        sides = (False, True) if self.flip else (False,)
        return [ImageView(self.backbone, self.size, mirrored) for mirrored in sides]

    def features(self, pools: Mapping[View, Pools]) -> Array:
        sides = [[pools[view][name] for name in self.pooling.split("+")] for view in self.views]
        return np.mean([np.hstack(side) for side in sides], axis=0)
