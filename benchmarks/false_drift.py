"""How often `evaluate` names drift among fresh rows that have none, and among rows that do."""

import numpy as np

from common import finish, options
from rarefind.data.columns import UNSEEN, CategoryColumn, NumberColumn
from rarefind.monitoring.drift import Rows, column_drift

LEVELS = (2, 5, 30, 100, 1000, 20_000)


def draw(rng, rows, group_size, shift=0.0):
    """Columns of many shapes. With groups, half of them are the same throughout a group."""
    groups = np.arange(rows) // group_size

    def shapes(size):
        numbers = [
            rng.normal(size=size),
            rng.lognormal(sigma=2, size=size),
            rng.poisson(0.3, size),
            rng.random(size) < 0.01,
            np.where(rng.random(size) < 0.3, np.nan, rng.random(size)),
        ]
        even = [rng.integers(levels, size=size) for levels in LEVELS]
        return np.column_stack([*numbers, *even, rng.zipf(1.3, size) % 10**6])

    values = np.hstack([shapes(rows), shapes(groups[-1] + 1)[groups]])
    values[:, 0] += shift
    return Rows(values, groups if group_size > 1 else None)


def names_drift(rng, training_rows, new_rows, group_size, shift):
    training, new = draw(rng, training_rows, group_size), draw(rng, new_rows, group_size, shift)
    columns = []
    for at in range(training.values.shape[1]):
        if at % 12 < 5:
            columns.append(NumberColumn(str(at)))
            continue
        levels, training.values[:, at] = np.unique(training.values[:, at], return_inverse=True)
        places = np.searchsorted(levels, new.values[:, at]).clip(max=len(levels) - 1)
        new.values[:, at] = np.where(levels[places] == new.values[:, at], places, UNSEEN)
        columns.append(CategoryColumn(str(at), list(map(str, range(len(levels))))))
    return any(column["moved"] for column in column_drift(columns, training, new))


def share_named(draws, training_rows, new_rows, group_size=1, shift=0.0):
    rng = np.random.default_rng(0)
    named = [names_drift(rng, training_rows, new_rows, group_size, shift) for _ in range(draws)]
    return float(np.mean(named))


if __name__ == "__main__":
    args, named = options(__doc__, draws=200), {}
    for training_rows, group_size in ((100, 1), (1000, 1), (10_000, 1), (1000, 50), (5000, 10)):
        named[f"{training_rows} rows in groups of {group_size}"] = {
            rows: share_named(args.draws, training_rows, rows, group_size)
            for rows in (1, 10, 100, 1000, 10_000)
        }
    for shift in (0.1, 0.5, 1.0):
        named[f"shifted by {shift}"] = {
            rows: share_named(args.draws // 4, 5000, rows, 1, shift) for rows in (50, 300, 10_000)
        }
    finish(args, **named)
