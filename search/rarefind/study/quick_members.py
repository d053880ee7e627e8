"""Members that are one model, fitted on all the searched rows, in place of one for each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Choice
from rarefind.data.splits import Splits
from rarefind.decision.calibration import Calibration
from rarefind.evaluation.scoring import ScoreTask
from rarefind.evaluation.student import StudentTask
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import STUDENT, FoldModel, Member
from rarefind.record.array_files import load_scores
from rarefind.record.study import Study
from rarefind.study.other_fits import OtherFits, outcomes_of


@dataclass(frozen=True)
class QuickMember:
    member: Member  # With its one model.
    folds: list[FoldModel]  # One for each of the study's folds.
    out_of_fold: Array  # From those, under the member's calibration.


class QuickMembers:
    """A member whose fit fails is left out."""

    def __init__(self, study: Study, features: FeatureSet, scheduler: Scheduler) -> None:
        self._study, self._features, self._scheduler = study, features, scheduler

    def refitted(self, members: Sequence[Member]) -> list[QuickMember]:
        """`members` have their trials' own calibrations."""
        wholes = {m.trial: m.folds[:1] for m in members if self._study.problem.fits_again}
        unfitted = [member for member in members if not wholes.get(member.trial)]
        wholes |= self._fitted("refit", unfitted, self._study.splits.as_one_fit())
        folds = {member.trial: member.folds for member in members}
        folds |= self._fitted("folds", [m for m in members if not m.folds], self._study.splits)
        return [
            QuickMember(
                replace(member, folds=wholes[member.trial]),
                folds[member.trial],
                load_scores(self._study.folder, member.trial)[0].astype(float),
            )
            for member in members
            if wholes.get(member.trial) and folds[member.trial]
        ]

    def student(self, teachers: Sequence[QuickMember], like: QuickMember) -> list[QuickMember]:
        """One for each fold and one for all rows, each taught by models of those same rows.

        They take the features of `like`.
        """
        splits, each = self._study.splits, [*teachers, like]
        folds = {quick.member.trial: quick.folds for quick in each}
        if self._study.problem.fits_again:  # Then the ensemble has kept only its last fold.
            folds = self._fitted("folds", [quick.member for quick in each], splits)
            if any(quick.member.trial not in folds for quick in each):
                return []
        blocks: dict[str, Callable[[], Array]] = {}
        executor, tasks = self._scheduler.executor, {}
        for quick in each:
            blocks |= self._features.shared(quick.member.config, executor)
        pairs = [(splits, fold) for fold in range(len(splits))] + [(splits.as_one_fit(), 0)]
        for at, (own, fold) in enumerate(pairs):
            *members, lead = (
                replace(q.member, folds=[[*folds[q.member.trial], *q.member.folds][at]])
                for q in each
            )
            rows = own.train(fold), own.validation(fold)
            tasks[f"student {at}"] = StudentTask(members, lead.folds[0], *rows, blocks)
        taught = [outcome.attempt.value for outcome in outcomes_of(tasks, self._scheduler)]
        if not all(taught):
            return []
        scores, models = zip(*taught, strict=True)
        (outcome,) = outcomes_of({"student": ScoreTask(list(scores[:-1]))}, self._scheduler)
        if not (scored := outcome.attempt.value):
            return []
        config = replace(like.member.config, resampler=Choice("none"), learner=Choice("xgboost"))
        found = scored.findings["calibration"]
        calibration = Calibration(found["slope"], np.array(found["biases"]))
        member = Member(STUDENT, config.params, 1.0, calibration, [models[-1]])
        return [QuickMember(member, list(models[:-1]), scored.probabilities.astype(float))]

    def _fitted(
        self, name: str, members: Sequence[Member], splits: Splits
    ) -> dict[int, list[FoldModel]]:
        outcomes = OtherFits(name, splits).run(members, self._features, self._scheduler)
        fetched = {
            trial: self._scheduler.executor.fetch([outcome.handle])
            for trial, outcome in outcomes.items()
            if not outcome.attempt.error
        }
        return {trial: found[0] for trial, found in fetched.items() if found}
