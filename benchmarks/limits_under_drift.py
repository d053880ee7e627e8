"""How often a limit that a study in time order calls met holds in the period after its data.

Each study is searched once, and `decide` sets the other limits. The next period is a fifth as long
as the data. The rare class fades into the common one, or all rows shift, or nothing changes.
"""

import tempfile
from collections import defaultdict

import numpy as np
import pandas as pd

import rarefind
from common import ONE_CHEAP_TRIAL, finish, options
from limits_hold import holds

# How far the rare class, and the common one, move over the span of the data.
DRIFTS = {"none": (0, 0), "slow fade": (-0.5, 0), "fast fade": (-1.2, 0), "shift": (0.6, 0.6)}
LIMITS = [
    ("precision", "min_recall", 0.7),
    ("recall", "min_precision", 0.6),
    ("recall", "max_fpr", 0.03),
]


def events(rng, times, drift):
    y = rng.random(len(times)) < 0.1
    signal = rng.normal(size=len(y)) + np.where(y, 2.5 + drift[0] * times, drift[1] * times)
    return pd.DataFrame({"time": times, "a": signal, "b": rng.normal(size=len(y)), "y": 1 * y})


def rates(drift, studies, rows):
    """For each limit, how many studies call it met, and in how many of those it holds."""
    held = defaultdict(list)
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        data = events(rng, np.linspace(0, 1, rows), drift)
        later = events(rng, np.linspace(1, 1.2, 20_000), drift)
        with tempfile.TemporaryDirectory() as study:
            for index, (metric, limit, level) in enumerate(LIMITS):
                goal = {"metric": metric, limit: level}
                if index:
                    result = rarefind.decide(study, **goal)
                else:
                    settings = ONE_CHEAP_TRIAL | goal | {"study": study, "time_column": "time"}
                    result = rarefind.search(data, target="y", **settings)
                    chances = result.predict_proba(later)[:, 1]
                if result.limits[0]["met"]:
                    flagged = chances >= result["model"]["threshold"]
                    held[limit].append(holds(limit, level, later["y"].to_numpy() == 1, flagged))
    return {limit: {"met": len(own), "held": int(sum(own))} for limit, own in held.items()}


if __name__ == "__main__":
    args = options(__doc__, studies=50, rows=5000)
    finish(args, **{name: rates(drift, args.studies, args.rows) for name, drift in DRIFTS.items()})
