"""A comparison as HTML and CSV, with its critical-difference diagram."""

import bisect
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from rarefind.decision.rank_tests import ALPHA
from rarefind.files import replacing, write_json
from rarefind.report.comparison import (
    Comparison,
    findings,
    is_clearly_behind,
    ranked_data,
    standings,
)
from rarefind.report.pages import render
from rarefind.report.tables import write_for_spreadsheets

# The diagram, in pixels: where the axis runs, and where the names begin.
_WIDTH, _ROW = 440, 22
_WORST, _BEST, _AXIS, _NAMES = 10, 180, 52, 200
_MOST_TICKS, _LONGEST_NAME = 8, 28


def write_comparison(comparison: Comparison, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    page = render(
        "comparison.html",
        c=comparison,
        name=folder.name,
        findings=findings(comparison),
        standings=standings(comparison),
        first=ranked_data(comparison),
        is_behind=partial(is_clearly_behind, comparison),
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


def _diagram(comparison: Comparison) -> Markup | None:
    """Methods hang from their mean rank, and a bar joins those that Nemenyi cannot tell apart.

    Rank 1 is on the right, as in Demsar (2006), so that all names fit beside it on a phone.
    """
    if (critical := comparison["critical_difference"]) is None:
        return None
    names, ranks = zip(*comparison["mean_ranks"].items(), strict=True)
    count = len(names)

    def at(rank: float) -> float:
        return round(_BEST - (rank - 1) / (count - 1) * (_BEST - _WORST), 1)

    def line(style: str, path: str) -> Markup:
        return Markup('<path class="{}" d="{}"/>').format(style, path)

    def text(x: float, y: float, words: object, anchor: str = "start") -> Markup:
        return Markup('<text x="{}" y="{}" text-anchor="{}">{}</text>').format(x, y, anchor, words)

    parts = [
        line("stem", f"M{_BEST} {_AXIS}H{_WORST}M{_BEST} 12H{max(at(1 + critical), 0)}"),
        text(_NAMES, 16, f"critical difference {critical:.2f}"),
    ]
    for rank in range(1, count + 1, math.ceil(count / _MOST_TICKS)):
        parts.append(line("stem", f"M{at(rank)} {_AXIS}v-6"))
        parts.append(text(at(rank), _AXIS - 11, rank, "middle"))
    ties = _ties(ranks, critical)
    top = _AXIS + 26 + 9 * len(ties)
    for row, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        y = top + _ROW * row
        parts.append(line("stem", f"M{at(rank)} {_AXIS}V{y}H{_NAMES - 5}"))
        short = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        parts.append(text(_NAMES, y + 4, f"{rank:.2f} {short}"))
    for row, (better, worse) in enumerate(ties):
        parts.append(line("tie", f"M{at(better) + 3} {_AXIS + 12 + 9 * row}H{at(worse) - 3}"))
    frame = '<svg class="ranks" viewBox="0 0 {} {}" role="img" aria-label="Mean ranks">{}</svg>'
    return Markup(frame).format(_WIDTH, top + _ROW * count, Markup().join(parts))


def _ties(ranks: Sequence[float], critical: float) -> list[tuple[float, float]]:
    """The longest runs of ascending ranks that lie within the critical difference."""
    runs: dict[int, int] = {}  # The first of each run, by its last.
    for first, rank in enumerate(ranks):
        last = bisect.bisect_left(ranks, rank + critical) - 1
        if last > first:
            runs.setdefault(last, first)
    return [(ranks[first], ranks[last]) for last, first in runs.items()]
