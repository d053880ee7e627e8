"""Choose the trials that make up the model, and gather their fold models."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.calibration import Calibration
from rarefind.decision.ensemble import TiltedLoss, choose_members
from rarefind.decision.tuning import shortfall, tune
from rarefind.errors import InputError
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import FoldModel, Member
from rarefind.model.storage import load_members
from rarefind.record.array_files import has_scores, load_scores
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.study.refit import Refit
from rarefind.study.search import Search

_SHARE_FOR_LOOKING = 0.02  # Of the driver's time.


class EnsembleSelection:
    """Fold models come from the workers' results, from the last model, or else from a refit."""

    def __init__(self, study: Study, search: Search, features: FeatureSet, most: int) -> None:
        self._study, self._search, self._features, self._most = study, search, features, most
        self._stored: dict[int, list[FoldModel]] = {}
        for file in (study.folder.ensemble_file, study.folder.model_file):
            with suppress(InputError):
                self._stored |= {m.trial: m.folds for m in load_members(file) if len(m.folds) > 1}
        # After a crash, the earlier calls' best trials have no models. Time is kept for these.
        damaged = self._damaged()
        sound = [trial for trial in self._candidates if trial not in damaged]
        chosen = self._choose(sound)[0] if sound else {}
        self._to_refit = {*(chosen.keys() - self._stored.keys()), *(t.number for t in damaged)}
        self._likely: list[Trial] = []
        self._looked_among: set[int] = set()
        self._next_look = 0.0

    def refit_seconds(self) -> float:
        due = (trial for trial in self._candidates if trial.number in self._to_refit)
        return sum(sum(trial.seconds.values()) for trial in due)

    def likely_members(self) -> list[Trial]:
        """As they would be chosen now, the heaviest first. Choosing takes time, so it may lag."""
        started, candidates = time.monotonic(), self._candidates
        numbers = {trial.number for trial in candidates}
        if numbers != self._looked_among and started >= self._next_look:
            damaged = self._damaged()
            sound = [trial for trial in candidates if trial not in damaged]
            weights = self._choose(sound)[0] if sound else {}
            self._likely = [self._search.leaderboard.trials[number] for number in weights]
            self._looked_among = numbers
            self._next_look = started + (time.monotonic() - started) / _SHARE_FOR_LOOKING
        newcomers = self._search.leaderboard.leaders[:1]
        return [t for t in newcomers if t.number not in self._looked_among] + self._likely

    def members(self, scheduler: Callable[[], Scheduler]) -> tuple[list[Member], Array]:
        """The members, and their combined out-of-fold probabilities.

        `scheduler` may start the workers, so it is called only if they are needed.
        """
        handles = self._search.handles
        if damaged := self._damaged():
            self._stored |= Refit(self._study, self._features, scheduler()).models_of(damaged)
        trials = self._candidates
        if not self._search.is_done:  # Time is up, so no refit is added to those allowed for.
            at_hand = {*handles, *self._stored, *self._to_refit}
            trials = [trial for trial in trials if trial.number in at_hand] or trials
        weights, probabilities = self._choose(trials)
        chosen = [self._search.leaderboard.trials[number] for number in weights]
        folds = {number: self._stored.get(number) for number in weights}
        for number in weights.keys() & handles.keys():
            folds[number] = scheduler().executor.fetch(handles[number])
        if missing := [trial for trial in chosen if not folds[trial.number]]:
            folds |= Refit(self._study, self._features, scheduler()).models_of(missing)
        members = [
            Member(t.number, t.params, weights[t.number], calibration_of(t), folds[t.number] or [])
            for t in chosen
        ]
        return members, probabilities

    @property
    def _candidates(self) -> list[Trial]:
        return self._search.leaderboard.ensemble_candidates()

    def _choose(self, trials: list[Trial]) -> tuple[dict[int, float], Array]:
        """An ensemble, unless it would miss limits that the best trial alone meets."""
        goal, truth, best = self._study.problem.goal, self._study.problem.scored, trials[0]

        def scores(number: int) -> Array:
            return load_scores(self._study.folder, number)[0].astype(float)

        if self._most > 1:
            loss = TiltedLoss(truth, goal.classes)
            terms = {trial.number: loss.terms(scores(trial.number)) for trial in trials}
            weights = choose_members(terms, loss, self._most)
            mixed = np.asarray(sum(weight * scores(number) for number, weight in weights.items()))
            if not goal.limits or best.shortfall:
                return weights, mixed
            if not shortfall(goal, truth, tune(goal, truth, mixed).decide(mixed, truth.amounts)):
                return weights, mixed
        return {best.number: 1.0}, scores(best.number)

    def _damaged(self) -> list[Trial]:
        return [t for t in self._candidates if not has_scores(self._study.folder, t.number)]


def calibration_of(trial: Trial) -> Calibration:
    return Calibration(trial.calibration["slope"], np.array(trial.calibration["biases"]))
