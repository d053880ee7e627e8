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
    covered = defaultdict(list)
    fresh = patients(np.random.default_rng([0, 1]), 15_000)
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
            covered[name].append(
                result.holdout[name]["low"] <= true <= result.holdout[name]["high"]
            )
    return {name: float(np.mean(hits)) for name, hits in covered.items()}


if __name__ == "__main__":
    args = options(__doc__, studies=200, patients=1500)
    finish(args, **coverage(args.studies, args.patients))
