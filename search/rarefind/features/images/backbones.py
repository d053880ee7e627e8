"""Pretrained image networks: their weights, and what is asked of them. This needs no torch."""

import hashlib
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rarefind.arrays import Array
from rarefind.config.plugins import require_extra
from rarefind.errors import InputError, unknown

POOLS = ("head", "avg", "max", "mid")
POOLINGS = tuple("+".join(some) for size in range(1, 5) for some in combinations(POOLS, size))
Pools: TypeAlias = dict[str, Array]  # Images by features, under each of `POOLS`.
_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
_HUB_FILE = "model.safetensors"


@dataclass(frozen=True, repr=False)
class Backbone:
    name: str  # As timm knows it.
    digest: str
    weights: Array  # The bytes of a safetensors file.


@dataclass(frozen=True)
class View:
    """One pass of the images through a network, which gives every pooling at once."""

    backbone: str
    size: int
    mirrored: bool

    def __str__(self) -> str:
        return f"{self.backbone} at {self.size} px{', mirrored' if self.mirrored else ''}"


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
        return [View(self.backbone, self.size, mirrored) for mirrored in sides]

    def features(self, pools: Mapping[View, Pools]) -> Array:
        sides = [[pools[view][name] for name in self.pooling.split("+")] for view in self.views]
        return np.mean([np.hstack(side) for side in sides], axis=0)


def are_finite(pools: Pools) -> bool:
    return all(np.isfinite(features).all() for features in pools.values())


def find_backbone(name: str, place: str | Path | None = None) -> Backbone:
    """From the file or folder `place`, or else the model hub. Missing weights are an error."""
    require_extra("timm", "Reading images")
    file = _from_the_hub(name) if place is None else _from_disk(name, Path(place).expanduser())
    return _read(name, file, file.stat().st_mtime_ns)


@cache
def _read(name: str, file: Path, _version: int) -> Backbone:
    content = file.read_bytes() if file.suffix.lower() == ".safetensors" else _as_safetensors(file)
    return Backbone(
        name, hashlib.sha256(content).hexdigest()[:16], np.frombuffer(content, np.uint8)
    )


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
    raise InputError(
        f"There are no weights for {name} in {place}. "
        f"Get them with: rarefind fetch {name} --out {place}"
    )


def _from_the_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Importing timm takes seconds, and a name with a tag says where its weights are.
    has_tag = re.fullmatch(r"\w+\.\w+", name)
    if isinstance(cached := has_tag and try_to_load_from_cache(f"timm/{name}", _HUB_FILE), str):
        return Path(cached)
    config = pretrained_config(name)
    repository, _, revision = (config.hf_hub_id or f"timm/{name}").partition("@")
    file = config.hf_hub_filename or _HUB_FILE
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, file, revision=revision or None))
    except Exception as error:  # The hub's client has errors of many kinds.
        advice = _advice(error, name, repository, file)
        raise InputError(f"Cannot get the weights of {name} from the model hub. {advice}") from None


def _advice(error: Exception, name: str, repository: str, file: str) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return f"{repository} is gated: accept its terms on the hub, and set HF_TOKEN."
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"{repository} does not exist, or is private and needs HF_TOKEN."
    # The second is what the client raises when it cannot ask.
    if isinstance(error, errors.EntryNotFoundError) and not isinstance(
        error, errors.LocalEntryNotFoundError
    ):
        return f"{repository} has no file {file}. Give a file of its weights with --weights."
    return (
        f"It failed with {type(error).__name__}. Where there is internet, run "
        f"`rarefind fetch {name} --out DIR`; then give --weights DIR."
    )


def pretrained_config(name: str) -> Any:
    import timm

    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # A known architecture, with an unknown tag.
        config = None
    if config is None:
        raise unknown("backbone", name, timm.list_pretrained())
    return config
