"""Learners that learn nothing, for measuring everything around them."""

import time


class Empty:
    def __init__(self, x=0.0):
        self.x = x

    def fit(self, X, y):
        return self

    def decision_function(self, X):
        return X[:, 0] * self.x


class Sleeper(Empty):
    def __init__(self, x=0.0, seconds=0.0):
        self.x, self.seconds = x, seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        return super().fit(X, y)
