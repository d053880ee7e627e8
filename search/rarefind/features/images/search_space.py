"""Give a space the image settings that its data needs, and find their weights."""

from dataclasses import replace
from pathlib import Path

from rarefind.config.parameter import Parameter
from rarefind.config.space import Component, Space, load_space
from rarefind.errors import InputError, listed
from rarefind.features.images.backbones import Extractor, find_backbone


def with_images(space: Space, backbones: list[str]) -> Space:
    usual = load_space("images").images.parameters
    fixed = {key: Parameter((value,)) for key, value in vars(Extractor("")).items()}
    own = space.images.parameters or (usual if not space.grid else {})
    parameters = fixed | {"backbone": usual["backbone"]} | own
    if backbones:
        parameters["backbone"] = Parameter(tuple(backbones))
    return replace(space, images=Component(parameters))


def weight_digests(space: Space, place: str | None) -> dict[str, str]:
    """Refuses weights that are missing, and a user's own if they are not the backbone's."""
    names = space.images.parameters["backbone"].choices
    if place and len(names) > 1 and Path(place).is_file():
        raise InputError(
            f"{place} holds one backbone's weights, and the space has {listed(names)}. "
            "Say which with --backbone, or give a folder."
        )
    found = [find_backbone(name, place) for name in names]
    for backbone in found if place else ():
        from rarefind.features.images.extraction import network

        network(backbone, space.images.parameters["size"].values()[0], may_use_gpu=False)
    return {backbone.name: backbone.digest for backbone in found}
