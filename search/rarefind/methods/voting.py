"""From one verdict per pair of classes to one distribution per row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarefind.arrays import Array

_DOUBT = 0.002  # No pair is taken to be certain, or a tree's one vote would rule a class out.


def second_class_chance(learner: Any, X: Any) -> Array:
    if hasattr(learner, "predict_proba"):
        return np.asarray(learner.predict_proba(X))[:, 1]
    if hasattr(learner, "decision_function"):
        return logistic(np.asarray(learner.decision_function(X)))
    return np.asarray(learner.predict(X), float)


def logistic(margins: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(margins / 2)


def coupled(chances: Sequence[Array], classes: int) -> Array:
    """Pairwise coupling (Price et al., 1995), adjusted so that the majority vote's winner leads.

    `chances` has, for each pair in order, the probability of its second class.
    """
    votes, odds_against = np.zeros((2, classes, len(chances[0])))
    for first, second, chance in zip(*np.triu_indices(classes, 1), chances, strict=True):
        tie_break = chance / classes  # Summed over pairs, this stays below one vote.
        votes[second] += (chance > 0.5) + tie_break
        votes[first] += (chance <= 0.5) + 1 / classes - tie_break
        odds = (chance + _DOUBT) / (1 - chance + _DOUBT)
        odds_against[first] += odds
        odds_against[second] += 1 / odds
    shares = 1 / (1 + odds_against)
    winner = votes.argmax(axis=0), np.arange(votes.shape[1])
    shares[winner] = np.maximum(shares[winner], shares.max(axis=0)) * (1 + 1e-4)
    return (shares / shares.sum(axis=0)).T


def gaussian_scores(X: Array, means: Array, whiteners: Array, offsets: Array) -> Array:
    """Rows by classes: each class's log density and prior, but for a constant."""
    white = ((X - mean) @ whitener for mean, whitener in zip(means, whiteners, strict=True))
    return offsets - np.stack([np.einsum("ij,ij->i", rows, rows) for rows in white], axis=1) / 2
