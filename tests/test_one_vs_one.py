from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers import NO_FEATURES, imbalanced, optuna_trials
from rarefind import BoostedOneVsOneClassifier


class Counting(DecisionTreeClassifier):
    sizes = []  # noqa: RUF012

    def fit(self, X, y):
        self.sizes.append(len(y))
        return super().fit(X, y)


@pytest.fixture
def rows():
    Counting.sizes.clear()
    return make_classification(400, 6, n_informative=4, n_classes=4, flip_y=0.1, random_state=0)


@pytest.mark.slow
@parametrize_with_checks([BoostedOneVsOneClassifier(), BoostedOneVsOneClassifier(SVC())])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_without_boosting_it_votes_as_scikit_learn_does(rows):
    ours = BoostedOneVsOneClassifier(LogisticRegression(), accuracy_threshold=0).fit(*rows)
    votes = OneVsOneClassifier(LogisticRegression()).fit(*rows).decision_function(rows[0])
    untied = (votes.round() == votes.round().max(axis=1, keepdims=True)).sum(axis=1) == 1
    assert (ours.predict(rows[0]) == votes.argmax(axis=1))[untied].all()
    chances = [pair.predict_proba(rows[0][~untied]) for pair in ours.estimators_]
    confidence = np.zeros((len(chances[0]), 4))
    for pair, chance in zip(ours.pairs_, chances, strict=True):
        confidence[:, [pair.first, pair.second]] += chance
    assert (~untied).any()
    assert (
        ours.predict(rows[0][~untied]) == (10 * votes[~untied].round() + confidence).argmax(1)
    ).all()


def test_only_weak_pairs_get_their_mistakes_again(rows):
    model = BoostedOneVsOneClassifier(
        Counting(), accuracy_threshold=0.75, bootstrap_size=2, random_state=0
    ).fit(*rows)
    assert {pair.boosted for pair in model.pairs_} == {False, True}
    for pair, trained, final in zip(
        model.pairs_, Counting.sizes[::2], Counting.sizes[1::2], strict=True
    ):
        size = np.isin(rows[1], [pair.first, pair.second]).sum()
        assert trained == pytest.approx(0.75 * size, abs=1)
        assert pair.boosted == (pair.accuracy < 0.75)
        assert final - size == pair.boosted * round(2 * (1 - pair.accuracy) * (size - trained))


def test_a_sweep_gives_the_same_models_from_three_fits_a_pair(rows):
    model, thresholds = (
        BoostedOneVsOneClassifier(Counting(), random_state=1),
        np.linspace(0.5, 1, 20),
    )
    swept = model.fit_thresholds(*rows, thresholds)
    assert len(Counting.sizes) <= 3 * 6
    new = rows[0] + 0.5
    for threshold, shared in zip(thresholds, swept, strict=True):
        alone = model.set_params(accuracy_threshold=threshold).fit(*rows)
        assert (alone.predict_proba(new) == shared.predict_proba(new)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "resampler",
    [
        "random_over",
        "smote",
        "imblearn.over_sampling.RandomOverSampler",
        "imblearn.over_sampling.SMOTE",
    ],
)
def test_in_a_search_synthetic_rows_do_not_flatter_a_pair(search, resampler):
    noise = imbalanced(900, (0.8, 0.1, 0.1), gap=0).drop(columns="count")
    learner = {"boosted_ovo": {"count_synthetic": [False, True]}}
    result = search(noise, space={"grid": True, "resamplers": [resampler], "learners": learner})
    honest, published = (
        t.user_attrs["diagnostics"]["pair_accuracy.0.1"][0] for t in optuna_trials("study")
    )
    assert honest == pytest.approx(0.5, abs=0.12)
    assert published > 0.65
    assert "fault and fraud" in Path(result.report).read_text()


@pytest.mark.slow
def test_a_search_shares_pair_fits_between_thresholds(search):
    Counting.sizes.clear()
    learner = {
        "boosted_ovo": {
            "base": "test_one_vs_one:Counting",
            "accuracy_threshold": [0.5, 0.7, 0.9, 1.0],
        }
    }
    result = search(imbalanced(300, (0.6, 0.2, 0.2)), space={"learners": learner} | NO_FEATURES)
    assert result.trials["complete"] == 4
    assert len(Counting.sizes) <= 3 * 3 * 3  # Folds, pairs, fits.


@pytest.mark.slow
def test_the_shipped_space_runs_on_every_base(search):
    frame = imbalanced(200, (0.6, 0.2, 0.2), gap=3)
    bases = {"base": ["svm", "xgboost", "knn", "kernel_logistic", "logistic_regression"]}
    result = search(
        frame,
        space={"grid": True, "resamplers": ["class_weights"], "learners": {"boosted_ovo": bases}},
    )
    assert result.trials_frame()["value"].min() > 0.7
    assert result.trials["complete"] == 5
    assert search(frame, space="one-vs-one", trials=3, study="shipped").trials["complete"] == 3
