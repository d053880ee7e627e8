"""Finished trials, in the orders that the search needs. This is the one place that ranks them.

Three numbers are used, each where it serves best:

- The goal's **metric**, within the limits first, names the best trial and guides TPE.
- The class-tilted log **loss** is far less noisy on a few rare rows, so it makes the choices that
  build on one trial: where local search starts, what gets more rows, and the ensemble's candidates.
- The sum of the first **fold values** is all that is known of a trial while it may be pruned.
"""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator

from rarefind.record.trial import Trial

_OUTSIDE_THE_LIMITS = -1e12
_PROMOTED_ONE_IN = 4
_CANDIDATES_BY_METRIC = 3
_CANDIDATES_BY_LOSS = 12  # Shared out among the learners, with at least two for each.


class Leaderboard:
    def __init__(self, sign: int, learners: int) -> None:
        self.trials: list[Trial] = []
        self.states: Counter[str] = Counter()
        self._sign, self._per_learner = sign, max(2, _CANDIDATES_BY_LOSS // learners)
        self._by_metric: list[Trial] = []
        self._by_learner: dict[str, list[Trial]] = defaultdict(list)
        self._by_rows: dict[int, list[Trial]] = defaultdict(list)
        self._fold_sums: dict[int, list[float]] = defaultdict(list)

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self.states[trial.state] += 1
        for folds in range(1, len(trial.glances) + 1):
            bisect.insort(self._fold_sums[folds], self._sign * sum(trial.glances[:folds]))
        if trial.state == "complete":
            config = trial.config
            bisect.insort(self._by_metric, trial, key=self._rank)
            bisect.insort(self._by_learner[config.learner.name], trial, key=_loss)
            bisect.insort(self._by_rows[config.fidelity.rows or 0], trial, key=_loss)

    @property
    def best(self) -> Trial | None:
        """By the metric."""
        return next(iter(self._by_metric), None)

    @property
    def leaders(self) -> list[Trial]:
        """Each learner's trial of lowest loss, the lowest first."""
        return sorted((ranked[0] for ranked in self._by_learner.values()), key=_loss)

    def merit(self, trial: Trial) -> float | None:
        """The metric as one number that rises, and is far lower outside the limits."""
        if trial.value is None:
            return None
        if trial.shortfall > 0:
            return _OUTSIDE_THE_LIMITS * (1 + trial.shortfall)
        return self._sign * trial.value

    def promotable(self) -> Iterator[Trial]:
        """Successive halving: the best quarter on each sample of rows, the largest sample first."""
        for rows in sorted(self._by_rows.keys() - {0}, reverse=True):
            ranked = self._by_rows[rows]
            yield from ranked[: max(len(ranked) // _PROMOTED_ONE_IN, 1)]

    def ensemble_candidates(self) -> list[Trial]:
        """The best by the metric first. One that drops out never returns, so its models can go."""
        kept = self._by_metric[:_CANDIDATES_BY_METRIC]
        for ranked in self._by_learner.values():
            kept += ranked[: self._per_learner]
        return sorted({trial.number: trial for trial in kept}.values(), key=self._rank)

    def reached(self, folds: int) -> int:
        """How many trials ran this many folds."""
        return len(self._fold_sums[folds])

    def is_below_median(self, fold_values: list[float]) -> bool:
        """Among the trials that ran as many folds."""
        sums = self._fold_sums[len(fold_values)]
        return self._sign * sum(fold_values) < sums[(len(sums) - 1) // 2] - 1e-12

    def _rank(self, trial: Trial) -> tuple[float, ...]:
        return trial.rank(self._sign)


def _loss(trial: Trial) -> tuple[float, int]:
    return trial.loss or 0.0, trial.number
