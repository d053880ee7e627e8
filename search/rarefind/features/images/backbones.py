"""Find the weights of a pretrained image network."""

import re
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from rarefind.config.plugins import require_extra
from rarefind.errors import InputError, unknown
from rarefind.features.pretrained.weights import Backbone, download, downloaded_before, not_fetched

POOLS = ("head", "avg", "max", "mid")
POOLINGS = tuple("+".join(some) for size in range(1, 5) for some in combinations(POOLS, size))
_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
_HUB_FILE = "model.safetensors"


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
