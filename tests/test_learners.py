from dataclasses import replace

import numpy as np
import pytest
import xgboost
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier

from rarefind.config.space import load_space
from rarefind.evaluation.cache import StageCache
from rarefind.evaluation.space_check import check_space
from rarefind.evaluation.toolkit import Toolkit
from rarefind.methods.catalog import LEARNERS, RESAMPLERS
from rarefind.methods.outliers import inliers
from rarefind.methods.preparation import fit_preparation
from rarefind.model.freezing import freeze
from rarefind.model.predictors import Foreign


def fitted(name, classes, **params):
    X, y = make_classification(
        400, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=0
    )
    X = X.astype(np.float32)
    own = {"learner": name} | {f"learner.{key}": value for key, value in params.items()}
    learner = Toolkit(load_space("default"), {}).build(
        "learner",
        own,
        random_state=0,
    )
    learner.fit(X[:300], y[:300])
    return learner, freeze(learner, X[:300], y[:300]), X, y


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"svm"}))
def test_a_frozen_learner_predicts_what_the_library_does(name, classes):
    learner, frozen, X, y = fitted(name, classes)
    if name == "xgboost":
        expected = (
            xgboost.XGBClassifier(random_state=0, n_jobs=1).fit(X[:300], y[:300]).predict_proba(X)
        )
    elif name == "kernel_logistic":
        expected = learner.linear_.predict_proba(learner.map_.transform(X.astype(float)))
    else:
        expected = learner.predict_proba(X)

    assert not isinstance(frozen, Foreign)
    assert softmax(frozen.scores(X), axis=1) == pytest.approx(
        expected, abs=0.007
    )  # The vote floor.


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_frozen_svm_has_the_margins_of_scikit_learn(classes, kernel):
    learner, frozen, X, _ = fitted("svm", classes, kernel=kernel)
    margins = learner.svc_.decision_function(X).reshape(len(X), -1)
    assert replace(frozen, paired_classes=0).scores(X)[:, -margins.shape[1] :] == pytest.approx(
        margins, abs=1e-4
    )
    undisputed = frozen.scores(X).max(axis=1) > 0
    assert (frozen.scores(X).argmax(axis=1) == learner.svc_.predict(X))[undisputed].all()


@pytest.mark.parametrize("classes", [2, 4])
def test_classic_gradient_boosting_is_frozen_too(classes):
    _, _, X, y = fitted("knn", classes)
    learner = GradientBoostingClassifier(n_estimators=20).fit(X, y)
    assert softmax(freeze(learner, X, y).scores(X), axis=1) == pytest.approx(
        learner.predict_proba(X)
    )


def test_outliers_are_judged_within_their_own_class():
    numbers, labels = np.random.default_rng(0).uniform(size=(220, 2)), (np.arange(220) >= 200) * 1
    numbers[200:] += 100
    numbers[:6, 0] = [90, 80, 70, 60, 50, np.nan]
    assert np.flatnonzero(~inliers(numbers, labels, 0.02)).tolist() == [0, 1, 2, 3]


def test_damaged_trees_are_refused_and_not_walked():
    _, frozen, X, _ = fitted("decision_tree", 2)
    with pytest.raises(ValueError, match="damaged"):
        replace(frozen, right=frozen.right + 10**6).scores(X)


def test_the_widest_space_offers_every_method():
    check_space(space := load_space("deep"))
    assert (set(space.learners), set(space.resamplers)) == (set(LEARNERS), set(RESAMPLERS))


@pytest.mark.parametrize("scale", ["standard", "power"])
def test_preparation_copes_with_gaps_extremes_and_unseen_levels(scale):
    rng = np.random.default_rng(0)
    values = np.column_stack(
        [
            rng.lognormal(0, 3, 500) * 1e30,
            np.full(500, np.nan),
            np.ones(500),
            rng.integers(3, size=500),
            1e9 + rng.normal(size=500),
        ]
    )
    values[:20, 0] = np.nan
    preparation = fit_preparation(values, [False, False, False, True, False], scale=scale)

    X = preparation.transform(values)
    strange = preparation.transform(np.array([[-1e300, 5, 7, -1, np.nan]]))

    assert X.shape == (500, 2 + 1 + 3)
    assert X[:, :2].std(axis=0) == pytest.approx(1, abs=1e-3)
    assert np.isfinite(strange).all()
    assert strange[0, 3:].tolist() == [0, 0, 0]


def test_the_stage_cache_keeps_what_was_used_last_within_its_bound():
    cache, made = StageCache(25_000), []
    for key in "abacab":
        cache(key, lambda key=key: made.append(key) or np.zeros(10_000, np.uint8))
    assert made == ["a", "b", "c", "b"]
    assert cache.bytes <= 25_000
