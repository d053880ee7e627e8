"""How long a trial will really take, going by the study's others. Only a deadline needs this."""

from collections import defaultdict

from rarefind.config.configuration import Config, key_of
from rarefind.record.trial import Trial
from rarefind.strategy.costs import CostModel

_TRUST_IN_ALL = 0.5  # What the other learners' pace counts for, in estimated seconds.


class Pace:
    def __init__(self, costs: CostModel) -> None:
        self._costs = costs
        self._taken: dict[str, float] = defaultdict(float)  # By learner.
        self._estimated: dict[str, float] = defaultdict(float)
        self._prepared: set[str] = set()
        self._preparing = self._rows_prepared = 0.0

    def tell(self, trial: Trial) -> None:
        if trial.state != "complete":
            return
        config, preparing = trial.config, trial.seconds.get("prepare", 0.0)
        self._taken[config.learner.name] += sum(trial.seconds.values()) - preparing
        self._estimated[config.learner.name] += self._costs.seconds(config)
        if _folds_key(config) not in self._prepared:
            self._prepared.add(_folds_key(config))
            self._preparing += preparing
            self._rows_prepared += self._costs.rows(config)

    def seconds(self, config: Config) -> float:
        """For all folds, on one worker. The first trial on some rows and features prepares them."""
        if not self._estimated:
            return 0.0
        name, usual = config.learner.name, sum(self._taken.values()) / sum(self._estimated.values())
        pace = (self._taken[name] + _TRUST_IN_ALL * usual) / (self._estimated[name] + _TRUST_IN_ALL)
        seconds = pace * self._costs.seconds(config)
        if _folds_key(config) not in self._prepared:
            seconds += self._preparing * self._costs.rows(config) / self._rows_prepared
        return seconds


def _folds_key(config: Config) -> str:
    return key_of(config.features, config.fidelity.rows)
