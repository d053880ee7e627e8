"""What is asked of an image network. This needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Options
from rarefind.features.pretrained.views import Pools, View
from rarefind.features.pretrained.weights import Backbone

if TYPE_CHECKING:
    from rarefind.features.pretrained.network import FrozenNetwork

_RECIPE = 1  # Raise it when decoding, resizing or pooling changes.
TURNS = "turns"  # The option that adds turned copies of the rare classes' images to training.
_WAYS = {(True, 0): "mirrored", (True, 2): "upside down", (False, 1): "on their side"}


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

    def oriented(self, pixels: Array) -> Array:
        return pixels[:, ::-1] if self.mirrored else pixels


@dataclass(frozen=True)
class TurnedView(ImageView):
    """Of the rare classes' images alone."""

    quarters: int

    def __str__(self) -> str:
        way = _WAYS[self.mirrored, self.quarters]
        return f"{self.backbone} at {self.size} px, rare classes {way}"

    @property
    def recipe(self) -> str:
        return f"{super().recipe}-turned-{self.quarters}"

    @property
    def adds_to(self) -> View | None:
        return ImageView(self.backbone, self.size, False)

    def oriented(self, pixels: Array) -> Array:
        return np.rot90(super().oriented(pixels), self.quarters)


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

    @classmethod
    def of(cls, options: Options) -> Extractor:
        return cls(**{key: value for key, value in options.items() if key != TURNS})

    def __str__(self) -> str:
        flips = ", with flips" if self.flip else ""
        return f"{self.backbone} at {self.size} px, {self.pooling}{flips}"

    @property
    def views(self) -> list[View]:
        sides = (False, True) if self.flip else (False,)
        return [ImageView(self.backbone, self.size, mirrored) for mirrored in sides]

    @property
    def turned_views(self) -> list[View]:
        return [TurnedView(self.backbone, self.size, *way) for way in _WAYS]

    def pooled(self, pools: Pools) -> Array:
        return np.hstack([pools[name] for name in self.pooling.split("+")])

    def features(self, pools: Mapping[View, Pools]) -> Array:
        return np.mean([self.pooled(pools[view]) for view in self.views], axis=0)
