"""The manual's Python and YAML examples run as written."""

import re
from pathlib import Path

import pytest

from helpers import imbalanced
from rarefind.config.batch import load_batch
from rarefind.engine.planning import plan_study

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


@pytest.fixture(autouse=True)
def _tables():
    Path("tables").mkdir()
    for file, target in (("fraud.csv", "Class"), ("tables/one.csv", "class")):
        imbalanced(1600).rename(columns={"label": target}).to_csv(file, index=False)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda p: p.name
)
def test_python_examples(page, capsys):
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
