import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rarefind
from browser import new_page
from helpers import imbalanced

pytestmark = pytest.mark.slow

ODD_NAMES = ("<b>x</b>", "=1+1", "a/b (c) [red] $x$")


@pytest.fixture
def page():
    with new_page(offline=True) as page:
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        yield page


def many_classes():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(30), np.geomspace(200, 6, 30).astype(int))
    X = rng.normal(size=(len(y), 5)) + rng.normal(size=(30, 5))[y]
    return pd.DataFrame(X).assign(label=[f"a class with a long name {k}" for k in y])


@pytest.mark.parametrize("classes", [2, 3, 30])
def test_the_report_opens_offline_fits_the_window_and_keeps_names_as_text(search, page, classes):
    frame = (
        many_classes()
        if classes == 30
        else imbalanced(
            500,
            [0.8, 0.2] if classes == 2 else [0.7, 0.2, 0.1],
            ODD_NAMES[::-1] if classes == 3 else ODD_NAMES,
        )
    )
    result = search(frame.rename(columns={"a": "<img src=x>"}))

    page.goto(Path(result.report).as_uri())

    assert len(page.requested) == 1
    assert sorted(page.locator("#classes th.name").all_text_contents()) == sorted(
        set(frame["label"])
    )
    assert page.locator("img, script, th b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert f"{result.holdout['f1']['value']:.3f}" in page.locator(".answer p").first.inner_text()
    cells = page.locator("#confusion td").all_text_contents()
    assert sum(int(cell) for cell in cells if cell) == result["model"]["judged_rows"]
    assert "nan" not in " ".join(
        page.locator("svg").evaluate_all("all => all.map(s => s.outerHTML)")
    )
    missed = [
        name
        for name, scores in result.classes.items()
        if scores["rows"] and not scores["recall"]["value"]
    ]
    assert ("Never found" in page.locator(".answer").inner_text()) == bool(missed)
    assert bool(missed) == (classes == 30)


def hidden_parts(page):
    """The tables that need scrolling, each with whether the page says so."""
    return page.evaluate(
        """() => Object.fromEntries([...document.querySelectorAll('.scroll')]
            .filter(box => box.scrollWidth > box.clientWidth + 1)
            .map(box => [box.firstElementChild.id,
                         box.firstElementChild.offsetTop > box.offsetTop + 15]))"""
    )


def least_contrast(page):
    """WCAG's ratio for the page's worst text, over the backgrounds that lie behind it."""
    texts = page.evaluate(
        """() => [...document.querySelectorAll('body *:not(title)')]
            .filter(e => [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()))
            .map(e => {
                const own = getComputedStyle(e);
                const colours = [e.ownerSVGElement ? own.fill : own.color];
                for (; e; e = e.parentElement) colours.push(getComputedStyle(e).backgroundColor);
                return colours.map(c => [...c.match(/[\\d.]+/g).map(Number), 1].slice(0, 4));
            })"""
    )

    def light(colour):
        share = np.array(colour[:3]) / 255
        linear = np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    ratios = []
    for ink, *layers in texts:
        behind = np.full(3, 255.0)
        for *colour, opacity in reversed(layers):
            behind += opacity * (colour - behind)
        ratios.append(max(light(ink), light(behind)) / min(light(ink), light(behind)))
    return min(ratios)


def test_both_pages_read_on_a_phone_by_day_and_by_night(search, page):
    frame = many_classes()
    five = search(frame[frame["label"].str.fullmatch(r"\D*[0-4]")], trials=3)
    scores = pd.DataFrame(np.random.default_rng(0).random((5, 9))).add_prefix("random_forest_")
    comparison = rarefind.compare(scores, tracking_uri="none")
    page.set_viewport_size({"width": 390, "height": 800})

    for file, scrolled in ((five.report, {}), (comparison["report"], {"results": True})):
        page.goto(Path(file).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert hidden_parts(page) == scrolled
        papers = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert least_contrast(page) > 3.5
        assert len(papers) == 2


def test_names_stay_text_in_tables_and_in_the_terminal(search):
    result = search(imbalanced(500, [0.7, 0.2, 0.1], ODD_NAMES))
    with Path(result.study, "classes.csv").open(encoding="utf-8-sig") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["<b>x</b>", "'=1+1", ODD_NAMES[2]]
    assert all(name in repr(result) for name in ODD_NAMES)


def test_in_a_notebook_progress_is_plain_lines_and_the_result_is_a_table(
    search, monkeypatch, capsys
):
    monkeypatch.setenv("FORCE_COLOR", "1")  # As a Jupyter kernel does.
    result = search(imbalanced(names=("ok", "<i>odd</i>")), progress=True)
    said = capsys.readouterr().err + repr(result)
    assert "searching" in said
    assert "\x1b" not in said
    assert ">&lt;i&gt;odd&lt;/i&gt;</th>" in result._repr_html_()
