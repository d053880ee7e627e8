"""Local search: a small step from the best trial of a leading learner.

TPE needs dozens of trials of one learner before its draws beat a good starting point, and a short
search spreads its trials over many learners.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rarefind.config.configuration import Config
from rarefind.config.parameter import Parameter
from rarefind.config.space import Space
from rarefind.strategy import configurations

_SHARES = np.array([4.0, 3.0, 2.0, 1.0])  # Of the steps, for the learners in order of loss.
_STEP = 0.2  # As a share of a parameter's range.
_MOVED, _CHANGED = 0.6, 0.25  # The chance in one step, for a range and for a list.


def local_step(space: Space, leaders: Sequence[Config], seed: int) -> Config:
    """`leaders` has each learner's best, the best first. The step keeps their features."""
    rng, shares = np.random.default_rng(seed), _SHARES[: len(leaders)]
    start = leaders[rng.choice(len(shares), p=shares / shares.sum())]

    def choose(key: str, parameter: Parameter) -> object:
        value = parameter.nearest(start.params[key]) if key in start.params else parameter.middle()
        is_feature = key.partition(".")[0] in space.features
        return value if is_feature else _moved(parameter, value, rng)

    return configurations.filled(space, start.resampler.name, start.learner.name, choose)


def _moved(parameter: Parameter, value: Any, rng: np.random.Generator) -> object:
    if choices := parameter.choices:
        if rng.random() >= _CHANGED:
            return value
        place = choices.index(value)
        beside = [choices[at] for at in (place - 1, place + 1) if 0 <= at < len(choices)]
        return beside[rng.integers(len(beside))] if beside else value
    if rng.random() >= _MOVED:
        return value
    step = rng.normal(0, _STEP)
    if parameter.log:
        return parameter.nearest(value * math.exp(step * math.log(parameter.high / parameter.low)))
    return parameter.nearest(value + step * (parameter.high - parameter.low))
