"""A real browser, and what a user sees with it in MLflow."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=45_000)


@contextmanager
def new_page(**options):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser).new_page(**options)


@contextmanager
def mlflow_page(**options):
    """Wide, since the table of runs draws only the columns that fit."""
    with new_page(viewport={"width": 2600, "height": 1400}, **options) as page:
        page.set_default_timeout(45_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield page


def column(page, name):
    """The cells of a column in the table of runs, from the top."""
    cells = page.locator(f'.ag-cell[col-id="{name}"]').evaluate_all(
        "cells => cells.map(cell => [+cell.parentNode.getAttribute('row-index'), cell.innerText])"
    )
    return [text.strip() for _, text in sorted(cells)]


def assert_shows_in_force(page, url, result, goal, *, replaced):
    """From the study's run to its model and its version. `replaced` is an earlier result."""
    ids, main = result.mlflow, page.get_by_role("main")
    confusion, own = result["confusion"], list(result["classes"]).index("fraud")
    counts = (
        f"{confusion[own][own]} of {sum(confusion[own])} found, {confusion[1 - own][own]} false"
    )

    def says_what_is_in_force():
        expect(main).to_contain_text(f"Goal: {goal}. Rule:")
        expect(main).to_contain_text(counts)
        expect(main).not_to_contain_text("Replaced")

    def open_version(summary):
        name, number = summary["registered_model"].split("/")[1:]
        page.goto(f"{url}/#/models/{name}/versions/{number}")
        expect(page.get_by_role("heading", name=f"Version {number}")).to_be_visible()

    page.goto(f"{url}/#/experiments/{ids['experiment_id']}/runs/{ids['run_id']}")
    page.reload()
    says_what_is_in_force()
    precision = main.get_by_role("row").filter(
        has=page.get_by_role("link", name="holdout_precision", exact=True)
    )
    shown = precision.get_by_role("cell").nth(1).inner_text()
    assert float(shown) == pytest.approx(result.holdout["precision"]["value"])
    link = precision.get_by_role("link").last
    expect(link).to_have_attribute("href", re.compile(ids["model_id"]))
    page.goto(f"{url}/{link.get_attribute('href')}")  # A click would open another tab.
    expect(main).to_contain_text("About this logged model")
    says_what_is_in_force()
    open_version(ids)
    says_what_is_in_force()

    page.goto(f"{url}/#/experiments/{ids['experiment_id']}/models/{replaced.mlflow['model_id']}")
    expect(main).to_contain_text("Replaced")
    open_version(replaced.mlflow)
    expect(main).to_contain_text("Replaced")
    expect(main).not_to_contain_text("in force")
