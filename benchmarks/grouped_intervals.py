"""How often a grouped study's 95% intervals cover its score on fresh groups.

Patients differ in their number of visits and in their risk. Those with many visits are at more
risk, and their events are easier to see, so a holdout that lacks them scores too low.
"""

import tempfile
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score, recall_score, roc_auc_score

import rarefind
from common import ONE_CHEAP_TRIAL, finish, options


def patients(rng, count):
    visits = rng.choice([1, 2, 6, 15], count, p=[0.55, 0.25, 0.15, 0.05])
    patient = np.repeat(np.arange(count), visits)
    risk = rng.beta(0.4 + 0.1 * visits, 6)[patient]
    y = rng.random(len(patient)) < risk
    marker = rng.normal(size=len(y)) + y * (0.6 + 0.1 * visits[patient])
    history = np.log(risk + 0.02) + rng.normal(size=count)[patient]
    return pd.DataFrame({"patient": patient, "marker": marker, "history": history, "y": 1 * y})


def coverage(studies, count):
    found = defaultdict(list)
    fresh = patients(np.random.default_rng([0, 1]), 10 * count)
    for seed in range(studies):
        data = patients(np.random.default_rng(seed), count)
        with tempfile.TemporaryDirectory() as study:
            result = rarefind.search(
                data, target="y", group="patient", seed=seed, study=study, **ONE_CHEAP_TRIAL
            )
            said = result.model.predict_frame(fresh)
        for name, true in {
            "f1": f1_score(fresh["y"], said["prediction"]),
            "recall": recall_score(fresh["y"], said["prediction"]),
            "roc_auc": roc_auc_score(fresh["y"], said["proba_1"]),
            "average_precision": average_precision_score(fresh["y"], said["proba_1"]),
        }.items():
            found[name].append([result.holdout[name][k] - true for k in ("low", "value", "high")])
    return {name: judged(*np.transpose(errors)) for name, errors in found.items()}


def judged(low, value, high):
    """Any wide interval covers, so its width is set beside the least that would do."""
    figures = {
        "covered": np.mean((low <= 0) & (high >= 0)),
        "bias": value.mean(),
        "width": np.mean(high - low),
        "width_needed": np.ptp(np.quantile(value, [0.025, 0.975])),
    }
    return {name: round(float(figure), 3) for name, figure in figures.items()}


if __name__ == "__main__":
    args = options(__doc__, studies=200, patients=1500)
    finish(args, **coverage(args.studies, args.patients))
