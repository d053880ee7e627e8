"""Boosted one-vs-one classification (Alshdaifat et al., 2025)."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveFloat
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from rarefind.arrays import Array, Memo, no_memo
from rarefind.methods.learners.one_vs_one import coupled, second_class_chance
from rarefind.methods.method import check_settings
from rarefind.methods.weights import drawn_by_weight


@dataclass(frozen=True)
class Pair:
    first: Any
    second: Any
    accuracy: float  # NaN where the pair has too few rows to validate on.
    boosted: bool


@dataclass(eq=False, repr=False)
class BoostedOneVsOneClassifier(ClassifierMixin, BaseEstimator):
    """One classifier per pair of classes; a weak pair is refitted with its mistakes repeated.

    Each pair is first fitted without `validation_share` of its rows. If its accuracy on those is
    below `accuracy_threshold`, a bootstrap sample of the misclassified rows, `bootstrap_size`
    times their number, joins the pair's rows for the final fit. Prediction is by majority vote,
    with ties broken by summed confidence. After `fit`, `pairs_` has each pair's accuracy and
    whether it was boosted.

    `estimator` defaults to a decision tree. Where `fit` is told which rows are synthetic, they
    stay out of validation, unless `count_synthetic` asks for the published form.
    """

    estimator: Any = None
    _: KW_ONLY
    accuracy_threshold: Annotated[float, Field(ge=0, le=1)] = 0.9
    validation_share: Annotated[float, Field(gt=0, lt=1)] = 0.25
    bootstrap_size: PositiveFloat = 1.0
    count_synthetic: bool = False
    random_state: int | np.random.RandomState | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        synthetic: Any = None,
        parents: Any = None,
        row_weights: Any = None,
        memo: Memo = no_memo,
    ) -> Self:
        """`synthetic` marks the rows that a resampler added.

        `parents` has, for each row, numbers for the real rows behind it, with -1 for unknown.
        `row_weights` go to the base learner. `memo` shares pair fits between calls on these rows.
        """
        check_settings(self)
        X, y = validate_data(self, X, y, **self._input_checks())
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("One-vs-one needs two classes or more, but y has one class.")
        known = synthetic is not None and not self.count_synthetic
        real = ~np.asarray(synthetic, bool) if known else np.ones(len(y), bool)
        if not known or parents is None:
            parents = np.where(real, np.arange(len(y)), -1)
        parents = np.reshape(parents, (len(y), -1))
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.estimators_, self.estimators_samples_, self.pairs_ = [], [], []
        for first, second in itertools.combinations(range(len(self.classes_)), 2):
            rows = np.flatnonzero((codes == first) | (codes == second))
            fits = _PairFits(
                self, X, codes == second, row_weights, rows, [seed, first, second], memo
            )
            accuracy, mistakes = fits.validated(real, parents)
            boosted = bool(accuracy < self.accuracy_threshold)
            learner, trained_on = fits.boosted(mistakes) if boosted else fits.plain()
            self.estimators_.append(learner)
            self.estimators_samples_.append(trained_on)
            names = self.classes_.tolist()
            self.pairs_.append(Pair(names[first], names[second], accuracy, boosted))
        return self

    def fit_thresholds(
        self, X: Any, y: Any, thresholds: Iterable[float], **fit_params: Any
    ) -> list[Self]:
        """A fitted copy for each threshold. All together need at most three fits per pair."""
        kept: dict[Any, Any] = {}

        def memo(key: Any, make: Any) -> Any:
            return kept[key] if key in kept else kept.setdefault(key, make())

        seed = (
            self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31 - 1)
        )
        copies = (
            clone(self).set_params(accuracy_threshold=t, random_state=seed) for t in thresholds
        )
        return [copy.fit(X, y, memo=memo, **fit_params) for copy in copies]

    def predict_proba(self, X: Any) -> Array:
        """The pairs' probabilities coupled into one distribution, led by the vote's winner."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **self._input_checks())
        return coupled(
            [second_class_chance(pair, X) for pair in self.estimators_], len(self.classes_)
        )

    def predict(self, X: Any) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def diagnostics(self, classes: Sequence[int]) -> dict[str, list[float]]:
        """What a search records. `classes` gives the study's number for each class seen here."""
        found: dict[str, list[float]] = {}
        for pair in self.pairs_:
            name = f"{classes[pair.first]}.{classes[pair.second]}"
            found |= {
                f"pair_accuracy.{name}": [pair.accuracy],
                f"pair_boosted.{name}": [float(pair.boosted)],
            }
        return found

    def base(self) -> Any:
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _input_checks(self) -> dict[str, Any]:
        inputs = self.__sklearn_tags__().input_tags
        return {
            "accept_sparse": inputs.sparse and "csr",
            "ensure_all_finite": "allow-nan" if inputs.allow_nan else True,
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.base(), "__sklearn_tags__"):
            inner = get_tags(self.base()).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


@dataclass(frozen=True)
class _PairFits:
    """The three fits of one pair. None depends on the threshold, which only picks between them."""

    owner: BoostedOneVsOneClassifier
    X: Any
    y: Array
    weights: Any
    rows: Array
    seeds: list[int]
    memo: Memo

    def validated(self, real: Array, parents: Array) -> tuple[float, Array]:
        """The validation accuracy, and the rows it got wrong."""

        def validate() -> tuple[float, Array]:
            rng, held = np.random.default_rng(self.seeds), []
            for side in (False, True):
                own = rng.permutation(self.rows[real[self.rows] & (self.y[self.rows] == side)])
                size = max(round(self.owner.validation_share * len(own)), 1)
                held.append(own[: min(size, max(len(own) - 1, 0))])
            tested = np.concatenate(held)
            # A row that may be grown from a validation row would give it away.
            trained = self.rows[
                ~np.isin(parents[self.rows], [-1, *parents[tested].flat]).any(axis=1)
            ]
            if not len(tested) or len(np.unique(self.y[trained])) < 2:
                return np.nan, tested[:0]
            learner, _ = self._fit(trained)
            wrong = (second_class_chance(learner, self.X[tested]) > 0.5) != self.y[tested]
            return float(1 - wrong.mean()), tested[wrong]

        return self.memo(
            self._key(self.owner.validation_share, self.owner.count_synthetic), validate
        )

    def plain(self) -> tuple[Any, Array]:
        return self.memo(self._key(), lambda: self._fit(self.rows))

    def boosted(self, mistakes: Array) -> tuple[Any, Array]:
        size = max(round(self.owner.bootstrap_size * len(mistakes)), 1)
        extra = np.random.default_rng(self.seeds).choice(mistakes, size)
        return self.memo(self._key(extra.tobytes()), lambda: self._fit(np.append(self.rows, extra)))

    def _key(self, *more: Any) -> tuple[Any, ...]:
        base = self.owner.base()
        settings = base.get_params() if hasattr(base, "get_params") else vars(base)
        return "pair", *self.seeds, type(base).__name__, repr(settings), *more

    def _fit(self, rows: Array) -> tuple[Any, Array]:
        """The fitted learner, and the rows that it was given."""
        learner, weighing = clone(self.owner.base(), safe=False), {}
        if getattr(learner, "random_state", 0) is None:
            learner.random_state = self.seeds[0]
        if self.weights is not None:
            weights = np.asarray(self.weights)[rows]
            if has_fit_parameter(learner, "sample_weight"):
                weighing = {"sample_weight": weights}
            else:
                rows = rows[drawn_by_weight(weights, self.y[rows], self.seeds[0])]
        learner.fit(self.X[rows], self.y[rows].astype(int), **weighing)
        return learner, rows
