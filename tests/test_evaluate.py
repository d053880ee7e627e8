import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rarefind
from helpers import QUICK, imbalanced
from rarefind import InputError
from rarefind.cli.main import main
from test_report import page  # noqa: F401

pytestmark = pytest.mark.slow


def table(rows, seed):
    frame, rng = imbalanced(rows, seed=seed), np.random.default_rng(seed + 100)
    return frame.assign(
        site=rng.choice(["north", "<b>south</b>"], rows), age=rng.integers(18, 90, rows)
    )


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    table(1500, 0).to_csv(folder / "train.csv", index=False)
    for name, settings in {
        "champion": {"drop": ["site", "age"], "min_recall": 0.6, "alert_budget": 0.3},
        "blind": {"drop": ["site", "age", "a"]},
    }.items():
        settings |= {"study": folder / name, "target": "label", "trials": 2}
        rarefind.search(folder / "train.csv", **QUICK | settings)
    return folder


@pytest.fixture
def study(studies):
    return shutil.copytree(studies / "champion", Path("champion").resolve())


def by_scikit_learn(study, rows, weights=None):
    said, truth = rarefind.load(study).predict_frame(rows), rows["label"] == "fraud"
    flagged, chances = said["prediction"] == "fraud", said["proba_fraud"]
    scorers = {
        "f1": (metrics.f1_score, flagged),
        "precision": (metrics.precision_score, flagged),
        "recall": (metrics.recall_score, flagged),
        "mcc": (metrics.matthews_corrcoef, flagged),
        "roc_auc": (metrics.roc_auc_score, chances),
        "average_precision": (metrics.average_precision_score, chances),
        "log_loss": (metrics.log_loss, chances),
        "brier": (metrics.brier_score_loss, chances),
    }
    return {name: score(truth, of, sample_weight=weights) for name, (score, of) in scorers.items()}


def assert_agrees(scores, expected):
    assert {name: scores[name]["value"] for name in expected} == pytest.approx(expected)
    assert all(each["low"] <= each["value"] <= each["high"] for each in scores.values())


def test_the_command_agrees_with_scikit_learn(study, studies, capsys):
    rows = table(2000, 1)
    rows.to_csv("later.csv", index=False)
    command = ["evaluate", "champion", "later.csv", "--by", "site", "--by", "AGE"]
    command += ["--against", str(studies / "blind")]

    assert main([*command, "--json"]) == 0

    found, own = json.loads(capsys.readouterr().out), by_scikit_learn(study, rows)
    assert (found["rows"], found["trained_on"], found["drift"]) == (2000, 0, [])
    assert_agrees(found["scores"], own)
    other = by_scikit_learn(studies / "blind", rows)
    assert_agrees(found["against"], {name: own[name] - other[name] for name in own})
    for site, part in rows.groupby("site"):
        assert found["groups"]["site"][site]["rows"] == len(part)
        assert_agrees(found["groups"]["site"][site]["scores"], by_scikit_learn(study, part))
    for band, subgroup in found["groups"]["age"].items():
        assert subgroup["rows"] == rows["age"].between(*map(int, band.split(" to "))).sum()
    assert [limit["status"] for limit in found["limits"]] == ["holds", "holds"]
    assert not found["alert_rate"]["moved"]
    assert main(command) == 0
    assert "'champion' is better than 'blind'" in capsys.readouterr().out
    assert len(list(study.glob("evaluations/*/evaluation.html"))) == 1


def test_the_holdout_scores_as_in_the_study(study, studies):
    rows = pd.read_csv(studies / "train.csv").iloc[
        pd.read_parquet(study / "holdout.parquet")["row"]
    ]
    found, stored = rarefind.evaluate(study, rows), rarefind.status(study).holdout
    assert found["scores"].keys() == stored.keys()
    assert all(found["scores"][name] == pytest.approx(stored[name]) for name in stored)
    assert (found["trained_on"], found["in_holdout"], found["unseen"]) == (0, 300, None)


def test_training_rows_are_counted_and_kept_out_of_the_headline(study, studies, capsys):
    trained = pd.read_csv(studies / "train.csv").drop(
        pd.read_parquet(study / "holdout.parquet")["row"]
    )
    fresh = table(400, 2)
    pd.concat([trained[:250], fresh]).to_parquet("mixed.parquet")

    found = rarefind.evaluate(study, "mixed.parquet")

    assert (found["rows"], found["trained_on"], found["unseen"]["rows"]) == (650, 250, 400)
    assert_agrees(found["unseen"]["scores"], by_scikit_learn(study, fresh))
    assert (
        rarefind.evaluate(study, "mixed.parquet", skip_trained=True)["scores"]
        == found["unseen"]["scores"]
    )
    main(["evaluate", "champion", "mixed.parquet"])
    assert capsys.readouterr().out.startswith("On the 400 rows that the model was not trained on")
    with pytest.raises(InputError, match="all of them were trained on"):
        rarefind.evaluate(study, trained, skip_trained=True)


def test_without_labels_it_names_what_has_moved(study, studies):
    rows = table(1000, 3).drop(columns="label")
    found = rarefind.evaluate(
        study, rows.assign(a=rows["a"] * 100 + 200), by="site", against=studies / "blind"
    )
    assert (found["scores"], found["against"]) == (None, None)
    assert [column["column"] for column in found["drift"]] == ["a"]
    assert found["alert_rate"]["moved"]
    assert [limit["status"] for limit in found["limits"]] == ["unknown", "broken"]
    assert found["groups"]["site"]["north"]["rows"] == (rows["site"] == "north").sum()


def test_labels_may_be_late_renamed_or_apart(study):
    rows = table(600, 4)
    expected = by_scikit_learn(study, rows[:400])
    late = rows["label"].where(rows.index < 400)
    features = rows.drop(columns="label")
    for found in (
        rarefind.evaluate(study, features.assign(outcome=late), target="outcome"),
        rarefind.evaluate(study, features, late),
    ):
        assert (found["rows"], found["labelled_rows"]) == (600, 400)
        assert_agrees(found["scores"], expected)


@pytest.mark.parametrize("labels", [["ok"], ["fraud"], ["ok", "fraud"], [None]])
def test_a_row_or_two_is_enough(study, studies, labels, capsys):
    table(50, 5)[: len(labels)].assign(label=labels).to_csv("few.csv", index=False)
    assert (
        main(
            ["evaluate", "champion", "few.csv", "--by", "age", "--against", str(studies / "blind")]
        )
        == 0
    )
    (file,) = study.glob("evaluations/*/evaluation.json")
    assert json.loads(file.read_text(), parse_constant=pytest.fail)["drift"] == []
    assert "nan" not in capsys.readouterr().out + file.with_suffix(".html").read_text()


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"by": "sight"}, "Did you mean 'site'"),
        ({}, {"target": "lable"}, "Did you mean 'label'"),
        ({}, {"against": "nowhere"}, "There is no study"),
        ({}, {"out": "champion/study.json"}, "needs a folder"),
        ({"label": "maybe"}, {}, "'maybe'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(study, change, settings, message):
    with pytest.raises(InputError, match=message):
        rarefind.evaluate(study, table(50, 6).assign(**change), **settings)
    assert not (study / "evaluations").exists()


def test_many_classes_with_weights_groups_and_no_holdout(search, study):
    def rows(seed):
        frame = imbalanced(700, (0.7, 0.2, 0.1), seed=seed)
        return frame.assign(w=frame["count"] + 1.0, person=frame.index // 3)

    result = search(rows(0), weight="w", group="person", holdout=0, trials=2, by="w")
    assert "Subgroups on the folds" in Path(result.report).read_text()
    later = rows(1)

    found = rarefind.evaluate(result, later, by="colour")

    f1 = metrics.f1_score(
        later["label"], result.predict(later), average="macro", sample_weight=later["w"]
    )
    assert found["scores"]["f1"]["value"] == pytest.approx(f1)
    assert (set(found["calibration"]), found["drift"]) == ({"fraud", "fault"}, [])
    assert "every row counts once" in rarefind.evaluate(result, later.drop(columns="w"))["notes"][0]
    with pytest.raises(InputError, match="cannot be compared"):
        rarefind.evaluate(result, later, against=study)


def test_the_pages_fit_a_phone_and_keep_names_as_text(study, studies, page):  # noqa: F811
    rows = table(1500, 7)
    rows.loc[rows["site"] != "north", "a"] = -1.0
    found = rarefind.evaluate(study, rows, by="site", against=studies / "blind")
    page.set_viewport_size({"width": 380, "height": 800})
    for file, worse in (
        (found["report"], ["<b>south</b>"]),
        (rarefind.write_report(study, by="site"), []),
    ):
        page.goto(Path(file).as_uri())
        assert page.locator(".subgroups th.name").all_text_contents() == [
            "site",
            "<b>south</b>",
            "north",
        ]
        assert page.locator(".subgroups th.alarm").all_text_contents()[:1] == worse
        assert page.locator("script, th b, .answer b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.locator("svg[aria-label='Decision curve'], #calibration").count() == 2


def test_the_report_keeps_its_subgroups_and_has_a_model_card(study, studies):
    holdout = pd.read_parquet(study / "holdout.parquet")
    trained = pd.read_csv(studies / "train.csv")
    north = holdout[trained["site"][holdout["row"]].to_numpy() == "north"]
    with pytest.raises(InputError, match="no longer has the study's rows"):
        rarefind.write_report(study, by="site", data=trained[::-1])

    rarefind.write_report(study, by=["site", "colour"])
    rarefind.decide(study, min_recall=0.7)

    text = (study / "report.html").read_text()
    assert f'title="north">north</th><td>{len(north)}</td>' in text
    assert 'title="green"' in text
    assert f"numpy {np.__version__}" in text
    assert "1,200 rows were searched on, in 3 folds" in text


def test_an_evaluation_is_one_run_beside_its_study(study, capsys):
    from mlflow import MlflowClient

    uri = f"sqlite:///{Path('mlflow.db').resolve()}"
    first, again = (rarefind.evaluate(study, table(300, 8), tracking_uri=uri) for _ in range(2))

    client = MlflowClient(uri)
    (run,) = client.search_runs([first["mlflow"]["experiment_id"]])
    assert again["mlflow"] == first["mlflow"]
    assert (client.get_experiment(run.info.experiment_id).name, run.info.status) == (
        "train",
        "FINISHED",
    )
    assert run.data.metrics["evaluation_f1"] == first["scores"]["f1"]["value"]
    assert "evaluation.html" in [file.path for file in client.list_artifacts(run.info.run_id)]


@pytest.mark.parametrize("names", [("None", "mild", "severe"), (0, 1, 2)])
def test_one_class_of_many_is_found_against_the_rest(search, names):
    def rows(seed):
        return imbalanced(600, (0.6, 0.25, 0.15), names, seed)

    result = search(rows(0), positive=names[2], trials=1)
    later = rows(1)
    later["label"] = later["label"].astype(object).mask(later.index >= 500, "NA")

    found = rarefind.evaluate(result, later)

    positives = int((rows(0)["label"] == names[2]).sum())
    assert result.data["classes"] == {"(rest)": 600 - positives, str(names[2]): positives}
    flagged = result.predict(later[:500]) == str(names[2])
    f1 = metrics.f1_score(later["label"][:500] == names[2], flagged)
    assert (found["labelled_rows"], found["scores"]["f1"]["value"]) == (500, pytest.approx(f1))


def test_later_events_are_neither_drift_nor_rows_of_training(search):
    def events(start):
        rng = np.random.default_rng(start)
        when = pd.Timestamp("2024-01-01") + pd.to_timedelta(start + np.arange(500), "h")
        frame = imbalanced(500, seed=start)[["count", "label"]]
        race = rng.choice(["a", "b", "c", "?"], 500)
        return frame.assign(when=when, due=when + pd.Timedelta(days=2), race=race)

    result = search(events(0), time_column="when", trials=1)

    found = rarefind.evaluate(result, pd.concat([events(0)[:30], events(500)]), by="race")

    assert (found["trained_on"], found["drift"]) == (30, [])
    assert list(found["groups"]["race"]) == ["a", "b", "c", "(missing)"]


def test_texts_of_one_length_are_told_apart(search):
    def notes(seed):
        words = np.random.default_rng(seed).choice(["pump", "leak", "fine", "seal"], (300, 12))
        labels = np.where((words == "leak").sum(axis=1) > 4, "fault", "ok")
        return pd.DataFrame({"note": [" ".join(row) for row in words], "label": labels})

    result = search(notes(0), text="note", trials=1, holdout=0)

    assert rarefind.evaluate(result, pd.concat([notes(0)[:20], notes(1)]))["trained_on"] == 20
    (moved,) = rarefind.evaluate(result, notes(1).assign(note="leak"))["drift"]
    assert moved["where"] == "below 59 characters"


def test_a_model_with_entities_gets_its_history_and_the_labels_that_have_arrived(search, study):
    rng, hours = np.random.default_rng(0), np.arange(3000)
    till = rng.integers(10, size=len(hours))
    is_tapped = rng.random((10, 15))[till, hours // 200] < 0.2
    rows = pd.DataFrame({"till": till, "amount": rng.normal(size=len(hours))})
    rows["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    rows["label"] = np.where(is_tapped, "fraud", "ok")
    result = search(rows[:2000], time_column="when", entity="till", label_delay="1d", trials=1)
    between, later = rows[2000:2500], rows[2500:]
    said = result.model.predict_frame(rows[2000:])[500:]

    found = rarefind.evaluate(
        result, later.drop(columns="label"), later["label"], history=between, by="till"
    )

    loss = metrics.log_loss(later["label"] == "fraud", said["proba_fraud"])
    assert found["scores"]["log_loss"]["value"] == pytest.approx(loss)
    assert found["scores"]["roc_auc"]["value"] > 0.7
    assert (found["rows"], found["trained_on"], found["notes"]) == (500, 0, [])
    assert "no history" in rarefind.evaluate(study, table(50, 1), history=between)["notes"][0]
