"""The manual's Python and YAML examples run as written."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rarefind
from helpers import QUICK, imbalanced
from pictures import BACKBONE
from rarefind.config.batch_file import load_batch
from rarefind.study.plan import plan_study

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@pytest.fixture(autouse=True)
def _tables():
    Path("tables").mkdir()
    for file, target in (("fraud.csv", "Class"), ("tables/one.csv", "class")):
        imbalanced(1600).rename(columns={"label": target}).to_csv(file, index=False)


def stopped_study():
    rarefind.search("fraud.csv", target="Class", study="runs/fraud", **QUICK)
    Path("runs/fraud/result.json").unlink()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda p: p.name
)
def test_python_examples(page, capsys):
    if page.name == "resuming.md":
        stopped_study()
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "text", [text for page in PAGES for text in blocks(page, "yaml")], ids=lambda t: t.split(":")[0]
)
def test_yaml_examples(text):
    name, command = re.match(r"# (\S+): (.*)", text).groups()
    Path(name).write_text(text)
    if "batch" in command:
        assert len(load_batch(name, None, [], {}).studies) == 12
    elif "--space" in command:
        assert plan_study("fraud.csv", None, {"target": "Class", "space": name}).space.learners
    else:
        assert plan_study(name, None, {}).goal.limits


def test_the_cost_example_has_the_stated_meaning():
    Path("costs.csv").write_text(*blocks(ROOT / "docs/decisions.md", "csv"))
    plan = plan_study("fraud.csv", None, {"target": "Class", "costs": "costs.csv"})
    assert (plan.table.classes, plan.goal.costs.fixed.tolist()) == (
        ["fraud", "ok"],
        [[0, 100], [5, 0]],
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.skipif(not shutil.which("jq"), reason="the scripts need jq")
def test_the_resuming_scripts():
    stopped_study()
    _, *scripts = blocks(ROOT / "docs/resuming.md", "sh")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    scripts[-1] = scripts[-1].rstrip() + " --workers 0 --tracking-uri none"
    said = subprocess.check_output(["bash", "-euc", "\n".join(scripts)], env=env, text=True)
    assert "\nfinished\n" in said
    extended, moved = (rarefind.status(f"{folder}/fraud") for folder in ("runs", "elsewhere"))
    best = extended.trials_frame()["cv_f1"].fillna(0).cummax()[5::10]  # After each call.
    assert (best.diff().dropna() > 0.002).tolist() == [True] * (len(best) - 2) + [False]
    assert (moved.state, moved.holdout) == ("finished", extended.holdout)
    assert rarefind.status("runs/narrower").state == "finished"


@pytest.mark.parametrize("name", ["fraud", "cards", "faults", "images", "custom"])
def test_examples(name, weights):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("data"))
    runpy.run_path("examples/make_data.py", run_name="__main__")
    settings = {"trials": 3, "workers": 0, "tracking_uri": "none", "progress": False}
    if name == "images":
        settings |= {"backbone": BACKBONE, "weights": weights, "trials": 1, "time": 1}
    result = rarefind.search(f"examples/{name}.yaml", **settings)
    assert result.trials["complete"] == settings["trials"]
    assert name == "images" or result.holdout["roc_auc"]["value"] > 0.8
