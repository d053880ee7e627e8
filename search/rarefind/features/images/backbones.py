"""Pretrained image networks: their weights, and what is asked of them. This needs no torch."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rarefind.arrays import Array
from rarefind.config.plugins import require_extra
from rarefind.errors import InputError, unknown
from rarefind.features.pretrained.views import Pools, View
from rarefind.features.pretrained.weights import Backbone, download, downloaded_before, not_fetched

if TYPE_CHECKING:
    from rarefind.features.pretrained.network import FrozenNetwork

POOLS = ("head", "avg", "max", "mid")
POOLINGS = tuple("+".join(some) for size in range(1, 5) for some in combinations(POOLS, size))
_RECIPE = 1  # Raise it when decoding, resizing or pooling changes.
_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
_HUB_FILE = "model.safetensors"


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

    def network(self, backbone: Backbone, *, may_use_gpu: bool) -> "FrozenNetwork":
        return _network(backbone, self.size, may_use_gpu)


@lru_cache(maxsize=4)  # For a worker's next batch or a server's next request.
def _network(backbone: Backbone, size: int, may_use_gpu: bool) -> "FrozenNetwork":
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


def find_backbone(name: str, place: str | Path | None = None) -> Backbone:
    """From the file or folder `place`, or else the model hub. Missing weights are an error."""
    require_extra("timm", "Reading images")
    file = _from_the_hub(name) if place is None else _from_disk(name, Path(place).expanduser())
    return _read(name, file, file.stat().st_mtime_ns)


@cache
def _read(name: str, file: Path, _version: int) -> Backbone:
    content = file.read_bytes() if file.suffix.lower() == ".safetensors" else _as_safetensors(file)
    return Backbone.of(name, content)


def _as_safetensors(checkpoint: Path) -> bytes:
    import safetensors.torch
    import timm

    try:
        tensors = timm.models.load_state_dict(str(checkpoint), weights_only=True)
        return safetensors.torch.save({k: t.contiguous().clone() for k, t in tensors.items()})
    except Exception as error:  # Unpickling can raise nearly anything.
        raise InputError(f"{checkpoint} is not a file of weights: {error!s:.200}") from None


def _from_disk(name: str, place: Path) -> Path:
    names = [*(f"{name}{suffix}" for suffix in _SUFFIXES), f"{name}/{_HUB_FILE}"]
    for file in (place, *(place / each for each in names)):
        if file.is_file():
            return file
    raise not_fetched(name, place)


def _from_the_hub(name: str) -> Path:
    # Importing timm takes seconds, and a name with a tag says where its weights are.
    if re.fullmatch(r"\w+\.\w+", name) and (cached := downloaded_before(f"timm/{name}", _HUB_FILE)):
        return cached
    config = pretrained_config(name)
    repository, _, revision = (config.hf_hub_id or f"timm/{name}").partition("@")
    return download(name, repository, config.hf_hub_filename or _HUB_FILE, revision or None)


def pretrained_config(name: str) -> Any:
    import timm

    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # A known architecture, with an unknown tag.
        config = None
    if config is None:
        raise unknown("backbone", name, timm.list_pretrained())
    return config
