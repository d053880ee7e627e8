"""Choose the best model that scores a row within `max_latency`.

The best set of the ensemble's members that is quick enough is kept, each refitted as one model.
Where that loses much, a student and the best trial with no added features join the choice. All
choosing is on out-of-fold scores.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import key_of
from rarefind.config.spans import latency_seconds
from rarefind.decision.ensemble import TiltedLoss
from rarefind.decision.tuning import shortfall, tune
from rarefind.evaluation.student import lessons_for
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.files import read_json, write_json
from rarefind.model.members import Member
from rarefind.record.array_files import has_scores
from rarefind.record.documents import Latency
from rarefind.record.study import Study
from rarefind.record.trial import Trial, complete
from rarefind.study.ensemble_selection import calibration_of
from rarefind.study.operating_point import member_entries, model_at
from rarefind.study.quick_members import QuickMember, QuickMembers
from rarefind.study.recalibration import recalibrated
from rarefind.study.timing import Timer

_HEADROOM = 0.9  # Of many sets near the limit, one would pass by luck.
_MOST_MEMBERS = 6
_LOSS_WORTH_A_STUDENT = 0.01
_WEIGHT_OF_A_PLAIN_TRIAL = 0.2  # Beside 1 for the whole ensemble, and 1 for its student.
_SHARE_FOR_FEATURES = 0.85  # Of the limit. A student needs the rest.
_SETS_TRIED_FOR_LIMITS = 8

Set = tuple[QuickMember, ...]


@dataclass(frozen=True)
class Reduction:
    """A model that stands in for the ensemble."""

    members: list[Member]
    by_fold: list[Member]  # The same, with the fold models that its out-of-fold scores come from.
    out_of_fold: Array
    ensemble: list[Member]


@dataclass(frozen=True)
class Speed:
    account: Latency
    reduction: Reduction | None = None


def choice_seconds(study: Study, likely_members: Sequence[Trial], workers: int) -> float:
    """A guess, with a student as if it were needed."""
    folds, trials = len(study.splits), [sum(trial.seconds.values()) for trial in likely_members]
    lessons = lessons_for(study.table.values, len(study.table.classes))
    student = (folds + 1) * lessons * 4e-5 * min(len(study.table.classes) - 1, 4)
    return 1 + (1.5 * sum(trials) / folds + student) / workers


class LatencyChoice:
    def __init__(
        self, study: Study, features: FeatureSet, limit: str, ensemble: list[Member], scores: Array
    ) -> None:
        """`scores` are the ensemble's, out of fold."""
        self._study, self._features, self._limit = study, features, limit
        self._ensemble, self._allowed = ensemble, latency_seconds(limit) * _HEADROOM
        self._goal, truth = study.goal_at(point := study.operating_point())
        self._truth = truth.take(study.splits.scored)
        self._loss = TiltedLoss(self._truth, self._goal.classes)
        self._scores, rule = scores, tune(self._goal, self._truth, scores)
        model = model_at(study, point, rule, ensemble, [])
        self._timer = Timer(model, features, study.table, study.splits.scored)
        # Clocks vary, and a call that changes nothing must not change the model.
        self._question = key_of(limit, member_entries(ensemble))
        self._timings: dict[str, float] = read_json(study.folder.timings_file, {}).get(
            self._question, {}
        )

    def choose(
        self, trials: Sequence[Trial], scheduler: Callable[[], Scheduler], *, may_teach: bool
    ) -> Speed:
        """The ensemble stays if it is quick enough, or if nothing is."""
        whole = self._seconds("ensemble", self._ensemble)
        account: Latency = {"limit": self._limit, "met": True, "seconds": whole, "ensemble": None}
        reduction = None
        if whole > latency_seconds(self._limit):
            maker = QuickMembers(self._study, self._features, scheduler())
            if not (chosen := self._best_of(trials, maker, may_teach=may_teach)):
                tried = [seconds for name, seconds in self._timings.items() if name[0] == "["]
                return Speed(account | {"met": False, "least": min([whole, *tried]) / _HEADROOM})
            account["seconds"] = self._seconds_of(chosen)
            account["ensemble"] = {"members": member_entries(self._ensemble), "seconds": whole}
            reduction = self._reduction(chosen)
        write_json(self._study.folder.timings_file, {self._question: self._timings})
        return Speed(account, reduction)

    def _best_of(self, trials: Sequence[Trial], maker: QuickMembers, *, may_teach: bool) -> Set:
        heaviest = sorted(self._ensemble, key=lambda member: -member.weight)[:_MOST_MEMBERS]
        own = maker.refitted(
            [replace(m, calibration=calibration_of(trials[m.trial])) for m in heaviest]
        )
        chosen = self._best(own)
        if chosen and self._loss_of(chosen) <= self._loss_of(own) * (1 + _LOSS_WORTH_A_STUDENT):
            return chosen
        pool = [*own, *maker.refitted(self._plain_trial(trials, own))]
        like = next(filter(self._leaves_time_for_a_student, pool), None)
        if may_teach and own and like:
            pool += maker.student(own, like)
        return self._best(pool)

    def _plain_trial(self, trials: Sequence[Trial], taken: Sequence[QuickMember]) -> list[Member]:
        plain = [t for t in complete(trials) if not t.config.used_features]
        plain = [t for t in plain if has_scores(self._study.folder, t.number)]
        best = min(plain, key=lambda trial: (trial.loss or 0, trial.number), default=None)
        if not best or best.number in [quick.member.trial for quick in taken]:
            return []
        return [
            Member(best.number, best.params, _WEIGHT_OF_A_PLAIN_TRIAL, calibration_of(best), [])
        ]

    def _leaves_time_for_a_student(self, quick: QuickMember) -> bool:
        (model,) = quick.member.folds
        idle = replace(model, predictor=None)
        name, members = f"features of {quick.member.trial}", [replace(quick.member, folds=[idle])]
        return self._seconds(name, members) <= _SHARE_FOR_FEATURES * self._allowed

    def _best(self, pool: Sequence[QuickMember]) -> Set:
        """By the loss. One that meets the limits comes first, if the ensemble meets them."""
        quick = islice(self._quick_sets(pool), _SETS_TRIED_FOR_LIMITS)
        best = next(quick, ())
        if not best or not self._misses_limits(_mixed(best)) or self._misses_limits(self._scores):
            return best
        return next((each for each in quick if not self._misses_limits(_mixed(each))), best)

    def _quick_sets(self, pool: Sequence[QuickMember]) -> Iterator[Set]:
        """The best first. A set with a pair that is too slow is not timed."""
        usable = [quick for quick in pool if self._seconds_of([quick]) <= self._allowed]
        sets = [each for size in range(len(usable)) for each in combinations(usable, size + 1)]
        for each in sorted(sets, key=self._loss_of):
            if all(self._seconds_of(p) <= self._allowed for p in [*combinations(each, 2), each]):
                yield each

    def _reduction(self, chosen: Set) -> Reduction:
        chosen = tuple(sorted(chosen, key=lambda quick: -quick.member.weight))
        total = sum(quick.member.weight for quick in chosen)
        members = [replace(q.member, weight=q.member.weight / total) for q in chosen]
        scores = _mixed(chosen)
        if len(members) > 1:
            own = [quick.out_of_fold for quick in chosen]
            members, scores = recalibrated(self._study, members, scores, None, own)
        by_fold = [replace(m, folds=q.folds) for m, q in zip(members, chosen, strict=True)]
        return Reduction(members, by_fold, scores, self._ensemble)

    def _loss_of(self, quick: Sequence[QuickMember]) -> float:
        return self._loss(self._loss.terms(_mixed(quick)))

    def _misses_limits(self, scores: Array) -> bool:
        goal, truth = self._goal, self._truth
        return bool(
            goal.limits
            and shortfall(goal, truth, tune(goal, truth, scores).decide(scores, truth.amounts))
        )

    def _seconds_of(self, quick: Sequence[QuickMember]) -> float:
        members = [each.member for each in quick]
        return self._seconds(str(sorted(member.trial for member in members)), members)

    def _seconds(self, name: str, members: Sequence[Member]) -> float:
        if name not in self._timings:
            self._timings[name] = self._timer.seconds(members)
        return self._timings[name]


def _mixed(quick: Sequence[QuickMember]) -> Array:
    weights = [each.member.weight for each in quick]
    return np.average([each.out_of_fold for each in quick], axis=0, weights=weights)
