"""How often a limit that a whole study reports as met holds on fresh rows, and how often the
holdout's 95% interval covers the model's true F1.

Each draw is a new simulated table and a new search under a precision floor; the other limits come
from `decide`. The space has noisy learners, whose fold average differs most from a single fold.
"""

import tempfile
from collections import defaultdict

import numpy as np
from sklearn.metrics import f1_score

import rarefind
from common import finish, options

SPACE = {
    "resamplers": {"none": {}, "random_under": {"ratio": 0.5}},
    "learners": {"decision_tree": {"min_samples_leaf": [5, 15]}, "knn": {"n_neighbors": [9, 25]}},
}
LIMITS = [("min_precision", 0.7), ("min_recall", 0.9), ("max_fpr", 0.02), ("alert_budget", 0.05)]


def table(rng, rows):
    y = rng.random(rows) < 0.1
    return rng.normal(size=(rows, 4)) + np.outer(y, [1.6, 1.2, 0.6, 0]), y


def holds(limit, level, y, flagged):
    return {
        "min_precision": y[flagged].sum() >= level * flagged.sum(),
        "min_recall": flagged[y].mean() >= level,
        "max_fpr": flagged[~y].mean() <= level,
        "alert_budget": flagged.mean() <= level,
    }[limit]


if __name__ == "__main__":
    args = options(__doc__, draws=200, rows=2000, trials=6)
    held, covered = defaultdict(list), []
    for draw in range(args.draws):
        rng = np.random.default_rng(draw)
        (X, y), (new_X, new_y) = table(rng, args.rows), table(rng, 10_000)
        with tempfile.TemporaryDirectory() as study:
            quiet = {"workers": 0, "tracking_uri": "none", "progress": False, "study": study}
            result = rarefind.search(
                X, y, space=SPACE, trials=args.trials, seed=draw, **dict(LIMITS[:1]), **quiet
            )
            probabilities = result.predict_proba(new_X)[:, 1]
            for index, (limit, level) in enumerate(LIMITS):
                result = rarefind.decide(study, **{limit: level}) if index else result
                flagged, f1 = probabilities >= result["model"]["threshold"], result.holdout["f1"]
                covered.append(f1["low"] <= f1_score(new_y, flagged) <= f1["high"])
                if result.limits[0]["met"]:
                    held[limit].append(holds(limit, level, new_y, flagged))
    figures = {limit: {"met": len(own), "held": float(np.mean(own))} for limit, own in held.items()}
    finish(args, **figures, interval_coverage=float(np.mean(covered)))
