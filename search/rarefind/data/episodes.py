"""Rare rows come in runs of one entity, so they are fewer trials of a model than they seem."""

import math

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.event_log import NO_CODE

_FEWEST_EPISODES = 500
_LEAST_DESIGN_EFFECT = 1.5


def episodes(entities: Array, times: Array, is_rare: Array) -> Array | None:
    """A code for each row's episode, in the entity column whose rare rows bunch most, if any do."""
    early = times <= np.median(times)  # The later labels are a holdout's.
    each = [_episodes_of(ids, times) for ids in entities]
    sizes = [np.bincount(codes[early & is_rare]) for codes in each]
    effects = [own @ own / max(int(own.sum()), 1) for own in sizes]
    return each[int(np.argmax(effects))] if max(effects) >= _LEAST_DESIGN_EFFECT else None


def _episodes_of(ids: Array, times: Array) -> Array:
    """An entity is one episode or, where there are few entities, one in each stretch of time."""
    codes, known = pd.factorize(ids)
    stretches = math.ceil(_FEWEST_EPISODES / len(known))
    edges = np.quantile(times, np.arange(1, stretches) / stretches)
    codes = codes * stretches + edges.searchsorted(times)
    return np.where(ids == NO_CODE, len(known) * stretches + np.cumsum(ids == NO_CODE), codes)
