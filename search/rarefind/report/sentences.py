"""A study's answer in plain words, the same in the terminal and in the report."""

import math
from collections.abc import Iterator
from typing import Any

from rarefind.errors import listed, plural
from rarefind.record.documents import Overview

_NAMES = {
    "gmean": "G-mean",
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "cost": "cost per row",
}
_MACRO_UNLESS_TWO = ("precision", "recall", "roc_auc", "average_precision")


def metric_name(metric: str, classes: int) -> str:
    kind, _, average = metric.rpartition("_")
    if average in ("macro", "weighted"):
        return f"{average} {metric_name(kind, 2)}"
    is_f_score = metric[0] == "f" and metric[1:2].isdigit()
    name = metric.upper() if is_f_score else _NAMES.get(metric, metric)
    name = name if "." in name or ":" in name else name.replace("_", " ")
    return f"macro {name}" if classes > 2 and (is_f_score or metric in _MACRO_UNLESS_TWO) else name


def number(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.3f}"


def with_interval(scores: dict[str, float]) -> str:
    return "{} (95% interval {} to {})".format(
        *(number(scores[k]) for k in ("value", "low", "high"))
    )


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def answer(summary: dict[str, Any]) -> Iterator[str]:
    """How good the model is, and how that is known."""
    model, classes = summary["model"], len(summary["classes"])
    name, searched = (
        metric_name(metric, classes) for metric in (model["metric"], summary["metric"])
    )
    if summary["holdout"]:
        yield (
            f"On {plural(model['judged_rows'], 'row')} that the search never saw, {name} is "
            f"{with_interval(summary['holdout'][model['metric']])}."
        )
    else:
        yield (
            f"There is no holdout. Corrected for having picked the best of many trials, the "
            f"search's {searched} is {with_interval(summary['estimate'])}. The scores by class "
            "come from the folds and are somewhat optimistic."
        )
    scores = summary["classes"].get(model["positive"])
    if scores and scores["recall"] and scores["precision"]:
        yield (
            f"The model finds {scores['recall']['value']:.0%} of class {model['positive']!r}, and "
            f"{scores['precision']['value']:.0%} of the rows that it flags are right."
        )
    if nested := (summary["nested"] or {}).get(summary["metric"]):
        yield (
            f"Repeating the whole search in {len(nested['folds'])} outer folds gives {searched} "
            f"{number(nested['mean'])}, with a standard deviation of {number(nested['std'])}."
        )
    yield from (_limit(limit) for limit in summary["limits"] if limit["met"])


def alarms(summary: dict[str, Any]) -> Iterator[str]:
    """What the user must not miss."""
    classes = summary["classes"].items()
    if missed := [label for label, s in classes if s["recall"] and s["recall"]["value"] == 0]:
        yield f"Never found: {listed(missed, 30)}."
    if absent := [label for label, scores in classes if not scores["rows"]]:
        yield f"Not measured, for lack of test rows: {listed(absent, 30)}."
    yield from (_limit(limit) for limit in summary["limits"] if not limit["met"])


def _limit(limit: dict[str, Any]) -> str:
    level, sure = f"{limit['level']:g}", f"with {limit['confidence'] * 100:g}% confidence"
    is_cap = limit["class"] is None
    subject = {
        "fpr": f"The cap of {level} on the false-positive rate",
        "alerts": f"The alert budget of {level}",
    }.get(limit["kind"], f"The {limit['kind']} floor of {level} for {limit['class']!r}")
    seen = f"{number(limit['cv'])} on the folds"
    seen += "" if limit["holdout"] is None else f" and {number(limit['holdout'])} on the holdout"
    if limit["met"]:
        return f"{subject} is met {sure}: {seen}."
    if limit["refuted"] and (limit["assured"] <= limit["level"]) == is_cap:
        return f"{subject} is NOT met: the holdout contradicts the folds ({seen})."
    possible = (math.ceil if is_cap else math.floor)(limit["assured"] * 1000) / 1000
    reached = limit["cv"] <= limit["level"] if is_cap else limit["cv"] >= limit["level"]
    why = ", as there are too few rows to be that sure" if reached else ""
    return (
        f"{subject} CANNOT be met {sure}{why}. The closest rule, which the model uses, assures "
        f"{possible:g} ({seen})."
    )


def verdict(summary: dict[str, Any]) -> str:
    if not (found := summary["verdict"]):
        return "No verdict on resampling: that needs trials both with it and without."
    opening = {
        "helped": "Resampling helped",
        "hurt": "Resampling did worse than no resampling",
        "unclear": "Resampling made no clear difference",
    }[found["outcome"]]
    if found["by_limits"]:
        opening += ", as only one of the two meets the limits"
    resampled, plain, gap = found["resampled"], found["plain"], found["difference"]
    return (
        f"{opening}: {metric_name(summary['metric'], len(summary['classes']))} "
        f"{number(resampled['cv'])} with it ({resampled['title']}) against {number(plain['cv'])} "
        f"without ({plain['title']}), a difference of {gap['value']:+.3f} "
        f"(95% interval {gap['low']:+.3f} to {gap['high']:+.3f})."
    )


def rule(summary: dict[str, Any]) -> str:
    model = summary["model"]
    written, positive = model["rule"], model["positive"]
    if (threshold := model["threshold"]) is not None:
        return f"predict {positive!r} when its probability reaches the threshold {threshold:.4g}"
    if "cut" in written:
        return f"predict {positive!r} when that is expected to save at least {written['cut']:.4g}"
    if "costs" in written:
        shifted = ", shifted to meet the limits" if any(written["offsets"]) else ""
        return f"predict the class with the lowest expected cost{shifted}"
    offsets = written["offsets"]
    if scales := written.get("scales"):
        how = "whose probability is furthest above its threshold, weighted for rarity"
        numbers = [-offset / scale for offset, scale in zip(offsets, scales, strict=True)]
    else:
        how = "with the highest probability times weight"
        numbers = [math.exp(min(offset - min(offsets), 700)) for offset in offsets]
    each = [f"{label}: {n:.3g}" for label, n in zip(summary["classes"], numbers, strict=True)]
    return (
        f"predict the class {how} ({', '.join(each if len(each) <= 12 else [*each[:12], '...'])})"
    )


def members(summary: dict[str, Any]) -> str:
    parts = summary["model"]["members"]
    if len(parts) == 1:
        return f"trial {parts[0]['trial']} ({parts[0]['title']})"
    shares = ", ".join(f"{part['weight']:.0%} {part['title']}" for part in parts)
    return f"an ensemble of {len(parts)} trials ({shares})"


def images(summary: dict[str, Any]) -> str:
    found = summary["images"]
    origin = f"{found['extracted']:,} of {found['images']:,} images went through a network"
    return f"{'; '.join(found['used'])} ({origin if found['extracted'] else 'all from the cache'})"


def trial_counts(trials: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in trials.items() if count) or "none yet"


def data_overview(data: Overview) -> str:
    sizes = sorted(data["classes"].items(), key=lambda item: -item[1])
    shown = [f"{label}: {rows:,}" for label, rows in sizes]
    shown = shown if len(shown) <= 10 else [*shown[:3], "...", *shown[-3:]]
    return f"{data_size(data)}, {len(sizes)} classes ({', '.join(shown)})"


def data_size(data: Overview) -> str:
    if data.get("images") and not data["features"]:
        return plural(data["images"], "image")
    pictured = " and an image" if data.get("images") else ""
    return f"{data['rows']:,} rows, {plural(data['features'], 'feature')}{pictured}"


def settings(point: dict[str, Any]) -> str:
    """An operating point's settings, as short text."""
    parts = []
    for key, value in point.items():
        if key == "costs":
            parts.append("cost matrix")
        elif isinstance(value, dict):
            parts += [
                f"{key} {f'{label}=' if label else ''}{floor:g}" for label, floor in value.items()
            ]
        else:
            parts.append(f"{key} {value}")
    return ", ".join(parts) or "defaults"
