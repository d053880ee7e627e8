"""Gaps, categories, rows to stop on and weights, for built-in learners and for plug-ins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import rarefind
from rarefind import InputError
from rarefind.config.configuration import Choice
from rarefind.config.space import load_space
from rarefind.methods.toolkit import Toolkit
from rarefind.methods.weights import drawn_by_weight

BOOSTERS = ["xgboost", "lightgbm", "catboost"]
GIVEN = []


class Witness(BaseEstimator):
    """Notes the rows that it is given to fit on, to stop on and to score."""

    def __init__(self, early_stopping_rounds=None):
        self.early_stopping_rounds = early_stopping_rounds

    def fit(self, X, y, sample_weight=None, eval_set=None, eval_sample_weight=None):
        GIVEN.append({"X": X, "y": y, "stop": eval_set, "stop_weights": eval_sample_weight})
        return self

    def decision_function(self, X):
        GIVEN[-1].setdefault("validation", X)
        return X["x"].to_numpy()


def shops(rows=600, seed=0):
    """The rare class comes with a gap in `gappy`, or with one shop in four."""
    rng = np.random.default_rng(seed)
    shop, gap = rng.integers(12, size=rows), rng.random(rows) < 0.08
    frame = pd.DataFrame({"x": rng.normal(size=rows), "shop": [f"s{one}" for one in shop]})
    frame["gappy"] = np.where(gap, np.nan, rng.normal(size=rows))
    return frame.assign(label=np.where(gap | (shop % 4 == 0), "fraud", "ok"))


def one_trial(search, frame, learner, options, resampler="none", **settings):
    space = {"resamplers": {resampler: {}}, "learners": {learner: options}}
    return search(frame, space=space, **{"trials": 1, "folds": 2} | settings)


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        *((name, {"input": "native", "early_stopping_rounds": 5}) for name in BOOSTERS),
        ("lightgbm:LGBMClassifier", {"input": "frame", "early_stopping_rounds": 5}),
        ("xgboost:XGBClassifier", {"input": "frame", "early_stopping_rounds": 5}),
        ("catboost:CatBoostClassifier", {"cat_features": "shop", "early_stopping_rounds": 5}),
    ],
)
@pytest.mark.parametrize("resampler", ["none", "smote"])
@pytest.mark.slow
def test_a_booster_learns_from_gaps_and_categories(search, learner, options, resampler):
    options = options | {"n_estimators": 30, "learning_rate": 0.3}
    result = one_trial(search, shops(2400), learner, options, resampler)
    fresh = shops(seed=1)
    assert (result.predict(fresh) == fresh["label"]).mean() > 0.97
    strange = pd.DataFrame({"x": [np.nan, 0], "shop": ["new", None], "gappy": np.nan})
    assert result.predict(strange).tolist() == ["fraud", "fraud"]
    singly = [result.predict_proba(fresh[row : row + 1])[0] for row in range(5)]
    assert np.array(singly) == pytest.approx(result.predict_proba(fresh)[:5], abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("learner", BOOSTERS)
def test_stopping_early_keeps_a_booster_from_learning_noise(search, learner, tmp_path):
    frame = shops().assign(label=lambda rows: rows["label"].sample(frac=1, random_state=0).values)
    sizes = []
    for patience in (0, 5):
        options = {"n_estimators": 100, "learning_rate": 0.5, "early_stopping_rounds": patience}
        one_trial(search, frame, learner, options, study=tmp_path / f"{patience}")
        sizes.append((tmp_path / f"{patience}/model.npz").stat().st_size)
    assert sizes[1] < sizes[0] / 3


@pytest.mark.slow
@pytest.mark.parametrize("split", [{}, {"group": "owner"}, {"time_column": "day"}])
def test_rows_to_stop_on_are_real_and_apart_from_the_fit_and_the_validation(search, split):
    frame = shops().drop(columns="gappy").assign(x=np.arange(600) // 3 * 1.5)  # Threes in order.
    frame["y"] = np.random.default_rng(0).normal(size=600)
    frame = frame.assign(**{name: np.arange(600) // 3 for name in split.values()})
    options = {"import": Witness, "input": "frame", "early_stopping_rounds": 5}
    GIVEN.clear()
    one_trial(search, frame, "witness", options, "random_over", **split)

    assert len(GIVEN) == 2 + ("time_column" in split)  # In time order, the model is a last fit.
    for given in GIVEN:
        ((watched, labels),) = given["stop"]
        assert not watched["y"].duplicated().any()
        assert given["X"]["y"].duplicated().any()
        assert not watched["y"].isin([*given["X"]["y"], *given["validation"]["y"]]).any()
        assert len(watched) / given["X"]["y"].nunique() == pytest.approx(15 / 85, abs=0.04)
        assert watched["x"].isin(given["X"]["x"]).any() == (not split)
        assert (watched["x"].min() > given["X"]["x"].max()) == ("time_column" in split)
        # Oversampling evened the classes out, and so do these weights.
        first, second = np.bincount(labels, given["stop_weights"][0])
        assert first == pytest.approx(second)


def test_a_frame_has_the_users_names_and_levels_and_gaps(search):
    GIVEN.clear()
    one_trial(search, shops(), "witness", {"import": Witness, "input": "frame"})
    X, y, stop = (GIVEN[0][key] for key in ("X", "y", "stop"))
    assert list(X) == ["x", "gappy", "shop"]
    assert isinstance(X["shop"].dtype, pd.CategoricalDtype)
    assert ((X["gappy"].isna() | X["shop"].isin(["s0", "s4", "s8"])) == (y == 0)).all()
    assert stop is None


def test_a_plug_in_resampler_works_with_a_native_learner(search):
    result = one_trial(search, shops(), "lightgbm", {}, "imblearn.over_sampling:SMOTE")
    assert result.holdout["f1"]["value"] > 0.9


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        ("sklearn.discriminant_analysis:LinearDiscriminantAnalysis", {}),
        ("knn", {"n_neighbors": 15}),
        ("boosted_ovo", {"base": "knn"}),
    ],
)
def test_weights_act_on_a_learner_that_takes_none(search, learner, options):
    """Two rows in three say the opposite of the rest, and weigh next to nothing."""
    rng, rare = np.random.default_rng(0), np.arange(900) % 5 == 0
    counts = np.arange(900) % 3 == 0
    x = (rng.normal(size=900) + 4 * rare - 2) * np.where(counts, 1, -1)
    frame = pd.DataFrame({"x": x, "w": np.where(counts, 1, 1e-6), "label": rare})
    result = one_trial(search, frame, learner, options, weight="w")
    assert result.predict(pd.DataFrame({"x": [-2, 2]})).tolist() == [False, True]
    assert ("drawn in proportion" in str(result.warnings)) == (":" in learner)


def test_class_weights_are_not_tried_on_a_plug_in_that_takes_none(search):
    learners = ["sklearn.discriminant_analysis:LinearDiscriminantAnalysis"]
    space = {"grid": True, "resamplers": ["none", "class_weights"], "learners": learners}
    result = search(shops(), space=space, trials=None)
    assert result.trials_frame()["resampler"].tolist() == ["none"]
    assert "not tried with `class_weights`" in str(result.warnings)


def test_rows_are_drawn_as_often_as_their_weight_is_due():
    weights, y = np.random.default_rng(0).exponential(size=500), np.arange(500) % 2
    counts = np.bincount(drawn_by_weight(weights, y, 0), minlength=500)
    assert np.abs(counts - weights / weights.mean()).max() < 1
    assert drawn_by_weight(np.full(500, 0.3), y, 0).tolist() == list(range(500))
    assert set(y[drawn_by_weight(np.where(y, 1e-12, 1), y, 0)]) == {0, 1}


@pytest.mark.parametrize(
    "path", ["xgboost:XGBClassifier", "lightgbm:LGBMClassifier", "catboost:CatBoostClassifier"]
)
def test_a_library_booster_as_a_plug_in_gets_the_seed(path):
    toolkit = Toolkit.for_space(load_space({"learners": [path]}))
    assert toolkit.build("learner", Choice(path), random_state=7).get_params()["random_state"] == 7


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"learners": {"xgboost": {"eval_metric": "auc"}}}, "eval_metric cannot act"),
        ({"learners": {"lightgbm": {"num_leaves": 1}}}, "num_leaves must be greater than 1"),
        ({"learners": {"catboost": {"dept": 3}}}, "Did you mean 'depth'"),
        ({"learners": {"catboost:CatBoostClassifier": {"cat_features": "x"}}}, "--categorical"),
        ({"learners": {"knn": {"input": "native"}}}, "knn.input"),
        ({"learners": {"knn": {"n_neighbors": 0}}}, "'n_neighbors' parameter of knn"),
        ({"learners": {"sklearn.svm:SVC": {"eval_set": True}}}, "needs a `fit` that takes"),
        (
            {"learners": {"boosted_ovo": {"base": "xgboost", "base.early_stopping_rounds": 5}}},
            "no rows to stop on",
        ),
        (
            {"learners": ["knn"], "resamplers": {"borderline_smote": {"kind": "borderline-3"}}},
            "kind must be 'borderline-1' or 'borderline-2'",
        ),
    ],
)
def test_a_setting_that_cannot_act_is_refused_before_the_search(space, message):
    with pytest.raises(InputError, match=message):
        rarefind.search(shops(), target="label", space=space, workers=0, tracking_uri="none")


@pytest.mark.slow
def test_catboost_running_out_of_time_fails_its_trial_and_not_the_study(search):
    space = {"grid": True, "learners": {"catboost": {"n_estimators": [1_000_000, 3]}}}
    result = search(shops(), space=space, trials=None, trial_time=1, folds=2)
    assert result.trials_frame()["state"].tolist() == ["failed", "complete"]
