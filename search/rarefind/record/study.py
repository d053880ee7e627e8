"""A stored study, opened: its settings, its data and its goal."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from rarefind.arrays import Array
from rarefind.config import plugins
from rarefind.config.settings import GoalSettings, Settings, validated
from rarefind.config.space import load_space
from rarefind.data.sources import find_name
from rarefind.decision.goal import Goal
from rarefind.decision.goal_settings import build_goal, truth_of
from rarefind.decision.measures import Measures
from rarefind.decision.rule import rule_from_json
from rarefind.decision.truth import Truth
from rarefind.errors import InputError
from rarefind.evaluation.workspace import Problem, fits_again
from rarefind.files import read_json
from rarefind.methods.toolkit import Toolkit
from rarefind.record.array_files import load_arrays, load_table
from rarefind.record.decisions import point_in_force
from rarefind.record.documents import StudyResult
from rarefind.record.folder import StudyFolder


class Study:
    def __init__(self, folder: StudyFolder, values: Array | None = None) -> None:
        """`values` are its table's, if they are at hand. A second copy may not fit in memory."""
        self.folder, self.manifest = folder, folder.manifest()
        self.settings = validated(Settings, self.manifest["settings"])
        self.table, self.splits = load_table(folder, values)
        plugins.add_import_roots(self.manifest["import_roots"])

    @cached_property
    def problem(self) -> Problem:
        goal = build_goal(self.settings, self.settings.positive, self.table)
        toolkit = Toolkit.for_space(load_space(self.manifest["space"]))
        pruning_goal = None
        # A fold has too few rows to assure a limit, and without one any trial has a recall of 1.
        # Older studies keep their fold values comparable.
        is_one_sided = goal.metric.startswith(("precision", "recall"))
        if goal.limits and is_one_sided and self.manifest["format"] >= 4:
            pruning_goal = replace(goal, metric="average_precision", limits=())
        return Problem(self.table, self.splits, goal, toolkit, self.settings.seed, pruning_goal)

    @property
    def was_fitted_again(self) -> bool:
        """It needs no `problem`, which would import the study's plug-ins."""
        is_tuned, is_grid = self.settings.rule != "plain", self.manifest["space"].get("grid", False)
        is_new = self.manifest["format"] >= 4
        return is_new and fits_again(self.table, is_tuned=is_tuned, is_grid=is_grid)

    @property
    def is_outer(self) -> bool:
        """Whether it is an outer fold of another study."""
        return bool(self.manifest.get("is_outer"))

    @property
    def has_backbones(self) -> bool:
        """Whether its workers run pretrained networks as well as trials."""
        return bool(self.manifest.get("backbones"))

    def decisions(self) -> list[dict[str, Any]]:
        """Every operating point since `decide` was first used. The last is in force."""
        return read_json(self.folder.decisions_file, [])

    def operating_point(self) -> GoalSettings:
        return point_in_force(self.folder)

    def goal_at(self, point: GoalSettings) -> tuple[Goal, Truth]:
        """The goal of an operating point, and the truth about all rows under it."""
        truth = truth_of(self.table, self.splits.units)
        if (name := self.cost_column(point)) and name != self.table.cost_column:
            truth = replace(truth, amounts=self._amounts(name))
        return build_goal(point, self.settings.positive, self.table), truth

    def measures(self, result: StudyResult, *, on_folds: bool = False) -> Measures:
        """The model under the result's rule: on the holdout, or on the folds if there is none."""
        goal, truth = self.goal_at(self.operating_point())
        rows, name = self.splits.holdout, "on_holdout"
        if on_folds or not len(rows):
            rows, name = self.splits.scored, "out_of_fold"
        probabilities, truth = load_arrays(self.folder.outputs_file)[name], truth.take(rows)
        decisions = rule_from_json(result["model"]["rule"]).decide(probabilities, truth.amounts)
        return Measures(goal, truth, probabilities, decisions)

    def cost_column(self, point: GoalSettings) -> str | None:
        """Its name as the data spells it."""
        names = [*filter(None, [self.table.cost_column]), *(c.name for c in self.table.columns)]
        return point.cost_column and find_name(
            dict.fromkeys(names), point.cost_column, "cost column"
        )

    def _amounts(self, name: str) -> Array:
        index = [column.name for column in self.table.columns].index(name)
        amounts = self.table.values[:, index]
        if self.table.columns[index].kind != "number" or not (amounts >= 0).all():
            raise InputError(f"The cost column {name!r} needs a number of 0 or more in every row.")
        return amounts
