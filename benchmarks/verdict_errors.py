"""How often the verdict on resampling is wrong, over seeded simulated studies.

Where it cannot matter: two normal classes and logistic regression, which is their true model, with
oversampling that moves only the intercept that calibration and the threshold take back. Where it
plainly helps: a learner that gives bare votes, and so has no use for weights or a threshold.
"""

import tempfile
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

import rarefind
from common import finish, options

FIRST_SEED = 1000  # The width of the interval was worked out on the seeds from 0.
RATIOS = {"ratio": [0.5, 1.0]}
RESAMPLERS = {"none": {}, "random_over": RATIOS, "smote": RATIOS}
NO_FEATURES = {"codes": False, "generated": False}
STRENGTH = {"C": {"low": 0.1, "high": 10.0, "log": True}}


class BareVotes(ClassifierMixin, BaseEstimator):
    def __init__(self, C=1.0):
        self.C = C

    def fit(self, X, y):
        self.fitted_ = LogisticRegression(C=self.C).fit(X, y)
        self.classes_ = self.fitted_.classes_
        return self

    def predict(self, X):
        return self.fitted_.predict(X)


CASES = {
    "cannot_matter": {"logistic_regression": STRENGTH},
    "plainly_helps": {"votes": {"import": BareVotes} | STRENGTH},
}


def outcome(learners, seed, trials):
    rng = np.random.default_rng(seed)
    labels = rng.random(1500) < 0.1
    table = pd.DataFrame(rng.normal(size=(1500, 4)) + 0.5 * labels[:, None]).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        result = rarefind.search(
            table,
            labels,
            space={"resamplers": RESAMPLERS, "learners": learners, "features": NO_FEATURES},
            **{"trials": trials, "folds": 3, "seed": seed, "ensemble": 1, "study": folder},
            **{"workers": 0, "tracking_uri": "none", "progress": False},
        )
        return result.verdict["outcome"]


def outcomes(case, studies, trials=20):
    seeds = range(FIRST_SEED, FIRST_SEED + studies)
    return Counter(outcome(CASES[case], seed, trials) for seed in seeds)


if __name__ == "__main__":
    args = options(__doc__, studies=100, trials=20)
    finish(args, **{case: dict(outcomes(case, args.studies, args.trials)) for case in CASES})
