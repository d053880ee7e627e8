"""A learner that does no work, for timing everything around it."""


class Empty:
    def __init__(self, x=0.0):
        self.x = x

    def fit(self, X, y):
        return self

    def decision_function(self, X):
        return X[:, 0] * self.x
