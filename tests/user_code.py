"""Plug-ins as users write them, some of which misbehave."""

import os
import time

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score

SEEN = []


class Moody(ClassifierMixin, BaseEstimator):
    def __init__(self, mood="fine", C=1.0, pause=0.0):
        self.mood, self.C, self.pause = mood, C, pause

    def fit(self, X, y):
        time.sleep(600 if self.mood == "hangs" else self.pause)
        if self.mood == "raises":
            raise RuntimeError("out of patience")
        if self.mood == "crashes":
            os._exit(7)
        if self.mood == "outgrows memory":
            np.ones(2**56)
        if self.mood == "prints":
            print("chatter")
            os.write(1, b"raw chatter\n")
        self.inner_ = LogisticRegression(C=self.C).fit(X, y)
        self.classes_ = self.inner_.classes_
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


class Spy(BaseEstimator):
    """A resampler that notes what it is given."""

    def fit_resample(self, X, y):
        SEEN.append((X, y))
        return X, y


class Placement(ClassifierMixin, BaseEstimator):
    """Fails with a description of where it ran."""

    def __init__(self, device=None):
        self.device = device

    def fit(self, X, y):
        raise RuntimeError(f"device={self.device} home={os.environ['HOME']}")


def worst_recall(y_true, y_pred):
    return recall_score(y_true, y_pred, average=None).min()


def missed_fraud(y_true, y_pred):
    return 5 * np.sum((y_true == "fraud") & (y_pred == "ok")) + np.sum(
        (y_true == "ok") & (y_pred == "fraud")
    )
