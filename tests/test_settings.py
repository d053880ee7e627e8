from pathlib import Path

import numpy as np
import pytest

from rarefind import InputError
from rarefind.config.settings import Settings, validated
from rarefind.config.space import load_space, shipped_spaces
from rarefind.strategy import configurations
from rarefind.strategy.clipping import narrowed
from rarefind.study.plan import plan_study
from rarefind.study.space_check import check_space


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("2 min", 120), (45, 45), ("1.5", 1.5)]
)
def test_durations(text, seconds):
    assert validated(Settings, {"time": text}).time == seconds


def learner(name, **parameters):
    return {"space": {"learners": {name: parameters}}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"time": "soon"}, "such as 90s"),
        ({"holdout": 1.5}, "`holdout` cannot be 1.5"),
        ({"min_recall": "fraud=2"}, "`min_recall` cannot be"),
        ({"min_recall": "frod=0.5"}, "Did you mean 'fraud'"),
        ({"positive": "Frauds"}, "Did you mean 'fraud'"),
        ({"metric": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"metric": "recall"}, "flagging every row"),
        ({"metric": "cost"}, "needs --costs"),
        ({"metric": "nowhere:score"}, "Cannot import"),
        ({"drop": "color"}, "Did you mean 'colour'"),
        ({"weight": "b"}, "0 or more in every row"),
        ({"tracking_uri": "./mlruns"}, "not an MLflow store"),
        ({"address": "auto"}, "needs workers"),
        ({"costs": {"ok": {"fraud": 1}}}, "lack an entry for true 'fraud', predicted 'ok'"),
        ({"costs": {"ok": {"fraud": 1}, "fraud": {"ok": 1, "fraud": 9}}}, "not gains"),
        ({"space": "defualt"}, "Did you mean 'default'"),
        ({"space": {"learner": ["knn"]}}, "Did you mean 'learners'"),
        ({"space": {"learners": ["xgbost"]}}, "Did you mean 'xgboost'"),
        ({"space": {"learners": ["knn"], "resamplers": ["smot"]}}, "Did you mean 'smote'"),
        ({"space": {"learners": ["knn"], "resamplers": {"smote": {"ratio": 2}}}}, "at most 1"),
        ({"space": {"learners": ["knn"], "portfolio": [{"learner": "svn"}]}}, "in the portfolio"),
        (learner("xgboost", max_dept=3), "Did you mean 'max_depth'"),
        (learner("xgboost", max_depth={"low": 2, "hihg": 3}), "Did you mean 'high'"),
        (learner("svm", kernel="rfb"), "Did you mean 'rbf'"),
        (learner("svm", C={"low": 0, "high": 1, "log": True}), "above 0"),
        (learner("svm", kernel="rbf", C={"value": 1, "when": {"kernal": "rbf"}}), "'kernel'"),
        (learner("decision_tree", criterion="gni"), "'criterion' parameter"),
        (learner("sklearn.naive_bayes.GaussianNB", smoothing=1), "Did you mean 'var_smoothing'"),
        ({"space": {"extends": "default", "grid": True}}, "not a continuous range"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(settings, message, search, frame):
    with pytest.raises(InputError, match=message):
        search(frame, **settings)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", shipped_spaces())
def test_shipped_spaces_are_valid_and_survive_storage(name):
    check_space(space := load_space(name))
    assert load_space(space.written()) == space


def test_a_space_extends_another():
    space = load_space(
        {
            "extends": "fast",
            "resamplers": {"smote": False, "tomek": None},
            "learners": {"xgboost": {"max_depth": 3}},
        }
    )
    assert list(space.resamplers) == ["none", "class_weights", "random_under", "tomek"]
    assert space.learners["xgboost"].parameters["max_depth"].choices == (3,)
    assert space.learners["xgboost"].parameters["learning_rate"].log


def test_a_grid_lists_each_conditional_point_once():
    svm = {
        "kernel": ["rbf", "linear"],
        "C": {"low": 1, "high": 5, "step": 2},
        "gamma": {"choices": [0.1, 1.0], "when": {"kernel": "rbf"}},
    }
    grid = list(configurations.every_point(load_space({"learners": {"svm": svm}})))
    assert len({str(point) for point in grid}) == len(grid) == 3 * (2 + 1)
    assert all(("learner.gamma" in point) == (point["learner.kernel"] == "rbf") for point in grid)


def test_ranges_adapt_to_the_smallest_fold():
    space = narrowed(load_space("default"), np.array([[20, 6], [21, 5]]))
    smote = space.resamplers["smote"].parameters
    assert smote["k_neighbors"].choices == (1, 3)
    assert smote["ratio"].choices == (0.35, 0.5, 0.75, 1.0)
    assert space.learners["knn"].parameters["n_neighbors"].high == 26
    assert "smote" not in narrowed(load_space("default"), np.array([[50, 50]])).resamplers


def test_a_study_file_is_read_as_people_type_it(frame):
    Path("work/data").mkdir(parents=True)
    frame.replace({"label": {"ok": "yes", "fraud": "no"}}).to_csv("work/data/t.csv", index=False)
    Path("work/study.yaml").write_text(
        "data: data\\t.csv\ntarget: label\npositive: no\ntime: 2h\npruning: no\nensemble: false\n"
        "min-recall: 80%\nspace:\n  learners:\n    svm: {C: {low: 1e-3, high: 1, log: yes}}\n"
    )
    plan = plan_study("work/study.yaml", None, {"seed": 5, "time": None})
    settings = plan.settings
    assert (settings.time, settings.pruning, settings.ensemble, settings.seed) == (
        7200,
        False,
        1,
        5,
    )
    assert plan.table.classes[plan.goal.positive] == "no"
    assert plan.goal.limits[0].level == 0.8
    assert plan.space.learners["svm"].parameters["C"].low == 0.001
