"""In time order, fit the model's members once more, on all the rows that were searched.

The early folds have few rows and old ones, so the mean of all folds would be a poor, stale model.
"""

from dataclasses import replace

import numpy as np

from rarefind.data.splits import TRAIN, Splits
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import Member
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.study.other_fits import OtherFits


class FinalFit:
    def __init__(self, study: Study) -> None:
        self._splits = study.splits.as_one_fit()
        self.share = _training_rows(self._splits) / _training_rows(
            study.splits
        )  # Of a trial's time.

    def seconds(self, likely_members: list[Trial], workers: int) -> float:
        each = [
            sum(t.seconds.values()) - t.seconds["score"] - t.seconds["rule"] for t in likely_members
        ]
        return self.share * max(sum(each) / workers, *each, 0)

    def members(
        self, members: list[Member], features: FeatureSet, scheduler: Scheduler
    ) -> list[Member]:
        """Each with its new fit, and then its last fold, which has rows to be judged on.

        That fold also stands in for a fit that fails.
        """
        outcomes = OtherFits("final fit", self._splits).run(members, features, scheduler)
        fitted = []
        for member in members:
            outcome, last = outcomes[member.trial], member.folds[-1]
            found = None if outcome.attempt.error else scheduler.executor.fetch([outcome.handle])
            fitted.append(replace(member, folds=[found[0][0] if found else last, last]))
        return fitted


def _training_rows(splits: Splits) -> int:
    return int(np.count_nonzero(splits.roles == TRAIN))
