"""`rarefind ui` on the embedded store, in a real browser."""

import math
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import rarefind
from browser import assert_shows_in_force, column, mlflow_page
from clusters import python, running
from helpers import QUICK, answers, free_port, imbalanced, mlflow_runs, projected, wait_until
from rarefind.tracking import ui
from rarefind.tracking.location import store_in

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*input example")]


def opened_by_ui(place, port, monkeypatch, capsys):
    """The address that `ui` prints, for a server that is running already."""
    monkeypatch.setattr(ui, "_require_servable", lambda *_: None)
    monkeypatch.setattr(ui, "_serve", lambda *_: None)
    ui.open_ui(place, None, port)
    return re.search(r"http://\S+", capsys.readouterr().out)[0]


def test_a_user_finds_trials_compares_them_and_sees_what_is_in_force(monkeypatch, capsys):
    uri, port, results = store_in(Path("runs")), free_port(), {}
    for name, (rows, seed) in {"one": (1, 0), "two": (1, 1), "other": (2, 0)}.items():
        Path(name).mkdir()
        imbalanced(1500, seed=rows).to_parquet(data := f"{name}/train.parquet")
        settings = QUICK | {"trials": 4, "seed": seed, "registered_model": name}
        settings |= {"tracking_uri": None} if name == "two" else {}
        rarefind.search(data, target="label", study=f"runs/{name}", **settings)
        results[name] = projected(f"runs/{name}", uri)
    experiments = [result.mlflow["experiment_id"] for result in results.values()]
    assert experiments[0] == experiments[1] != experiments[2]

    command, url = (
        python("-m", "rarefind", "ui", "runs/two", "--port", port),
        f"http://127.0.0.1:{port}",
    )
    with running(*command, stdout=subprocess.PIPE) as server, mlflow_page() as page:
        address = re.search(r"http://\S+", server.stdout.readline())[0]
        wait_until(lambda: answers(f"{url}/health"))
        page.goto(address)
        names = page.get_by_role("link", name=re.compile(r"^\w+: \d{3} "))
        expect(names).to_have_count(4)
        expect(names).to_have_text([re.compile("^two: ")] * 4)
        trials = mlflow_runs(results["two"].summary)[1]
        for metric in ("cv_f1", "cv_recall"):
            if metric != "cv_f1":
                page.get_by_role("columnheader", name=metric).last.click()
            scores = sorted((trial.data.metrics[metric] for trial in trials), reverse=True)
            cells = f"metrics.`{metric}`"
            wait_until(lambda: [*map(float, column(page, cells))] == pytest.approx(scores))  # noqa: B023
        assert set(column(page, "params.`learner`")) == {t.data.params["learner"] for t in trials}
        assert {(t.data.tags["study"], t.data.tags["data"]) for t in trials} == {("two", "train")}

        chosen = column(page, "attributes.`Run Name`")[:3]
        for row in range(3):
            page.locator(f'.ag-row[row-index="{row}"]').get_by_role("checkbox").check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 3 Runs").first).to_be_visible()
        for text in (*chosen, "cv_f1", "resampler"):
            expect(page.get_by_role("main")).to_contain_text(text.splitlines()[-1])

        page.goto(opened_by_ui("runs", port, monkeypatch, capsys))
        cells = "attributes.`Run Name`"
        wait_until(lambda: {c.splitlines()[-1] for c in column(page, cells) if c} == set(results))
        shown = sorted(map(float, column(page, "metrics.`holdout_f1`")))
        assert shown == pytest.approx(sorted(r.holdout["f1"]["value"] for r in results.values()))

        pd.DataFrame([[0, 1], [9, 0]], ["ok", "fraud"], ["ok", "fraud"]).to_csv("costs.csv")
        decided = rarefind.decide("runs/two", min_recall=0.9, costs="costs.csv")
        goal = "metric cost, min_recall 0.9, cost matrix"
        assert_shows_in_force(page, url, decided, goal, replaced=results["two"])
        run = mlflow_runs(decided.summary)[0].data
        assert (run.tags["limits"], run.metrics["holdout_cost"] > 0) == ("met", True)

        restored = rarefind.decide("runs/two", restore=0)
        assert restored["confusion"] == results["two"]["confusion"] != decided["confusion"]
        assert_shows_in_force(page, url, restored, "metric f1", replaced=decided)
        run = mlflow_runs(restored.summary)[0].data
        assert (run.tags["limits"], math.isnan(run.metrics["holdout_cost"])) == ("none", True)
