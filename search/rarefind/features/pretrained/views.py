"""What is asked of a network, and what it gives. This needs no torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.features.pretrained.weights import Backbone

if TYPE_CHECKING:
    from rarefind.features.pretrained.network import FrozenNetwork

type Pools = dict[str, Array]  # Items by features, under each way to pool them.


@dataclass(frozen=True)
class View:
    """One pass of the items, images or texts, through a network. It gives every pooling."""

    backbone: str

    def __str__(self) -> str:
        return self.backbone

    @property
    def recipe(self) -> str:
        """All but the weights that its features depend on, as part of a folder's name."""
        raise NotImplementedError

    @property
    def effort(self) -> float:
        """Its cost, against that of the backbone's other views."""
        return 1

    @property
    def adds_to(self) -> View | None:
        """A view without which this one is of no use."""
        return None

    def network(self, backbone: Backbone, *, may_use_gpu: bool) -> FrozenNetwork:
        raise NotImplementedError


def are_finite(pools: Pools) -> bool:
    return all(np.isfinite(features).all() for features in pools.values())


def joined(parts: list[Pools]) -> Pools:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
