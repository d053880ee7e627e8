import itertools
import time
from collections import Counter
from functools import partial

import numpy as np
import pytest

from rarefind.evaluation.cache import StageCache
from rarefind.features.level_rates import level_rates
from rarefind.features.preparation import CHOICES, fit_preparation


@pytest.mark.parametrize("scale", CHOICES["scale"])
@pytest.mark.parametrize(("huge", "rows"), [(9999999999, 10), (-1e12, 1), (1e15, 700)])
def test_huge_values_leave_the_others_of_their_column_apart(scale, huge, rows):
    values = np.random.default_rng(0).normal(size=(1000, 1))
    values[:rows] = huge
    prepared = fit_preparation(values, np.array([False]), scale=scale).transform(values)
    assert len(np.unique(prepared[rows:])) > 0.99 * (1000 - rows)


def test_a_full_cache_keeps_the_stages_that_are_slow_to_make():
    """Five folds of two stages each, with room for seven."""
    cache, made = StageCache(7 * 8200), Counter()

    def make(stage):
        made[stage] += 1
        time.sleep(0.02 if stage == "slow" else 0)
        return np.zeros(1000)

    for _, fold, stage in itertools.product(range(4), range(5), ("slow", "quick")):
        assert cache((fold, stage), partial(make, stage)).shape == (1000,)
        assert cache.bytes <= 7 * 8200
    assert made["slow"] == 5 < made["quick"]


def test_level_rates_are_those_of_the_other_parts_rows():
    rng = np.random.default_rng(0)
    places, parts = rng.integers(6, size=300), rng.integers(4, size=300)
    labels = rng.choice(3, 300, p=[0.7, 0.2, 0.1])

    def rate(rows, level, label):
        hits, here = labels[rows] == label, places[rows] == level
        return np.log((hits[here].sum() + 1) / (here.sum() * hits.mean() + 1))

    pairs = zip(parts, places, strict=True)
    own = np.array([[rate(parts != part, at, k) for k in (1, 2)] for part, at in pairs])
    whole = np.array([[rate(parts >= 0, at, k) for k in (1, 2)] for at in range(7)])
    unit, found = own.std(axis=0) + 1e-3, level_rates(places, 6, labels, parts)
    assert found[0] == pytest.approx(whole / unit, abs=1e-5)
    assert found[1] == pytest.approx(own / unit)
