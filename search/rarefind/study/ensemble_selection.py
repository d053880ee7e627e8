"""Choose the trials that make up the model, and gather their fold models."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.calibration import Calibration
from rarefind.decision.ensemble import TiltedLoss, choose_members
from rarefind.decision.tuning import shortfall, tune
from rarefind.errors import InputError
from rarefind.execution.executor import Executor
from rarefind.model.members import FoldModel, Member
from rarefind.model.storage import load_model
from rarefind.record.array_files import has_scores, load_scores
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.strategy.contenders import Contenders
from rarefind.study.image_supply import ImageSupply
from rarefind.study.refit import refit


class Assembly:
    """Fold models come from the workers' results, from the last model, or else from a refit."""

    def __init__(
        self, study: Study, contenders: Contenders, most: int, supply: ImageSupply | None
    ) -> None:
        self._study, self._contenders, self._most, self._supply = study, contenders, most, supply
        self._stored: dict[int, list[FoldModel]] = {}
        with suppress(InputError):
            self._stored = {m.trial: m.folds for m in load_model(study.folder.model_file).members}
        # After a crash, the earlier calls' best trials have no models. Time is kept for these.
        damaged = self._damaged()
        sound = [trial for trial in contenders.trials if trial not in damaged]
        chosen = self._choose(sound)[0] if sound else {}
        self._owed = {*(chosen.keys() - self._stored.keys()), *(t.number for t in damaged)}

    def refit_seconds(self) -> float:
        owed = (trial for trial in self._contenders.trials if trial.number in self._owed)
        return sum(sum(trial.seconds.values()) for trial in owed)

    def members(
        self, executor: Callable[[], Executor], *, hurried: bool
    ) -> tuple[list[Member], Array]:
        """The members, and their combined out-of-fold probabilities."""
        if damaged := self._damaged():
            self._stored |= refit(self._study, damaged, executor(), self._supply)
        at_hand = {*self._contenders.handles, *self._stored, *self._owed}
        trials = {trial.number: trial for trial in self._contenders.trials}
        quick = [trial for trial in trials.values() if trial.number in at_hand]
        weights, probabilities = self._choose(quick if hurried and quick else list(trials.values()))
        folds = {number: self._at_hand(number, executor) for number in weights}
        if missing := [trials[number] for number, models in folds.items() if not models]:
            folds |= refit(self._study, missing, executor(), self._supply)
        members = []
        for number, weight in weights.items():
            slope, biases = (trials[number].calibration[key] for key in ("slope", "biases"))
            calibration = Calibration(slope, np.array(biases))
            members.append(
                Member(number, trials[number].params, weight, calibration, folds[number])
            )
        return members, probabilities

    def _choose(self, trials: list[Trial]) -> tuple[dict[int, float], Array]:
        goal, truth, best = self._study.problem.goal, self._study.problem.scored, trials[0]

        def scores(number: int) -> Array:
            return load_scores(self._study.folder, number)[0].astype(float)

        if self._most > 1:
            loss = TiltedLoss(truth, goal.classes)
            weights = choose_members(
                {t.number: loss.terms(scores(t.number)) for t in trials}, loss, self._most
            )
            mixed: Any = sum(weight * scores(number) for number, weight in weights.items())
            if not goal.limits or best.shortfall:
                return weights, mixed
            if not shortfall(goal, truth, tune(goal, truth, mixed).decide(mixed, truth.amounts)):
                return weights, mixed
        return {best.number: 1.0}, scores(best.number)

    def _at_hand(self, number: int, executor: Callable[[], Executor]) -> list[FoldModel]:
        if handles := self._contenders.handles.get(number):
            return executor().fetch(handles) or []
        return self._stored.get(number, [])

    def _damaged(self) -> list[Trial]:
        return [t for t in self._contenders.trials if not has_scores(self._study.folder, t.number)]
