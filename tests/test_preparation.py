import numpy as np
import pytest

from rarefind.features.preparation import CHOICES, fit_preparation


@pytest.mark.parametrize("scale", CHOICES["scale"])
@pytest.mark.parametrize(("huge", "rows"), [(9999999999, 10), (-1e12, 1), (1e15, 700)])
def test_huge_values_leave_the_others_of_their_column_apart(scale, huge, rows):
    values = np.random.default_rng(0).normal(size=(1000, 1))
    values[:rows] = huge
    prepared = fit_preparation(values, np.array([False]), scale=scale).transform(values)
    assert len(np.unique(prepared[rows:])) > 0.99 * (1000 - rows)
