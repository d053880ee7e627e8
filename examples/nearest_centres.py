"""A learner needs only `fit` and one way of scoring rows."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances


class NearestCentres(BaseEstimator):
    """Each class is a few cluster centres, and a row's score is how near it is to one."""

    def __init__(self, centres=3, random_state=None):
        self.centres, self.random_state = centres, random_state

    def fit(self, X, y):
        self.centres_ = [
            KMeans(min(self.centres, len(rows)), random_state=self.random_state)
            .fit(rows)
            .cluster_centers_
            for rows in (X[y == label] for label in np.unique(y))
        ]
        return self

    def decision_function(self, X):
        return -np.column_stack([pairwise_distances(X, own).min(axis=1) for own in self.centres_])
