"""Score the model's members on ids that they have not seen, where a column is a repeating id."""

import numpy as np

from rarefind.arrays import Array
from rarefind.data.repeated_ids import find_repeated_id
from rarefind.data.splits import folds_by_id
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import Member
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.study.other_fits import OtherFits

# More of either would cost time and change little.
_ENOUGH_RARE_IDS, _MOST_MEMBERS = 150, 3


class NewIdFolds:
    def __init__(self, study: Study, column: str, ids: Array) -> None:
        table, self.column = study.table, column
        rare = study.splits.scored[study.problem.scored.labels != study.problem.goal.common]
        share = _ENOUGH_RARE_IDS / len(np.unique(ids[rare]))
        self._splits = folds_by_id(table, study.splits, ids, share, study.settings.seed)
        self._study = study
        self.share = len(self._splits) / len(study.splits)  # Of a trial's time.

    @classmethod
    def of(cls, study: Study) -> NewIdFolds | None:
        """None where no column is such an id, or the settings say what use will be like."""
        table, settings = study.table, study.settings
        if study.is_outer or table.test_rows or table.groups is not None or table.times is not None:
            return None
        known = [part.strip() for name in settings.keep for part in [name, *name.split(",")]]
        found = find_repeated_id(table, study.splits.scored, known)
        return cls(study, found.column, found.codes) if found else None

    def seconds(self, likely_members: list[Trial], workers: int) -> float:
        each = [sum(trial.seconds.values()) for trial in likely_members[:_MOST_MEMBERS]]
        return self.share * max(sum(each) / workers, *each, 0)

    def probabilities(
        self, members: list[Member], features: FeatureSet, scheduler: Scheduler
    ) -> Array:
        """For the study's scored rows, and NaN for those left out. A failed member is left out."""
        members = sorted(members, key=lambda member: -member.weight)[:_MOST_MEMBERS]
        outcomes = OtherFits("new ids", self._splits).run(members, features, scheduler)

        scored, splits = self._study.splits.scored, self._splits
        rows = np.concatenate([splits.validation(fold) for fold in range(len(splits))])
        summed = np.zeros((len(scored), len(self._study.table.classes)))
        for member in members:
            if scores := outcomes[member.trial].attempt.value:
                own = member.calibration.probabilities(np.concatenate(scores))
                np.add.at(summed, np.searchsorted(scored, rows), member.weight * own)
        with np.errstate(invalid="ignore"):
            return summed / summed.sum(axis=1, keepdims=True)
