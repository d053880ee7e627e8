import inspect
import pydoc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import rarefind
from rarefind import InputError
from rarefind.config import keywords
from rarefind.config.identity import identity_of
from rarefind.config.settings import (
    CallSettings,
    GoalSettings,
    ReadSettings,
    Settings,
    Trait,
    setting,
    validated,
)
from rarefind.config.space import load_space, shipped_spaces
from rarefind.features.feature_set import FeatureSet
from rarefind.strategy import configurations
from rarefind.strategy.clipping import clipped
from rarefind.study.plan import plan_study
from rarefind.study.space_check import check_space
from rarefind_launchers import options as job_options


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("2 min", 120), (45, 45), ("1.5", 1.5)]
)
def test_durations(text, seconds):
    assert validated(Settings, {"time": text}).time == seconds


def learner(name, **parameters):
    return {"space": {"learners": {name: parameters}}}


@pytest.mark.slow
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
        ({"space": {"learners": ["knn"], "resamplers": {"smote": {"ratio": 2}}}}, "equal to 1"),
        ({"space": {"learners": ["knn"], "portfolio": [{"learner": "svn"}]}}, "in the portfolio"),
        (learner("xgboost", max_dept=3), "Did you mean 'max_depth'"),
        (learner("xgboost", max_depth={"low": 2, "hihg": 3}), "Did you mean 'high'"),
        (learner("svm", kernel="rfb"), "must be 'rbf', .* not 'rfb'"),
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


@pytest.mark.slow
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
    space = load_space({"learners": {"svm": svm}})
    grid = [config.params for config in configurations.every_config(space, FeatureSet())]
    assert len({str(point) for point in grid}) == len(grid) == 3 * (2 + 1)
    assert all(("learner.gamma" in point) == (point["learner.kernel"] == "rbf") for point in grid)


def test_ranges_adapt_to_the_smallest_fold():
    space = clipped(load_space("default"), np.array([[20, 6], [21, 5]]))
    smote = space.resamplers["smote"].parameters
    assert smote["k_neighbors"].choices == (1, 3)
    assert smote["ratio"].choices == (0.35, 0.5, 0.75, 1.0)
    assert space.learners["knn"].parameters["n_neighbors"].high == 26
    assert "smote" not in clipped(load_space("default"), np.array([[50, 50]])).resamplers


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


@pytest.mark.parametrize(
    ("given", "members"), [("Yes", 6), (True, 6), ("off", 1), (False, 1), (1, 1), ("1", 1), (3, 3)]
)
def test_an_ensemble_is_a_number_or_yes_or_no(given, members):
    assert validated(Settings, {"ensemble": given}).ensemble == members


@pytest.mark.parametrize(
    ("typed", "groups"),
    [
        (keywords.Keywords, [Settings]),
        (keywords.CallKeywords, [CallSettings]),
        (keywords.GoalKeywords, [GoalSettings]),
        (keywords.ReadKeywords, [ReadSettings]),
        (job_options.JobKeywords, job_options.GROUPS),
    ],
)
def test_every_setting_has_a_typed_keyword(typed, groups):
    settings = {name for group in groups for name in group.model_fields}
    assert {"data", *typed.__annotations__} == {"data", *settings}  # `data` is often positional.


def test_help_shows_the_settings():
    assert "trials: int | None = None" in pydoc.plain(pydoc.render_doc(rarefind.search))
    assert "max_fpr: flag at most this share of the common class" in rarefind.decide.__doc__
    assert "target" not in inspect.signature(rarefind.resume).parameters


# As 0.3.0 stored them and named their folders.
STORED_IDENTITY = {
    **dict.fromkeys(["positive", "weight", "group", "time_column", "folds", "repeats", "nested"]),
    **dict.fromkeys(["max_fpr", "alert_budget", "costs", "cost_column"]),
    **{"drop": [], "keep": [], "categorical": [], "min_precision": {}, "min_recall": {}},
    **{"holdout": 0.2, "duplicates": "together", "metric": "f1", "confidence": 0.9},
    **{"rule": "tuned", "space": "default", "seed": 0, "pruning": True},
}
COSTS = {"0": {"0": 0, "1": 1}, "1": {"0": 9, "1": 0}}


@pytest.mark.parametrize(
    ("settings", "changes", "folder"),
    [
        ({}, {}, "table-f6d04f"),
        ({"trials": 3, "workers": 0, "header": True, "variant": "v"}, {}, "table-f6d04f"),
        (
            {
                "seed": 3,
                "drop": "z",
                "min_recall": 0.8,
                "holdout": "30%",
                "group": "site",
                "pruning": "no",
            },
            {
                "seed": 3,
                "drop": ["z"],
                "min_recall": {"": 0.8},
                "holdout": 0.3,
                "group": "site",
                "pruning": False,
            },
            "table-09791a",
        ),
        (
            {"costs": COSTS, "folds": 3},
            {"costs": COSTS, "folds": 3, "metric": "cost"},
            "table-c44ac8",
        ),
        ({"alert_budget": "10%"}, {"alert_budget": 0.1}, "table-fbe410"),
        (
            {"space": {"learners": ["knn"]}},
            {
                "space": {
                    "grid": False,
                    "prepare": {},
                    "resamplers": {"none": {}},
                    "learners": {"knn": {}},
                    "portfolio": [],
                }
            },
            "table-cfdd85",
        ),
    ],
)
def test_identities_and_folder_names_are_those_of_earlier_releases(settings, changes, folder):
    row = np.arange(200)
    table = pd.DataFrame(
        {
            "x": row * 7 % 31,
            "z": row * 11 % 17 / 4,
            "site": row % 20,
            "y": (row % 5 == 0).astype(int),
        }
    )
    plan = plan_study(table, None, settings | {"target": "y"})
    assert plan.identity() == STORED_IDENTITY | changes
    assert plan.folder().path.name == folder


def test_a_new_setting_joins_the_identity_only_when_it_is_used():
    class Later(Settings):
        patience: int = setting(5, "N", "a setting of a later release")
        colour: str = setting("red", "NAME", "another", Trait.NOT_IDENTITY)

    assert identity_of(Later(patience=5, colour="blue"), "f1", {}) == STORED_IDENTITY
    assert identity_of(Later(patience=6), "f1", {}) == STORED_IDENTITY | {"patience": 6}


class Annotated(GaussianNB):
    def fit(self, X: Matrix, y, sample_weight=None):  # noqa: F821
        return super().fit(X, y, sample_weight)


def test_a_plug_in_may_annotate_with_names_that_it_does_not_import(search, frame):
    result = search(frame, space={"learners": {"mine": {"import": Annotated}}}, trials=1)
    assert result.trials["complete"] == 1
