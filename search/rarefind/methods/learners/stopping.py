"""Early stopping: the rows that a booster watches, and how long it is likely to run."""

from dataclasses import dataclass

from rarefind.arrays import Array
from rarefind.methods.method import Work

_USUAL_STEP = 7.0  # The learning rate times the best number of rounds.


@dataclass(frozen=True)
class Stopping:
    """Real training rows that the learner is not fitted on."""

    X: Array
    y: Array
    weights: Array | None


def likely_rounds(work: Work, learning_rate: float) -> float:
    """`learning_rate` is the library's default."""
    most = work.get("n_estimators", 100)
    if not (patience := work.get("early_stopping_rounds", 0)):
        return most
    return min(most, _USUAL_STEP / work.get("learning_rate", learning_rate) + patience)
