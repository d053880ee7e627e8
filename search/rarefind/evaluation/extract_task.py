"""A worker's share of the image features. It is sent the images and the weights."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from rarefind.arrays import Array
from rarefind.evaluation.workspace import Workspace
from rarefind.features.images.backbones import Backbone, Pools, View


@dataclass(frozen=True)
class Extraction:
    pools: Pools
    seconds_each: float  # On one core, and without loading the network.
    on_gpu: bool


@dataclass(frozen=True)
class ExtractTask:
    view: View
    backbone: Callable[[], Backbone]
    rows: Array
    contents: list[bytes]

    def run(self, workspace: Workspace) -> tuple[Extraction, None]:
        from rarefind.features.images.extraction import network

        machine = workspace.machine
        with workspace.stage("extract"):
            net = network(self.backbone(), self.view.size, may_use_gpu=machine.may_use_gpu)
            net.expect(len(workspace.problem.table.labels))
            started = time.perf_counter()
            pools = net(self.contents, mirrored=self.view.mirrored, threads=machine.cores)
        each = (time.perf_counter() - started) * machine.cores / len(self.rows)
        return Extraction(pools, each, net.device == "cuda"), None
