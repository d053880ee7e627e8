"""One learner for each pair of classes, and from their verdicts one distribution per row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.method import Method, Work

DEFAULT_BASE = "decision_tree"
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


@dataclass(frozen=True)
class Pairs(Predictor):
    predictors: list[Predictor]
    classes: int

    def scores(self, X: Array) -> Array:
        chances = [logistic(np.diff(pair.scores(X))[:, 0]) for pair in self.predictors]
        return np.log(coupled(chances, self.classes))

    def packages(self) -> set[str]:
        return {name for pair in self.predictors for name in pair.packages()}


def method(bases: Mapping[str, Method], freeze: Callable[[Any, Array, Array], Predictor]) -> Method:
    """It costs what its base costs, and is frozen as its base is."""

    def cost(work: Work) -> float:
        base = bases.get(work.params.get("base", DEFAULT_BASE), Method(estimator=None))
        own = {key.removeprefix("base."): value for key, value in work.params.items()}
        pair = Work(2 * work.rows / work.classes, work.width, 2, own)
        return work.classes * (work.classes - 1) * (0.002 + base.cost(pair))

    def freeze_pairs(fitted: Any, X: Array, y: Array) -> Predictor:
        pairs = zip(fitted.estimators_, fitted.estimators_samples_, fitted.pairs_, strict=True)
        frozen = [freeze(one, X[rows], 1 * (y[rows] == pair.second)) for one, rows, pair in pairs]
        return Pairs(frozen, len(fitted.classes_))

    return Method(
        estimator="rarefind.methods.learners.one_vs_one_classifier:BoostedOneVsOneClassifier",
        cost=cost,
        fewest_classes=3,
        takes_base=True,
        freeze=freeze_pairs,
        stored=(Pairs,),
        diagnose=lambda fitted, classes: fitted.diagnostics(classes),
    )
