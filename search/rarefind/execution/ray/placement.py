"""Where on a cluster the workers go."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

_MOST_WORKERS_PER_GPU = 4


class Node(NamedTuple):
    cpus: int
    gpus: int


class GpuPlace(NamedTuple):
    node: str
    share: float  # Of one GPU.


def gpu_places(nodes: Mapping[str, Node], workers: int) -> Counter[GpuPlace]:
    """How many of the workers get which share of a GPU, on which node.

    Ray fills one device before the next, so the shares on a node must add up to all of its GPUs.
    A worker also needs a CPU on that node.
    """
    usable = {name: min(node.gpus, node.cpus) for name, node in nodes.items()}
    total, places = sum(usable.values()), Counter[GpuPlace]()
    for name, gpus in sorted(usable.items()):
        if gpus := min(gpus, workers - places.total()):
            each = max(min(workers // total, nodes[name].cpus // gpus, _MOST_WORKERS_PER_GPU), 1)
            places[GpuPlace(name, 1 / each)] = gpus * each
    return places
