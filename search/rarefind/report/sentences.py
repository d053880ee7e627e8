"""A study's answer in plain words, the same in the terminal and in the report."""

import math
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from rarefind.config.settings import GoalSettings
from rarefind.config.spans import Quota
from rarefind.data.overview import Overview
from rarefind.errors import listed, plural
from rarefind.record.headway import Headway

_NAMES = {
    "gmean": "G-mean",
    "mcc": "MCC",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "cost": "cost per row",
}
_MACRO_UNLESS_TWO = ("precision", "recall", "roc_auc", "average_precision")


def metric_name(metric: str, classes: int) -> str:
    if top := Quota.of_metric(metric):
        return f"precision in each {top.period}'s top {top.rows:,}"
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


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.0001), 0.9999) * 100:.2f}".rstrip("0").rstrip(".") + "%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def with_interval(scores: Mapping[str, Any]) -> str:
    return "{} (95% interval {} to {})".format(
        *(number(scores[k]) for k in ("value", "low", "high"))
    )


def capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def weighted(summary: dict[str, Any]) -> str:
    """What follows the name of a score that counts each row by its weight."""
    return f" weighted by {summary['weight']!r}" if summary["weight"] else ""


def under_own_rule(summary: dict[str, Any]) -> str:
    """What follows a score from the search, once `decide` has put another rule in force."""
    model = summary["model"]
    return " under the study's own rule" if model and not model.get("own_rule", True) else ""


def answer(summary: dict[str, Any]) -> Iterator[str]:
    """How good the model is, and how that is known."""
    new_ids = summary["new_ids"]
    if new_ids and new_ids["leads"]:
        yield from _lower_on_new_ids(summary)
    yield _headline(summary)
    yield from _counts(summary)
    yield from _far_below_the_folds(summary)
    if new_ids and not new_ids["leads"]:
        yield (
            f"If every {new_ids['column']!r} were new to the model, "
            f"{_score_name(summary, new_ids['metric'])} on the folds would be "
            f"{number(new_ids['new']['value'])} in place of {number(new_ids['seen'])}"
            + (
                f"; for that, give --group {shlex.quote(new_ids['column'])}."
                if new_ids["lower"]
                else "."
            )
        )
    if nested := (summary["nested"] or {}).get(summary["metric"]):
        yield (
            f"Repeating the whole search in {len(nested['folds'])} outer folds gives "
            f"{_score_name(summary, summary['metric'])} {number(nested['mean'])}"
            f"{under_own_rule(summary)}, with a standard deviation of {number(nested['std'])}."
        )
    yield from (limit_sentence(limit, summary) for limit in summary["limits"] if limit["met"])
    if summary["given_up"]:
        yield _given_up(summary)


def _given_up(summary: dict[str, Any]) -> str:
    changes = " and ".join(
        "{} by {value:+,.3f} (95% interval {low:+,.3f} to {high:+,.3f})".format(
            _score_name(summary, metric), **summary["given_up"][metric]
        )
        for metric in dict.fromkeys([summary["model"]["metric"], "average_precision"])
    )
    found, where = summary["latency"], summary["model"]["judged_on"]
    return (
        f"To score a row in {milliseconds(found['seconds'])}, it stands in for an ensemble that "
        f"takes {milliseconds(found['ensemble']['seconds'])}. On the {where}, that changes "
        f"{changes}."
    )


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{2 if seconds < 0.01 else 0}f} ms"


def latency(summary: dict[str, Any]) -> str:
    found = summary["latency"]
    within = "within" if found["met"] else "NOT within"
    said = f"{milliseconds(found['seconds'])} for one row, {within} --max-latency {found['limit']}"
    if found["ensemble"]:
        said += "; for the full ensemble, resume with --max-latency none"
    return said


def _score_name(summary: dict[str, Any], metric: str) -> str:
    return metric_name(metric, len(summary["classes"])) + weighted(summary)


def _lower_on_new_ids(summary: dict[str, Any]) -> Iterator[str]:
    found = summary["new_ids"]
    column = found["column"]
    yield (
        f"For a {column!r} that the model has not seen, {_score_name(summary, found['metric'])} is "
        f"{with_interval(found['new'])}."
    )
    yield "Every other score and limit here holds only for values of it that recur."


def _headline(summary: dict[str, Any]) -> str:
    model = summary["model"]
    name = _score_name(summary, model["metric"])
    if summary["holdout"]:
        return (
            f"On {plural(model['judged_rows'], 'row')} that the search never saw, {name} is "
            f"{with_interval(summary['holdout'][model['metric']])}."
        )
    if under_own_rule(summary) or summary["given_up"]:
        which = "the rule in force" if under_own_rule(summary) else "this model"
        return (
            f"There is no holdout. On the folds, {which} has {name} "
            f"{with_interval(summary['estimate'])}. This and the scores by class are somewhat "
            "optimistic, as the model was chosen on the same rows."
        )
    return (
        f"There is no holdout. Corrected for having picked the best of many trials, the search's "
        f"{_score_name(summary, summary['metric'])} is {with_interval(summary['estimate'])}. The "
        "scores by class come from the folds and are somewhat optimistic."
    )


def _counts(summary: dict[str, Any]) -> Iterator[str]:
    """What the rule does, in rows."""
    labels, confusion = list(summary["classes"]), summary["confusion"]
    if (positive := summary["model"]["positive"]) is None:
        yield _most_confused(labels, confusion)
        return
    scores, own = summary["classes"][positive], labels.index(positive)
    counts = (
        f"{confusion[own][own]:,} of {scores['rows']:,} found, "
        f"{plural(confusion[1 - own][own], 'false alert')}"
    )
    if not scores["recall"] or not scores["precision"]:
        yield f"Class {positive!r}: {counts}."
        return
    yield (
        f"{'By weight, the' if summary['weight'] else 'The'} model finds "
        f"{percent(scores['recall']['value'])} of class {positive!r}, and "
        f"{percent(scores['precision']['value'])} of the rows that it flags are right "
        f"({'in rows, ' if summary['weight'] else ''}{counts})."
    )


def _most_confused(labels: list[str], confusion: list[list[int]]) -> str:
    places = range(len(labels))
    right = f"{sum(confusion[k][k] for k in places):,} of {sum(map(sum, confusion)):,} rows"
    true, said = max(
        ((true, said) for true in places for said in places if true != said),
        key=lambda at: (confusion[at[0]][at[1]] + confusion[at[1]][at[0]], confusion[at[0]][at[1]]),
    )
    if not confusion[true][said]:
        return f"The model gets {right} right."
    return (
        f"The model gets {right} right. It most often confuses {labels[true]!r} and "
        f"{labels[said]!r}: {confusion[true][said]:,} of {sum(confusion[true]):,} rows of the "
        f"first are called the second, and {confusion[said][true]:,} of {sum(confusion[said]):,} "
        "the other way round."
    )


def _far_below_the_folds(summary: dict[str, Any]) -> Iterator[str]:
    model = summary["model"]
    if model.get("worse_than_folds"):
        yield (
            f"That is far worse than the {number(model['cv'])} on the folds: these rows differ "
            "from those that were searched on, as later ones may, or the search fitted noise. "
            "Trust the holdout."
        )


def alarms(summary: dict[str, Any]) -> Iterator[str]:
    """What the user must not miss."""
    classes = summary["classes"].items()
    if missed := [label for label, s in classes if s["recall"] and s["recall"]["value"] == 0]:
        yield f"Never found: {listed(missed, 30)}."
    if absent := [label for label, scores in classes if not scores["rows"]]:
        yield f"Not measured, for lack of test rows: {listed(absent, 30)}."
    yield from (limit_sentence(limit, summary) for limit in summary["limits"] if not limit["met"])
    if (found := summary["latency"]) and not found["met"]:
        yield (
            f"--max-latency {found['limit']} is NOT met, so the full ensemble is kept. The least "
            f"that could be met here is about {milliseconds(found['least'])}."
        )


def limit_subject(limit: Mapping[str, Any]) -> str:
    level = f"{limit['level']:g}"
    return {
        "fpr": f"The cap of {level} on the false-positive rate",
        "alerts": f"The alert budget of {limit.get('quota') or level}",
    }.get(limit["kind"], f"The {limit['kind']} floor of {level} for {limit['class']!r}")


def limit_value(limit: Mapping[str, Any], value: float) -> str:
    """A share of rows is a mean count, where the budget was given as one."""
    quota = Quota.parse(limit.get("quota"))
    if not quota or limit["level"] == 1:
        return number(value)
    rows = value / limit["level"] * quota.rows
    return f"{rows:,.{int(rows < 10)}f}/{quota.period}"


def limit_sentence(limit: dict[str, Any], summary: dict[str, Any]) -> str:
    sure = f"with {limit['confidence'] * 100:g}% confidence"
    is_cap = limit["class"] is None
    subject = limit_subject(limit)
    seen = f"{limit_value(limit, limit['cv'])} on the folds"
    if limit["holdout"] is not None:
        seen += f" and {limit_value(limit, limit['holdout'])} on the holdout"
    seen += weighted(summary) and f",{weighted(summary)}"
    past = "over" if is_cap else "under"
    match limit.get("status") or _older_status(limit):
        case "met":
            return f"{subject} is met {sure}: {seen}."
        case "unconfirmed":
            return (
                f"{subject} is met on the folds {sure}, but the holdout is {past} it, on too few "
                f"rows to refute it: {seen}."
            )
        case "refuted":
            return f"{subject} is NOT met: the holdout contradicts the folds ({seen})."
        case "idle":
            return f"{subject} is NOT met: on the holdout the rule finds next to nothing ({seen})."
        case "drifting":
            is_past = _is_past(limit, limit["holdout"])
            why = (
                f"are {past} it, though too few to refute it"
                if is_past
                else f"are heading {past} it"
            )
            return f"{subject} is NOT assured for the next period: the latest rows {why} ({seen})."
    possible = (math.ceil if is_cap else math.floor)(limit["assured"] * 1000) / 1000
    assured = limit_value(limit, limit["assured"]) if limit.get("quota") else f"{possible:g}"
    why = "the rows are too few, or vary too much," if not _is_past(limit, limit["cv"]) else ""
    return (
        f"{subject} CANNOT be met {sure}{why and f', as {why} to be that sure'}. The closest rule, "
        f"which the model uses, assures {assured} ({seen})."
    )


def _older_status(limit: dict[str, Any]) -> str:
    """For a result that was written before limits had one."""
    if not limit["met"]:
        return "unassured" if _is_past(limit, limit["assured"]) else "refuted"
    is_past = limit["holdout"] is not None and _is_past(limit, limit["holdout"])
    return "unconfirmed" if is_past else "met"


def _is_past(limit: dict[str, Any], value: float) -> bool:
    return bool(value > limit["level"] if limit["class"] is None else value < limit["level"])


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
    if summary["given_up"]:
        shares = ", ".join(f"{part['weight']:.0%} {part['title']}" for part in parts)
        return parts[0]["title"] if len(parts) == 1 else f"{len(parts)} models ({shares})"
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


def goal(point: GoalSettings, metric: str) -> str:
    return settings({"metric": metric} | point.model_dump(exclude_defaults=True))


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


def headway(found: Headway) -> str:
    gain = f"lowered the best log loss by {found['gain']:.1%}"
    if not found["has_stopped"]:
        return f"still improving: the second half of the search {gain}, so more time may pay"
    outcome = f"{gain} only" if found["gain"] >= 0.001 else "found no better trial"
    return f"stopped improving: the second half of the search {outcome}"
