"""Which columns differ between the classes, each looked at alone."""

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.class_sample import at_most_per_class

_ROWS_PER_CLASS = 1000
_MOST_ROWS = 10_000
_COLUMNS_AT_A_TIME = 250
_FALSE_DISCOVERIES = 0.2


def chances_of_noise(values: Array, rows: Array, labels: Array) -> Array:
    """Per column, the log of a p-value for all classes having the same centre and spread.

    It works on normal scores of ranks, so no scale matters, and a gap counts as the highest value.
    """
    from scipy import special

    most = min(_ROWS_PER_CLASS, _MOST_ROWS // len(np.unique(labels[rows])) + 1)
    rows = at_most_per_class(rows, labels, most)
    members = np.unique(labels[rows])[:, None] == labels[rows]
    sizes, logs = members.sum(axis=1)[:, None], []
    for start in range(0, values.shape[1], _COLUMNS_AT_A_TIME):
        ranks = pd.DataFrame(values[rows, start : start + _COLUMNS_AT_A_TIME]).rank(
            na_option="bottom"
        )
        centre = special.ndtri(ranks.to_numpy() / (len(rows) + 1))
        centre -= centre.mean(axis=0)
        spread = centre**2 - (centre**2).mean(axis=0)
        spread -= centre * (centre * spread).mean(axis=0) / (centre.var(axis=0) + 1e-12)
        # The second term keeps one odd value in a small class from passing for a signal.
        statistic = sum(
            ((members @ s) ** 2 / (sizes * s.var(axis=0) + 0.25 * (s**2).max(axis=0) + 1e-9)).sum(0)
            for s in (centre, spread)
        )
        freedom = max(len(sizes) - 1, 1) * np.where(spread.var(axis=0) > 1e-9, 2, 1)
        # Wilson and Hilferty's cube root, which does not underflow for the strongest columns.
        scale = 2 / (9 * freedom)
        logs.append(special.log_ndtr((1 - scale - np.cbrt(statistic / freedom)) / np.sqrt(scale)))
    return np.concatenate([np.zeros(0), *logs])


def telling_count(chances: Array) -> int:
    """How many columns stand out from noise (Benjamini and Hochberg, 1995)."""
    places = np.arange(1, len(chances) + 1)
    passed = np.sort(chances) <= np.log(_FALSE_DISCOVERIES * places / len(chances))
    return int(places[passed].max(initial=0))
