"""A pretrained network's weights, and how they are had from the model hub."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.features.source import StudyContext


@dataclass(frozen=True, repr=False)
class Backbone:
    name: str
    digest: str
    weights: Array = field(compare=False)  # The bytes of one file, which holds no code.

    @classmethod
    def of(cls, name: str, content: bytes) -> Self:
        return cls(name, hashlib.sha256(content).hexdigest()[:16], np.frombuffer(content, np.uint8))

    def without_weights(self) -> Self:
        return replace(self, weights=self.weights[:0])


def is_sentence_encoder(name: str) -> bool:
    """It is named with its owner or by its folder, and an image network as timm names it."""
    return "/" in name


def same_backbone(
    name: str, find: Callable[[str, str | None], Backbone], context: StudyContext
) -> Backbone:
    """The one that the study began with."""
    backbone = find(name, context.call.weights)
    if backbone.digest != context.weight_digests[name]:
        raise InputError(
            f"The study in {context.folder.parent} began with other weights for {name}. "
            "Give those with --weights, or give --study a new folder."
        )
    return backbone


def downloaded_before(repository: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, file)
    return Path(found) if isinstance(found, str) else None


def download(name: str, repository: str, file: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # The hub's client has errors of many kinds.
        advice = _advice(error, name, repository, file)
        raise InputError(f"Cannot get the weights of {name} from the model hub. {advice}") from None


def not_fetched(name: str, place: Path) -> InputError:
    return InputError(
        f"There are no weights for {name} in {place}. "
        f"Get them with: rarefind fetch {name} --out {place}"
    )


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
        return f"{repository} has no file {file}. Give its weights with --weights."
    return (
        f"It failed with {type(error).__name__}. Where there is internet, run "
        f"`rarefind fetch {name} --out DIR`; then give --weights DIR."
    )
