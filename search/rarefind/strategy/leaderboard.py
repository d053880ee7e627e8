"""Complete trials in order of loss, among those on the same sample of rows."""

import bisect
from collections.abc import Iterator

from rarefind.methods.toolkit import Params
from rarefind.record.trial import Trial
from rarefind.strategy.row_fidelity import SAMPLE

_ONE_IN = 4


class Standings:
    def __init__(self) -> None:
        self._by_sample: dict[int, list[tuple[float, int, Params]]] = {}

    def learn(self, trial: Trial) -> None:
        if trial.loss is not None:
            ranked = self._by_sample.setdefault(trial.params.get(SAMPLE, 0), [])
            bisect.insort(ranked, (trial.loss, trial.number, trial.params))

    @property
    def leader(self) -> Params | None:
        return (
            min(ranked[0] for ranked in self._by_sample.values())[-1] if self._by_sample else None
        )

    def deserving(self) -> Iterator[Params]:
        """The best quarter on each sample, as in successive halving. Large samples come first."""
        for size in sorted(filter(None, self._by_sample), reverse=True):
            ranked = self._by_sample[size]
            yield from (params for *_, params in ranked[: max(len(ranked) // _ONE_IN, 1)])
