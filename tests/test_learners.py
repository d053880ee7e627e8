from dataclasses import replace
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

import rarefind
from rarefind.config.configuration import Choice
from rarefind.config.space import load_space
from rarefind.evaluation.cache import StageCache
from rarefind.features.outliers import inliers
from rarefind.features.preparation import fit_preparation
from rarefind.methods.catalog import LEARNERS, RESAMPLERS, freeze
from rarefind.methods.learners.foreign import Foreign
from rarefind.methods.learners.logistic import Logistic
from rarefind.methods.learners.xgboost import XGBoost
from rarefind.methods.toolkit import Toolkit
from rarefind.study.space_check import check_space


def fitted(name, classes, **params):
    X, y = make_classification(
        400, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=0
    )
    X = X.astype(np.float32)
    toolkit = Toolkit(load_space("default"), {})
    learner = toolkit.build("learner", Choice(name, params), random_state=0, n_jobs=1)
    learner.fit(X[:300], y[:300])
    return learner, freeze(learner, X[:300], y[:300]), X, y


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"svm", "kernel_ridge", "discriminant"}))
def test_a_frozen_learner_predicts_what_the_library_does(name, classes):
    learner, frozen, X, y = fitted(name, classes)
    if name == "xgboost":
        expected = (
            xgboost.XGBClassifier(random_state=0, n_jobs=1).fit(X[:300], y[:300]).predict_proba(X)
        )
    elif name == "lightgbm":
        peer = lightgbm.LGBMClassifier(random_state=0, n_jobs=1, verbosity=-1)
        expected = peer.fit(X[:300], y[:300]).predict_proba(X)
    elif name == "catboost":
        usual = {"n_estimators": 100, "learning_rate": 0.1, "leaf_estimation_iterations": 1}
        peer = catboost.CatBoostClassifier(**usual, bootstrap_type="MVS", subsample=0.8)
        peer.set_params(random_state=0, thread_count=1, allow_writing_files=False)
        expected = peer.fit(X[:300], y[:300], verbose=False).predict_proba(X)
    elif name == "kernel_logistic":
        mapped = Nystroem(gamma=learner.gamma_, n_components=300).fit(X[:300]).transform(X)
        expected = (
            LogisticRegression(C=10, tol=1e-6, max_iter=999)
            .fit(mapped[:300], y[:300])
            .predict_proba(mapped)
        )
    else:
        expected = learner.predict_proba(X)

    assert not isinstance(frozen, Foreign)
    assert softmax(frozen.scores(X), axis=1) == pytest.approx(
        expected, abs=0.015 if name == "kernel_logistic" else 0.007
    )  # Where the solver stops, and the vote floor.


@pytest.mark.parametrize("landmarks", [300, 290])
def test_kernel_ridge_equals_scikit_learns_on_each_class(landmarks):
    learner, frozen, X, y = fitted("kernel_ridge", 4, n_components=landmarks)
    targets = 8 * np.eye(4)[y[:300]]
    peer = KernelRidge(alpha=0.3, kernel="rbf", gamma=learner.gamma_)
    expected = peer.fit(X[:300], targets - targets.mean(axis=0)).predict(X) + targets.mean(axis=0)
    assert np.abs(frozen.scores(X) - expected).mean() < (1e-3 if landmarks == 300 else 0.02)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("pooling", [1.0, 0.0])
def test_the_discriminant_spans_linear_and_quadratic_analysis(classes, pooling):
    _, frozen, X, y = fitted("discriminant", classes, pooling=pooling, shrinkage=0.1)
    kind = LinearDiscriminantAnalysis if pooling else QuadraticDiscriminantAnalysis
    expected = kind(solver="eigen", shrinkage=0.1).fit(X[:300], y[:300]).predict_log_proba(X)
    found = np.diff(frozen.scores(X))
    assert np.corrcoef(found.ravel(), np.diff(expected).ravel())[0, 1] > 0.9999


@pytest.mark.slow
def test_a_category_with_thousands_of_levels_is_learned_and_noise_is_not(search, tmp_path):
    rng = np.random.default_rng(0)
    shop = rng.integers(1500, size=12_000)
    frame = pd.DataFrame({"shop": shop, "till": rng.permutation(shop)}).map("no. {}".format)
    frame["label"] = rng.random(len(shop)) < np.where(shop % 10, 0.02, 0.6)
    settings = {"trials": 1, "duplicates": "split"}
    assert search(frame, drop="till", **settings).holdout["roc_auc"]["value"] > 0.82
    noise = search(frame, drop="shop", study=tmp_path / "noise", **settings)
    assert noise.holdout["roc_auc"]["low"] < 0.5
    assert noise.predict_proba(frame)[:, 1].max() < 0.2


def test_fewer_rounds_cut_from_a_cached_model_equal_a_fit_of_their_own():
    X, y = make_classification(300, random_state=0)
    cache, settings = StageCache(10**8), {"subsample": 0.7, "random_state": 1, "n_jobs": 1}
    for rounds in (20, 8, 30):
        cached, alone = (
            XGBoost(n_estimators=rounds, **settings).fit(X, y, **memo).decision_function(X)
            for memo in ({"memo": cache}, {})
        )
        assert np.array_equal(cached, alone)


@pytest.mark.parametrize("classes", [2, 4])
def test_merging_repeated_rows_leaves_xgboosts_trees_as_they_were(classes):
    _, _, X, y = fitted("knn", classes)
    rng = np.random.default_rng(0)
    rows, weights = rng.integers(len(y), size=1500), rng.integers(1, 4, 1500).astype(float)
    labels = np.where(rng.random(1500) < 0.05, 0, y[rows])  # Some twins differ in class.
    settings = {"n_estimators": 10, "max_depth": 2, "max_bin": 16, "n_jobs": 1}
    peer = xgboost.XGBClassifier(**settings).fit(X[rows], labels, sample_weight=weights)
    ours = XGBoost(**settings).fit(X[rows], labels, weights)
    assert ours.decision_function(X) == pytest.approx(peer.predict(X, output_margin=True), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["extra_trees", "svm"])
def test_a_stored_learner_of_many_classes_stays_small_and_right(name, search):
    rng, labels = np.random.default_rng(0), np.arange(2400) % 60
    X = rng.normal(size=(60, 5))[labels] + 0.2 * rng.normal(size=(2400, 5))
    learners = {name: {"n_estimators": 10} if name == "extra_trees" else {}}
    result = search(X, labels, space={"learners": learners}, trials=1)
    assert (rarefind.load("study").predict(X) == labels).mean() > 0.9
    assert result.holdout["f1_macro"]["value"] > 0.85
    assert Path("study/model.npz").stat().st_size < 4e6  # Dense, they take 8 and 50 MB.


def test_sparse_leaves_vote_as_scikit_learns_forest_does():
    X, y = make_classification(900, 8, n_informative=6, n_classes=20, random_state=0)
    X = X.astype(np.float32)
    forest = RandomForestClassifier(12, min_samples_leaf=3, random_state=0).fit(X, y)
    votes = np.exp(freeze(forest, X, y).scores(X)) - 2e-3
    assert votes == pytest.approx(forest.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_frozen_svm_has_the_margins_of_scikit_learn(classes, kernel):
    learner, frozen, X, _ = fitted("svm", classes, kernel=kernel)
    margins = learner.svc_.decision_function(X).reshape(len(X), -1)
    calls = np.full((len(X), classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    calls[:, first, second], calls[:, second, first] = margins, -margins
    expected = calls.min(axis=2) if classes > 2 else np.hstack([0 * margins, margins])
    assert frozen.scores(X) == pytest.approx(expected, abs=1e-4)
    undisputed = frozen.scores(X).max(axis=1) > 0
    assert (frozen.scores(X).argmax(axis=1) == learner.svc_.predict(X))[undisputed].all()


@pytest.mark.parametrize("classes", [2, 4])
def test_classic_gradient_boosting_is_frozen_too(classes):
    _, _, X, y = fitted("knn", classes)
    learner = GradientBoostingClassifier(n_estimators=20).fit(X, y)
    assert softmax(freeze(learner, X, y).scores(X), axis=1) == pytest.approx(
        learner.predict_proba(X)
    )


@pytest.mark.parametrize("rows", [1, 30, 900])
def test_trees_send_a_value_at_a_threshold_where_scikit_learn_does(rows):
    """Few rows and many take different walks."""
    X, y = make_classification(900, 4, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
    forest = ExtraTreesClassifier(5, random_state=0).fit(X := X.astype(np.float32), y)
    frozen, rng = freeze(forest, X, y), np.random.default_rng(0)
    cuts = [frozen.threshold[frozen.feature == column] for column in range(4)]
    edges = np.column_stack([rng.choice(own, rows) for own in cuts]).astype(np.float32)
    for near in (edges, np.nextafter(edges, 9, dtype="f4"), np.nextafter(edges, -9, dtype="f4")):
        votes = np.exp(frozen.scores(near)) - 2e-3
        assert votes == pytest.approx(forest.predict_proba(near), abs=1e-6)


def test_boosted_trees_that_are_misread_are_not_stored(monkeypatch):
    learner, _, X, y = fitted("gradient_boosting", 2, max_iter=3)
    monkeypatch.setattr(learner, "decision_function", lambda rows: rows[:, 0])
    with pytest.raises(rarefind.SearchError, match="cannot be stored rightly"):
        freeze(learner, X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["tanh", "logistic", "identity"])
def test_a_perceptron_of_any_activation_is_frozen(activation):
    learner, frozen, X, _ = fitted("mlp", 4, activation=activation, max_iter=10)
    assert not isinstance(frozen, Foreign)
    assert softmax(frozen.scores(X), axis=1) == pytest.approx(learner.predict_proba(X), abs=1e-4)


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


@pytest.mark.slow
@pytest.mark.parametrize("shares", [(0.99, 0.01), (0.8, 0.15, 0.05)])
@pytest.mark.parametrize("strength", [0.01, 100.0])
def test_logistic_regression_finds_the_optimum_that_scikit_learn_does(shares, strength):
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), 4000, p=shares)
    levels = np.minimum(rng.zipf(1.5, 4000) + y, 24)
    X = np.column_stack([rng.normal(5 + y, 3), np.eye(25)[levels]]).astype(np.float32)
    weights = rng.uniform(0.2, 3, 4000)
    exact = LogisticRegression(C=strength, solver="newton-cg", tol=1e-10, max_iter=1000)
    expected = exact.fit(X.astype(float), y, weights).predict_proba(X)
    found = Logistic(C=strength, max_iter=300).fit(X, y, weights)
    assert not hasattr(found, "n_iter_")  # scikit-learn's own solver sets it.
    assert found.predict_proba(X) == pytest.approx(expected, abs=1e-2)
