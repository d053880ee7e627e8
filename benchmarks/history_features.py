"""History features against pandas' `groupby().rolling()`, and how they scale.

pandas makes the count, total, mean and spread of one amount over three windows. rarefind makes
those twelve among all its others, and the two are checked against each other.
"""

import tracemalloc

import numpy as np
import pandas as pd

from common import finish, options, timed
from rarefind.config.settings import DataSettings
from rarefind.data.table import build_table
from rarefind.features.history.aggregates import blocks_of, features_of
from rarefind.features.history.followed import events_of, recipe_for

WINDOWS = {"1D": "1 day", "7D": "7 days", "30D": "30 days"}


def payments(rows, crowded):
    """If `crowded`, one card has half of the rows."""
    rng = np.random.default_rng(0)
    card = rng.integers(rows // 50, size=rows) * (rng.random(rows) >= crowded / 2)
    ticks = np.sort(rng.choice(90 * 86_400_000, rows, replace=False))
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(ticks, "ms"),
            "card": card,
            "amount": rng.lognormal(3, 1, rows).round(2),
            "fraud": rng.random(rows) < 0.01,
        }
    )


def by_pandas(frame):
    cards = frame.set_index("time").groupby("card")["amount"]
    each = {
        w: cards.rolling(w, closed="left").agg(["count", "sum", "mean", "std"]) for w in WINDOWS
    }
    return pd.concat(each, axis=1).droplevel("card").sort_index()


def prepared(frame):
    table, _ = build_table(frame, DataSettings(target="fraud", time_column="time", entity="card"))
    recipe = recipe_for(table, "1d 7d 30d")
    return recipe, events_of(table, recipe), len(frame)


def cost(frame):
    job = prepared(frame)
    seconds = min(timed(blocks_of, *job)[0] for _ in range(3))
    tracemalloc.start()
    blocks_of(*job)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


if __name__ == "__main__":
    args = options(__doc__, rows=1_000_000)
    frame = payments(args.rows, crowded=False)
    pandas_seconds, expected = timed(by_pandas, frame)
    job = prepared(frame)
    seconds, blocks = timed(blocks_of, *job)
    found = pd.DataFrame(*blocks.values(), columns=[each.name for each in features_of(job[0], 0)])
    for window, words in WINDOWS.items():
        means = found[f"this card's mean amount in the last {words}"]
        np.testing.assert_allclose(means, expected[window, "mean"], rtol=1e-4, atol=1e-3)
    growth = {}
    for name, crowded in (("even", False), ("crowded", True)):
        small, large = (cost(payments(rows, crowded)) for rows in (args.rows // 10, args.rows))
        growth[f"{name}_time_growth"], growth[f"{name}_memory_growth"] = (large / small).tolist()
    finish(
        args,
        speedup=pandas_seconds / seconds,
        seconds=seconds,
        features=found.shape[1],
        pandas_seconds=pandas_seconds,
        **growth,
    )
