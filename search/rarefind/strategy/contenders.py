"""The few trials that could end up in the model, and their fold models where still at hand."""

from typing import Any

from rarefind.record.trial import Trial

_BY_METRIC = 3
_PER_LEARNER = 12  # Shared out among the learners, with at least two for each.


class Contenders:
    """A trial that drops out never returns, so memory stays bounded however long the study."""

    def __init__(self, sign: int, learners: int) -> None:
        self._sign, self._each = sign, max(2, _PER_LEARNER // learners)
        self.trials: list[Trial] = []  # The best first.
        self.handles: dict[int, list[Any]] = {}

    def offer(self, trial: Trial, handles: list[Any] | None = None) -> None:
        ranked = sorted([*self.trials, trial], key=lambda other: other.rank(self._sign))
        kept = {other.number for other in ranked[:_BY_METRIC]}
        for learner in {other.params["learner"] for other in ranked}:
            same = [(t.loss, t.number) for t in ranked if t.params["learner"] == learner]
            kept.update(number for _, number in sorted(same)[: self._each])
        if handles:
            self.handles[trial.number] = handles
        self.trials = [other for other in ranked if other.number in kept]
        self.handles = {number: held for number, held in self.handles.items() if number in kept}
