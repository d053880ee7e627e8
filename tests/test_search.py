"""Whole searches in this process."""

import json
import pickle
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import rarefind
import user_code
from helpers import CHEAP, NO_FEATURES, QUICK, imbalanced, optuna_trials
from rarefind import InputError, SearchError
from rarefind.execution import executor
from rarefind.methods.catalog import LEARNERS, RESAMPLERS

SMALL_RESAMPLERS = {name: {"steps": 40} if name == "gan" else {} for name in RESAMPLERS}


def moody(**parameters):
    return {"grid": True, "learners": {"mine": {"import": "user_code:Moody"} | parameters}}


@pytest.mark.slow
def test_the_stored_model_reproduces_the_reported_holdout(search, frame):
    result = search(frame)
    held = frame.iloc[pd.read_parquet(Path(result.study, "holdout.parquet"))["row"]]
    model = rarefind.load(result.study)

    said, probabilities = model.predict(held), model.predict_proba(held)

    assert sk.f1_score(held["label"], said, pos_label="fraud") == pytest.approx(
        result.holdout["f1"]["value"]
    )
    assert sk.log_loss(held["label"], probabilities) == pytest.approx(
        result.holdout["log_loss"]["value"]
    )
    assert ((probabilities[:, 0] >= result["model"]["threshold"]) == (said == "fraud")).all()
    assert result.holdout["roc_auc"]["value"] > 0.8


def test_plain_optuna_opens_the_journal_and_nothing_is_pickled(search, frame):
    result = search(frame)
    trials = optuna_trials(result.study)
    best = trials[result.best["trial"]]
    assert (len(trials), best.params) == (6, result.best["params"])
    assert best.value == result.best["cv"] == max(trial.value for trial in trials)
    for file in Path(result.study).rglob("*.npz"):
        assert all(array.dtype != object for array in np.load(file).values())
        assert all(name.endswith(".npy") for name in zipfile.ZipFile(file).namelist())


@pytest.mark.slow
@pytest.mark.parametrize(
    "names", [(0, 1), (False, True), (-1.5, 2.0), ("b", "a"), (30, 10, 20), ("x", 7, "é")], ids=str
)
def test_labels_come_back_unchanged(search, names):
    frame = imbalanced(300, [0.8, 0.2] if len(names) == 2 else [0.7, 0.2, 0.1], names, gap=3)
    said = search(frame, trials=2).predict(frame)
    assert {repr(label) for label in said.tolist()} == set(map(repr, names))
    assert (said == frame["label"]).mean() > 0.8


def test_columns_are_matched_by_name_and_new_categories_are_fine(search, frame):
    model = search(frame).model
    shuffled = frame.iloc[::-1, ::-1].assign(extra=1).rename(columns={"colour": "COLOUR"})
    pd.testing.assert_frame_equal(
        model.predict_frame(shuffled).sort_index(), model.predict_frame(frame)
    )
    odd = frame.assign(colour="mauve", a=None)
    assert model.predict_proba(odd, allow_shift=True).sum(axis=1) == pytest.approx(1)
    assert model.predict_frame(frame[:0]).shape == (0, 3)
    with pytest.raises(InputError, match="lacks columns that the model was trained on: 'count'"):
        model.predict(frame.drop(columns="count"))
    with pytest.raises(InputError, match="'a' should hold numbers, but mostly has 'high'"):
        model.predict(frame.assign(a="high"))


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_every_resampler_and_learner_copes_with_a_two_row_class(search, classes, tmp_path):
    frame = imbalanced(90, [1.0, 0.0] if classes == 2 else [0.75, 0.25])
    frame.loc[:1, "label"] = "tiny"
    small = {
        name: {"n_estimators": 5} if "forest" in name or "trees" in name else {}
        for name in LEARNERS
    }
    for name, space in {
        "resamplers": {"resamplers": SMALL_RESAMPLERS, "learners": ["knn", "logistic_regression"]},
        "learners": {"resamplers": ["smote_enn", "near_miss"], "learners": small},
    }.items():
        result = search(frame, space=space | {"grid": True}, trials=None, study=tmp_path / name)
        assert result.trials_frame()["error"].dropna().tolist() == []
        assert result.trials["complete"] >= 20
        assert "tiny" in result.model.classes


@pytest.mark.slow
@pytest.mark.parametrize("resampler", RESAMPLERS)
def test_shuffled_labels_score_at_chance(search, resampler):
    frame = imbalanced(2000, (0.8, 0.2))
    frame["label"] = np.random.default_rng(1).permutation(frame["label"])
    space = {
        "resamplers": {resampler: SMALL_RESAMPLERS[resampler]},
        "learners": {"extra_trees": {"n_estimators": 15}},
    }

    result = search(frame, space=space, holdout=0.5, metric="balanced_accuracy")

    assert result.holdout["roc_auc"]["value"] == pytest.approx(0.5, abs=0.07)
    assert result.holdout["balanced_accuracy"]["value"] == pytest.approx(0.5, abs=0.06)
    assert result.best["cv"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_the_holdout_steers_nothing(search, frame, tmp_path):
    train, test = frame[:450], frame[450:]
    other = test.assign(
        a=test["a"] * 100, b=np.nan, colour="mauve", label=test["label"].to_numpy()[::-1]
    )
    first, second = (
        search(train, test=t, study=tmp_path / str(i)) for i, t in enumerate((test, other))
    )
    pd.testing.assert_frame_equal(
        first.model.predict_frame(frame), second.model.predict_frame(frame)
    )


@pytest.mark.parametrize("split", [{}, {"group": "key"}, {"time_column": "key"}], ids=str)
def test_a_resampler_is_given_training_rows_only(search, frame, split):
    from rarefind.record.folder import StudyFolder
    from rarefind.record.study import Study

    user_code.SEEN.clear()
    space = {"resamplers": ["user_code:Spy"], "learners": ["logistic_regression"], "grid": True}
    result = search(frame.assign(key=np.arange(600) // 5), space=space, **split)
    study = Study(StudyFolder(result.study))
    assert [y.tolist() for _, y in user_code.SEEN] == [
        study.table.labels[study.splits.train(f)].tolist() for f in range(3)
    ]
    assert all(abs(X[:, 0].mean()) < 1e-5 for X, _ in user_code.SEEN)  # Scaled by those rows alone.


def test_a_grid_runs_each_point_once_and_logs_class_counts(search, frame):
    space = {
        "grid": True,
        "resamplers": {"smote": {"ratio": [0.5, 1.0]}},
        "learners": {"knn": {"n_neighbors": [3, 9]}},
    }
    result = search(frame, space=space, trials=50)
    assert (
        len(result.trials_frame().drop_duplicates(["resampler.ratio", "learner.n_neighbors"])) == 4
    )
    assert "only 4 settings" in result.notes[0]
    last = optuna_trials(result.study)[-1].user_attrs
    assert last["rows_after"] == [last["rows_before"][1]] * 2
    assert last["rows_before"][0] < 60


@pytest.mark.slow
def test_a_large_table_is_searched_on_samples_and_the_leaders_get_every_row(search):
    frame = imbalanced(32_000, shares=(0.99, 0.01), gap=3)
    result = search(frame, trials=10, pruning=False)
    trials = [trial.user_attrs for trial in optuna_trials("study")]
    sampled, whole = (
        next(t for t in trials if t["params"]["prepare.sample"] == size and not t["resampled"])
        for size in (4000, 0)
    )
    assert sampled["rows_after"][0] == whole["rows_after"][0] == whole["rows_before"][0]
    assert 2500 < sampled["rows_after"][1] < 4200 < whole["rows_after"][1]
    # Probabilities are those of the whole table, though the fit saw a part.
    rate = (frame["label"] == "fraud").mean()
    assert result.predict_proba(frame)[:, 0].mean() == pytest.approx(rate, rel=0.1)
    assert sampled["metrics"]["average_precision"] > whole["metrics"]["average_precision"] - 0.03


@pytest.mark.slow
def test_a_short_list_of_settings_on_a_large_table_ends_on_every_row(search):
    space = {"learners": {"logistic_regression": {"C": [0.1, 1.0]}}}
    result = search(imbalanced(32_000, shares=(0.99, 0.01)), trials=10, space=space)
    assert sorted(result.trials_frame()["prepare.sample"])[:2] in ([0, 0], [0, 4000])


@pytest.mark.slow
def test_weak_trials_are_pruned(search, frame, tmp_path):
    assert search(frame, trials=30, folds=5).trials["pruned"] >= 3
    assert (
        search(frame, trials=30, folds=5, pruning=False, study=tmp_path / "all").trials["pruned"]
        == 0
    )


@pytest.mark.slow
def test_failing_and_hanging_trials_are_recorded_and_the_search_goes_on(search, frame):
    result = search(frame, space=moody(mood=["raises", "hangs", "fine"]), trial_time="2s")
    errors = result.trials_frame()["error"]
    assert errors[0] == "RuntimeError in fit: out of patience"
    assert "time limit of 2 s" in errors[1]
    assert (result.trials["complete"], result.best["trial"]) == (1, 2)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_the_time_limit_is_not_lost_inside_xgboosts_callbacks():
    class Slow(xgboost.DataIter):
        given = False

        def reset(self):
            time.sleep(0.1)
            self.given = False

        def next(self, input_data):
            if is_first := not self.given:
                input_data(data=np.eye(3), label=[0, 1, 0])
            self.given = True
            return is_first

    with pytest.raises(executor._OutOfTime), executor._alarm(0.05):  # noqa: PT012
        xgboost.QuantileDMatrix(Slow())
        time.sleep(5)


def test_when_all_trials_fail_the_reason_is_given(search, frame):
    with pytest.raises(SearchError, match=r"All 2 trials failed.*out of patience"):
        search(frame, space=moody(mood="raises", C=[1, 2]))


def test_library_estimators_plug_in_by_path(search, frame):
    space = {
        "resamplers": {"imblearn.over_sampling.SMOTENC": {"k_neighbors": [3, 500]}},
        "learners": {
            "sklearn.svm.LinearSVC": None,
            "net": {
                "import": "sklearn.neural_network:MLPClassifier",
                "hidden_layer_sizes": [[4], [4, 4]],
                "max_iter": 30,
            },
        },
    }
    result = search(frame, space=space | NO_FEATURES)
    assert (result.trials["complete"], result.trials["failed"]) == (3, 0)
    rate = (frame["label"] == "fraud").mean()
    assert result.predict_proba(frame)[:, 0].mean() == pytest.approx(rate, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "metric", ["user_code:worst_recall", user_code.missed_fraud, "sklearn.metrics.roc_auc_score"]
)
def test_a_custom_metric_is_optimised_in_its_own_direction(search, frame, metric):
    result = search(frame, metric=metric, trials=3)
    held = pd.read_parquet(Path(result.study, "holdout.parquet"))
    is_loss = metric is user_code.missed_fraud
    expected = {
        "user_code:worst_recall": user_code.worst_recall(held["truth"], held["prediction"]),
        "user_code:missed_fraud": user_code.missed_fraud(held["truth"], held["prediction"]),
        "sklearn.metrics.roc_auc_score": result.holdout["roc_auc"]["value"],
    }
    assert result.holdout[result.metric]["value"] == pytest.approx(expected[result.metric])
    assert result.best["cv"] == (min if is_loss else max)(result.trials_frame()["value"])


@pytest.mark.slow
def test_extending_gives_the_study_of_one_long_run(search, frame, tmp_path):
    whole = search(frame, trials=30, folds=5, study=tmp_path / "whole")
    search(frame, trials=7, folds=5)
    rarefind.resume(tmp_path / "study", trials=19, progress=False)
    parts = search(frame, trials=30, folds=5)
    pd.testing.assert_frame_equal(
        *(r.trials_frame().drop(columns="seconds") for r in (whole, parts))
    )
    pd.testing.assert_frame_equal(*(r.model.predict_frame(frame) for r in (whole, parts)))
    other = search(frame, trials=30, folds=5, seed=1, study=tmp_path / "other")
    assert other.best["cv"] != whole.best["cv"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "`seed` was 0 and is now 3"),
        ({"min_recall": 0.5}, "`min_recall` was not set and is now 0.5"),
        ({"drop": "b"}, "column 'b' is gone"),
        ({"space": CHEAP | {"prepare": {"scale": "power"}}}, "`space.prepare.scale` was"),
    ],
)
def test_changed_settings_are_refused_by_name(search, frame, change, message):
    search(frame, trials=1)
    with pytest.raises(InputError, match=message):
        search(frame, **change)


def test_changed_data_is_refused_but_a_missing_file_is_not_needed(search, frame, csv):
    study = search(csv, trials=1).study
    frame.assign(a=frame["a"].round(1)).to_csv(csv, index=False)
    for attempt in (lambda: search(csv), lambda: rarefind.resume(study)):
        with pytest.raises(InputError, match="the data changed in column 'a'"):
            attempt()
    with pytest.raises(InputError, match="had 600 rows and now has 599"):
        search(frame[1:])
    csv.unlink()
    Path(study).rename("moved")
    assert rarefind.resume("moved", trials=3, progress=False).trials["complete"] == 3


@pytest.mark.slow
def test_a_torn_journal_line_loses_only_that_trial(search, frame):
    journal = Path(search(frame).study, "journal.log")
    before = [trial.params for trial in optuna_trials("study")]
    journal.write_bytes(journal.read_bytes()[:-40])
    assert rarefind.status("study").state == "stopped"
    search(frame)
    assert [trial.params for trial in optuna_trials("study")] == before


def test_a_folder_of_other_files_is_left_alone(search, frame):
    Path("study").mkdir()
    Path("study/report.html").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        search(frame)
    assert [file.read_text() for file in Path("study").iterdir()] == ["mine"]


def test_a_study_from_a_newer_release_is_refused(search, frame):
    manifest = Path(search(frame, trials=1).study, "study.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer rarefind"):
        rarefind.status("study")


@pytest.mark.slow
def test_the_classifier_works_with_scikit_learn(frame):
    X, y = frame.drop(columns="label"), frame["label"]
    classifier = rarefind.RarefindClassifier(**QUICK).set_params(trials=2)
    assert cross_val_score(classifier, X, y, cv=2, scoring="roc_auc").min() > 0.8

    fitted = pickle.loads(pickle.dumps(clone(classifier).fit(X.to_numpy(), y.tolist())))

    assert fitted.classes_.tolist() == ["fraud", "ok"]
    with pytest.raises(InputError, match="has 5 features"):
        fitted.predict(frame.to_numpy())
    assert fitted.score(X.to_numpy(), y) > 0.85
    assert not list(Path().iterdir())
