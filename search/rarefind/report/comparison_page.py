"""A comparison as HTML and CSV, with its critical-difference diagram and its sentences."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from rarefind.decision.rank_tests import ALPHA
from rarefind.errors import listed, plural
from rarefind.files import replacing, write_json
from rarefind.report.pages import render
from rarefind.report.tables import write_for_spreadsheets

_WIDTH, _MARGIN, _AXIS = 1000, 315, 62


def write_comparison(comparison: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    page = render(
        "comparison.html",
        c=comparison,
        name=folder.name,
        findings=findings(comparison),
        diagram=_diagram(comparison),
        alpha=ALPHA,
    )
    with replacing(folder / "comparison.html") as file:
        file.write(page)
    scores = pd.DataFrame.from_dict(comparison["scores"], orient="index")
    write_for_spreadsheets(
        scores.reset_index(names="data", allow_duplicates=True), folder / "comparison.csv"
    )
    write_json(folder / "comparison.json", comparison)


def findings(comparison: dict[str, Any]) -> Iterator[str]:
    leader, rank = next(iter(comparison["mean_ranks"].items()))
    sets = plural(comparison["sets"], "data set")
    yield f"{leader!r} has the best mean rank, {rank:.2f}, over {sets}."
    if not (friedman := comparison["friedman"]):
        yield "Rank tests need at least two methods and two data sets."
        return
    figures = f"(chi-square {friedman['chi_square']:.4f}, p = {friedman['p']:.2g})"
    if friedman["p"] >= ALPHA:
        yield f"Friedman's test finds no clear difference between the methods {figures}."
        return
    yield f"Friedman's test finds that the methods differ {figures}."
    for test, key in (("Nemenyi's test", "nemenyi_p"), ("Wilcoxon-Holm", "wilcoxon_holm_p")):
        beaten = [
            p["worse"] for p in comparison["pairs"] if p["better"] == leader and p[key] < ALPHA
        ]
        yield f"By {test}, it " + (
            f"is ahead of {listed(beaten)}." if beaten else "is not clearly ahead of any other."
        )


def _diagram(comparison: dict[str, Any]) -> Markup | None:
    """Methods hang from their mean rank, and a bar joins those that Nemenyi cannot tell apart."""
    if (critical := comparison["critical_difference"]) is None:
        return None
    names, ranks = zip(*comparison["mean_ranks"].items(), strict=True)
    count, half = len(names), (len(names) + 1) // 2

    def at(rank: float) -> float:
        return round(_MARGIN + (rank - 1) / (count - 1) * (_WIDTH - 2 * _MARGIN), 1)

    reach = [
        max(j for j in range(i, count) if ranks[j] - ranks[i] < critical) for i in range(count)
    ]
    bars = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    top = _AXIS + 26 + 9 * len(bars)
    line, text = (
        Markup('<path class="{}" d="{}"/>'),
        Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>'),
    )
    parts = [
        line.format(
            "stem", f"M{at(1)} {_AXIS}H{at(count)}M{at(1)} 22H{min(at(1 + critical), _WIDTH)}"
        )
    ]
    parts.append(text.format(at(1), 15, "start", f"critical difference {critical:.2f}"))
    for rank in range(1, count + 1):
        parts += [
            line.format("stem", f"M{at(rank)} {_AXIS}v-6"),
            text.format(at(rank), _AXIS - 11, "middle", rank),
        ]
    for index, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        left = index < half
        x, y = (
            _MARGIN - 12 if left else _WIDTH - _MARGIN + 12,
            top + 22 * (index if left else count - 1 - index),
        )
        label = f"{name if len(name) <= 32 else name[:31] + '…'} ({rank:.2f})"
        parts.append(line.format("stem", f"M{at(rank)} {_AXIS}V{y}H{x}"))
        parts.append(text.format(x + (-5 if left else 5), y + 4, "end" if left else "start", label))
    for row, (first, last) in enumerate(bars):
        parts.append(
            line.format(
                "tie", f"M{at(ranks[first]) - 3} {_AXIS + 12 + 9 * row}H{at(ranks[last]) + 3}"
            )
        )
    frame = Markup(
        '<svg class="ranks" viewBox="0 0 {} {}" role="img" aria-label="Mean ranks">{}</svg>'
    )
    return frame.format(_WIDTH, top + 22 * half, Markup().join(parts))
