"""A finished trial fitted again on other folds than the study's."""

from dataclasses import dataclass

from rarefind.arrays import Array
from rarefind.config.configuration import Config
from rarefind.data.splits import Splits
from rarefind.evaluation.fold import FoldTask
from rarefind.evaluation.training_rows import SharedTask, shared_key
from rarefind.evaluation.workspace import Workspace
from rarefind.features.feature_set import SharedBlocks
from rarefind.model.members import FoldModel


@dataclass(frozen=True)
class OtherSplitsTask:
    splits: Splits
    config: Config
    blocks: SharedBlocks

    def run(self, workspace: Workspace) -> tuple[list[Array], list[FoldModel]]:
        """Each fold's scores, not yet calibrated, and its model."""
        other = workspace.on(self.splits)
        parts: list[object] = [None] * len(self.splits)
        with workspace.stage("fit"):
            if shared_key(other.problem, self.config):
                parts = SharedTask(self.config, self.blocks).run(other)[0]
            tasks = (FoldTask(k, self.config, self.blocks, part) for k, part in enumerate(parts))
            found, models = zip(*(task.run(other) for task in tasks), strict=True)
        return [fold.scores for fold in found], list(models)
