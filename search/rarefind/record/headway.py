"""Whether a search is still finding better trials."""

import itertools
from collections.abc import Sequence
from typing import TypedDict

from rarefind.record.trial import Trial

_FEWEST_TRIALS = 40  # Until then, it has hardly left its portfolio.
_LEAST_GAIN = 0.005


class Headway(TypedDict):
    gain: float  # The share by which the later half of the computing lowered the lowest loss.
    has_stopped: bool


def headway_of(trials: Sequence[Trial]) -> Headway | None:
    """By the loss that chooses the ensemble. The metric would often rise by luck alone."""
    if len(trials) < _FEWEST_TRIALS:
        return None
    spent = [0.0, *itertools.accumulate(sum(trial.seconds.values()) for trial in trials)]
    losses = [
        (t.loss, start) for t, start in zip(trials, spent, strict=False) if t.loss is not None
    ]
    early = [loss for loss, start in losses if start < spent[-1] / 2]
    if not early:
        return None
    gain = 1 - min(losses)[0] / min(early) if min(early) > 0 else 0.0
    return {"gain": round(gain, 4), "has_stopped": gain < _LEAST_GAIN}
