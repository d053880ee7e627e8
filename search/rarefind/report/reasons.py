"""The report's section on reasons: which way each leading column acts, and a few alerts."""

from typing import Any

import numpy as np

from rarefind.decision.measures import Measures
from rarefind.features.fitted import figure
from rarefind.record.documents import Direction, StudyResult
from rarefind.record.study import Study
from rarefind.report.svg import Chart, padded

_SLIGHT = 0.25  # Of the range of a column's effects. A smaller turn is not told.


def reasons_section(study: Study, result: StudyResult, judged: Measures) -> dict[str, Any] | None:
    if (explanation := result.get("explanation")) is None:
        return None
    table, splits, directions = study.table, study.splits, explanation["directions"]
    rows = splits.holdout if len(splits.holdout) else splits.scored
    effects = [0, *(e for d in directions for e in (*d["effects"], *d["others"].values()))]
    return {
        "common": table.classes[judged.goal.common],
        "largest": max(map(abs, effects)) or 1,
        "directions": [
            {**own, "trend": trend(own), "chart": _chart(own, padded(effects))}
            for own in directions
        ],
        "alerts": [
            {
                "row": table.positions[rows[place]],
                "label": table.classes[label],
                "chance": judged.probabilities[place, label],
                "truth": table.classes[judged.truth.labels[place]],
                "reasons": alert["reasons"],
            }
            for alert in explanation["alerts"]
            # The rule may have changed since.
            if judged.decisions[place := alert["place"]] == (label := alert["label"])
        ],
    }


def trend(direction: Direction) -> str:
    effects = np.array(direction["effects"])
    if len(effects) < 2 or not np.ptp(effects):
        return ""
    least = _SLIGHT * np.ptp(effects)
    rises = (effects - np.minimum.accumulate(effects)).max() > least
    falls = (np.maximum.accumulate(effects) - effects).max() > least
    if rises != falls:
        return f"{'Higher' if rises else 'Lower'} values raise the odds"
    if min(effects[0], effects[-1]) - effects.min() > least:
        return "Both low and high values raise the odds"
    return f"Values near {figure(direction['values'][effects.argmax()])} raise the odds most"


def _chart(direction: Direction, span: tuple[float, float]) -> Chart | None:
    values, effects = direction["values"], direction["effects"]
    if len(values) < 2:
        return None
    is_skewed = values[0] > 0 and values[-1] > max(100 * values[0], 10 * float(np.median(values)))
    ends = values[0], values[-1]
    chart = Chart(f"Effect of {direction['column']}", ends, span, size=(330, 200), log_x=is_skewed)
    chart.axes("", "Effect").line(ends, [0, 0], "chance").line(values, effects)
    for value, effect in zip(values, effects, strict=True):
        chart.dot(value, effect, f"{figure(value)}: {effect:+.2f}", "first")
    return chart
