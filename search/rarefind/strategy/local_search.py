"""Small steps from the best trial of each leading learner.

TPE needs dozens of trials of one learner before its draws beat a good starting point, and a short
search spreads its trials over many learners.
"""

import math
from typing import Any

import numpy as np

from rarefind.config.parameter import Parameter
from rarefind.config.space import Space
from rarefind.methods.toolkit import Params
from rarefind.record.trial import Trial
from rarefind.strategy import configurations

_SHARES = np.array([4.0, 3.0, 2.0, 1.0])  # Of the steps, for the learners in order of loss.
_STEP = 0.2  # As a share of a parameter's range.
_MOVED, _CHANGED = 0.6, 0.25  # The chance in one step, for a range and for a list.


class Refiner:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._best: dict[str, tuple[float, int, Params]] = {}

    @property
    def is_ready(self) -> bool:
        return bool(self._best)

    def learn(self, trial: Trial) -> None:
        options, params = self._space.options, trial.params
        if trial.loss is not None and all(
            params[r] in options(r) for r in ("resampler", "learner")
        ):
            entry = trial.loss, trial.number, params
            self._best[params["learner"]] = min(entry, self._best.get(params["learner"], entry))

    def draw(self, seed: int) -> Params:
        rng, leaders = np.random.default_rng(seed), sorted(self._best.values())[: len(_SHARES)]
        shares = _SHARES[: len(leaders)]
        start = leaders[rng.choice(len(leaders), p=shares / shares.sum())][-1]

        def choose(key: str, parameter: Parameter) -> Any:
            value = parameter.nearest(start[key]) if key in start else parameter.middle()
            return value if key.startswith("image.") else _moved(parameter, value, rng)

        return configurations.filled(self._space, start["resampler"], start["learner"], choose)


def _moved(parameter: Parameter, value: Any, rng: np.random.Generator) -> Any:
    if choices := parameter.choices:
        if rng.random() >= _CHANGED:
            return value
        place = choices.index(value)
        beside = [*choices[:place][-1:], *choices[place + 1 :][:1]] or [value]
        return beside[rng.integers(len(beside))]
    if rng.random() >= _MOVED:
        return value
    step = rng.normal(0, _STEP)
    if parameter.log:
        return parameter.nearest(value * math.exp(step * math.log(parameter.high / parameter.low)))
    return parameter.nearest(value + step * (parameter.high - parameter.low))
