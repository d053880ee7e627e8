"""The best F1 threshold on stored fraud scores, against TunedThresholdClassifierCV.

The scores are a logistic regression's. The peer is given a fitted model that only looks them up,
so neither side pays for predicting.
"""

from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import scale

from common import FRAUD, finish, options, timed
from rarefind import best_threshold


class Stored(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = pd.unique(y)
        self.classes_.sort()
        return self

    def predict_proba(self, X):
        return X


if __name__ == "__main__":
    args = options(__doc__, data=str(FRAUD))
    if Path(args.data).exists():
        y = (X := pd.read_parquet(args.data)).pop("Class").to_numpy()
    else:
        X, y = make_classification(284_807, weights=[0.998], flip_y=0, random_state=0)
    scores = LogisticRegression().fit(X := scale(X.astype(float)), y).predict_proba(X)
    peer = TunedThresholdClassifierCV(
        Stored().fit(scores, y), scoring="f1", cv="prefit", refit=False
    )
    theirs = min(timed(peer.fit, scores, y)[0] for _ in range(3))
    ours, cut = min(timed(best_threshold, y, scores[:, 1]) for _ in range(3))
    finish(
        args,
        speedup=theirs / ours,
        rarefind_ms=ours * 1000,
        peer_ms=theirs * 1000,
        f1=f1_score(y, scores[:, 1] >= cut),
        peer_f1=f1_score(y, peer.predict(scores)),
    )
