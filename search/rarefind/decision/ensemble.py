"""Greedy ensemble selection (Caruana et al., 2004) on a log loss that favours rare classes."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from rarefind.arrays import Array
from rarefind.chance import generator
from rarefind.decision.truth import Truth

_STEPS, _PATIENCE = 20, 5
_MOST_BAGS, _ROWS_BAGGED = 12, 36_000
_LOSS_ALLOWED = 0.05


class TiltedLoss:
    """Log loss as it would be if each class were as common as the square root of its size.

    It is far less noisy than F1 on a few rare rows, and still attends to them.
    """

    def __init__(self, truth: Truth, classes: int) -> None:
        weights = truth.weighted(np.ones(len(truth.labels)))
        sizes = np.bincount(truth.labels, weights, minlength=classes)
        self._labels = truth.labels
        self._tilt = np.maximum(sizes, sizes[sizes > 0].min()) ** -0.5
        self._weights = weights * self._tilt[truth.labels] / (sizes @ self._tilt)

    def terms(self, probabilities: Array) -> Array:
        """Two sums per row that are all the loss needs, and that add up across members."""
        right = probabilities[np.arange(len(self._labels)), self._labels]
        return np.stack([right * self._tilt[self._labels], probabilities @ self._tilt])

    def __call__(self, terms: Array) -> float:
        return float(-self._weights @ np.log(terms[0] / terms[1] + 1e-9))


def choose_members(terms: Mapping[int, Array], loss: TiltedLoss, most: int) -> dict[int, float]:
    """Each member's weight, heaviest first.

    On few rows the greedy choice fits their noise, so it is averaged over random halves of the
    trials. That is given up where it plainly costs, as when one trial is far ahead.
    """
    plain, rng = _greedy(terms, loss, most), generator(0)
    rows = next(iter(terms.values())).shape[1]
    bags = min(_ROWS_BAGGED // rows, _MOST_BAGS)
    if bags < 2 or len(terms) < 4:
        return plain
    votes: Counter[int] = Counter()
    for _ in range(bags):
        half = rng.permutation(sorted(terms))[: len(terms) // 2].tolist()
        votes.update(_greedy({trial: terms[trial] for trial in half}, loss, most))
    kept = dict(votes.most_common(most))
    bagged = {trial: share / sum(kept.values()) for trial, share in kept.items()}
    plain_loss, bagged_loss = (
        loss(np.sum([weight * terms[trial] for trial, weight in weights.items()], axis=0))
        for weights in (plain, bagged)
    )
    return bagged if bagged_loss <= (1 + _LOSS_ALLOWED) * plain_loss else plain


def _greedy(terms: Mapping[int, Array], loss: TiltedLoss, most: int) -> dict[int, float]:
    """A trial may be picked more than once."""
    picks: Counter[int] = Counter()
    summed: Array | float = 0.0
    best, lowest = picks, np.inf
    for _ in range(_STEPS):
        allowed = terms if len(picks) < most else picks
        value, pick = min((loss(summed + terms[trial]), trial) for trial in allowed)
        picks[pick] += 1
        summed = summed + terms[pick]
        if value < lowest - 1e-9:
            best, lowest = picks.copy(), value
        elif picks.total() >= best.total() + _PATIENCE:
            break
    return {trial: times / best.total() for trial, times in best.most_common()}
