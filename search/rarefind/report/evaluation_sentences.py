"""An evaluation in plain words, the same in the terminal and on its page."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rarefind.decision.intervals import Interval
from rarefind.errors import listed, plural
from rarefind.monitoring.calibration import CalibrationCheck
from rarefind.monitoring.drift import Drift
from rarefind.monitoring.evaluation import Evaluation, Overlap, RateChange
from rarefind.monitoring.scores import LimitCheck
from rarefind.monitoring.subgroups import Subgroup
from rarefind.report.sentences import (
    capitalised,
    limit_subject,
    limit_value,
    metric_name,
    number,
    percent,
    with_interval,
)

_MOST_NAMED = 5
# Calibration this near to right is not worth a word, however sure the difference.
_FAIR_SLOPES, _FAIR_INTERCEPT = (0.85, 1.15), 0.15


class Finding(NamedTuple):
    text: str
    is_alarm: bool = False


def findings(found: Evaluation) -> list[Finding]:
    """The first is the headline."""
    return [
        *_scores(found),
        *_overlap(found),
        *_comparison(found),
        *map(_limit, found["limits"]),
        *served_worse(found["groups"]),
        *_calibration(found["calibration"] or {}),
        _drift(found["drift"], len(found["columns"])),
        _change("The model flags {} of the rows", found["alert_rate"]),
        *_rare_share(found),
    ]


def signed(difference: Interval) -> str:
    value, low, high = (
        "0" if end == 0 else ("+" if end > 0 else "") + number(end)
        for end in (difference["value"], difference["low"], difference["high"])
    )
    return f"{value} (95% interval {low} to {high})"


def column_change(drift: Drift) -> str:
    return (
        f"{drift['where']} in {percent(drift['after'])} of rows, "
        f"against {percent(drift['before'])} in training"
    )


def served_worse(groups: Mapping[str, Mapping[str, Subgroup]]) -> Iterator[Finding]:
    for column, subgroups in groups.items():
        worse = [
            f"{name!r} ({' and '.join(_worse_rates(subgroup))})"
            for name, subgroup in subgroups.items()
            if subgroup["worse"]
        ]
        if worse:
            yield Finding(f"Served clearly worse, by {column!r}: {_first_of(worse)}.", True)
        elif any(subgroup["scores"] for subgroup in subgroups.values()):
            yield Finding(f"By {column!r}, these rows show no subgroup to be served clearly worse.")


def miscalibration(check: CalibrationCheck) -> str:
    """What is clearly wrong with a class's probabilities, if anything."""
    faults = []
    if slope := check["slope"]:
        if slope["high"] < 1 and slope["value"] < _FAIR_SLOPES[0]:
            faults.append("too extreme")
        if slope["low"] > 1 and slope["value"] > _FAIR_SLOPES[1]:
            faults.append("too moderate")
    if intercept := check["intercept"]:
        if intercept["high"] < 0 and intercept["value"] < -_FAIR_INTERCEPT:
            faults.append("too high")
        if intercept["low"] > 0 and intercept["value"] > _FAIR_INTERCEPT:
            faults.append("too low")
    return " and ".join(faults)


def _metric(found: Evaluation) -> str:
    name = metric_name(found["metric"], len(found["labels"]))
    return f"{name}, with row weights," if found["weighted"] else name


def _scores(found: Evaluation) -> Iterator[Finding]:
    scores, metric, rows = found["scores"], found["metric"], plural(found["labelled_rows"], "row")
    if not scores:
        yield Finding(f"Scored {plural(found['rows'], 'row')}, with no labels to judge them by.")
        return
    if metric not in scores:
        yield Finding(
            f"All labels are of one class, so there is no {metric_name(metric, 2)}. "
            f"On {rows}, accuracy is {with_interval(scores['accuracy'])}."
        )
        return
    on_all = f"{_metric(found)} is {with_interval(scores[metric])}"
    unseen = found["unseen"]
    if found["by_chance"] or not unseen:
        yield Finding(f"On {rows}, {on_all}.")
    elif unseen["scores"] and metric in unseen["scores"]:
        whom = "the model was not" if not found["rival"] else "neither model was"
        yield Finding(
            f"On the {plural(unseen['rows'], 'row')} that {whom} trained on, {_metric(found)} is "
            f"{with_interval(unseen['scores'][metric])}. On all {rows} it is "
            f"{number(scores[metric]['value'])}."
        )
    else:
        yield Finding(f"On {rows} that include its training rows, {on_all}.")
    if metric in (holdout := found["holdout"] or {}):
        then, now = holdout[metric], scores[metric]
        fell = now["high"] < then["low"] if found["sign"] > 0 else now["low"] > then["high"]
        verdict = "That is clearly worse than" if fell else "It was"
        yield Finding(f"{verdict} {with_interval(then)} on the study's holdout.", fell)
    own = (found["classes"] or {}).get(found["positive"] or "")
    if own and own["recall"] and own["precision"]:
        yield Finding(
            f"The model finds {percent(own['recall']['value'])} of class {found['positive']!r}, "
            f"and {percent(own['precision']['value'])} of the rows that it flags are right."
        )
    classes = (found["classes"] or {}).items()
    if missed := [label for label, s in classes if s["recall"] and s["recall"]["value"] == 0]:
        yield Finding(f"Never found: {listed(missed, 30)}.", True)


def _overlap(found: Evaluation) -> Iterator[Finding]:
    models: list[tuple[str, Overlap]] = [("The model", found)]
    if rival := found["rival"]:
        models.append((f"The model of {Path(rival['study']).name!r}", rival))
    for name, overlap in models:
        count = f"{overlap['trained_on']:,} of these {plural(found['rows'], 'row')}"
        if not overlap["by_chance"]:
            yield Finding(
                f"{name} was trained on {count}, which flatters it wherever all rows are counted. "
                "--skip-trained leaves them out.",
                True,
            )
        elif overlap["trained_on"]:
            yield Finding(
                f"{name} was trained on rows equal to {count}, as is usual: its training rows "
                "repeat each other as often."
            )
    if held := found["in_holdout"]:
        yield Finding(f"{held:,} of the rows equal rows of the study's holdout.")


def _comparison(found: Evaluation) -> Iterator[Finding]:
    if not (rival := found["rival"]):
        return
    own, other = (Path(study).name for study in (found["study"], rival["study"]))
    if own == other:
        own, other = found["study"], rival["study"]
    differences, where = found["against"], "On the same rows"
    if unseen := found["unseen"]:
        differences = unseen["against"]
        where = f"On the {plural(unseen['rows'], 'row')} that neither was trained on"
    if differences and (difference := differences.get(found["metric"])):
        worst, best = sorted(found["sign"] * end for end in (difference["low"], difference["high"]))
        verdict = (
            "is better than"
            if worst > 0
            else "is worse than"
            if best < 0
            else "is not clearly better or worse than"
        )
        yield Finding(
            f"{where}, {own!r} {verdict} {other!r}: its {_metric(found)} differs by "
            f"{signed(difference)}."
        )
    else:
        yield Finding(
            f"{own!r} and {other!r} cannot be ranked: that needs labelled rows of two classes, "
            f"which neither was trained on. They agree on {percent(rival['agreement'])} of the "
            f"rows, and {other!r} flags {percent(rival['alert_rate'])}."
        )


def _limit(limit: LimitCheck) -> Finding:
    subject = limit_subject(limit)
    if not limit["observed"]:
        return Finding(f"{subject} cannot be checked: no labelled row bears on it.")
    verdict = {
        "holds": "holds",
        "seems to hold": "is kept here, though the rows are too few to be sure that it holds",
        "seems broken": "is missed here, though by no more than chance allows",
        "broken": "is BROKEN",
    }[limit["status"]]
    seen, said = limit["observed"], with_interval(limit["observed"])
    if limit["quota"]:
        value, low, high = (limit_value(limit, seen[end]) for end in ("value", "low", "high"))
        said = f"{value} (95% interval {low} to {high})"
    return Finding(f"{subject} {verdict}: {said}.", "broken" in limit["status"])


def _worse_rates(subgroup: Subgroup) -> Iterator[str]:
    for kind, own, what in (
        ("miss_rate", subgroup["miss_rate"], "rare rows missed"),
        ("false_alarm_rate", subgroup["false_alarm_rate"], "common rows flagged"),
    ):
        if own and kind in subgroup["worse"]:
            elsewhere = percent(subgroup["worse"][kind])
            yield f"{percent(own['value'])} of {what}, against {elsewhere} elsewhere"


def _calibration(checks: Mapping[str, CalibrationCheck]) -> Iterator[Finding]:
    faults = {label: fault for label, check in checks.items() if (fault := miscalibration(check))}
    if len(checks) > 1:
        said = [f"{fault} for {label!r}" for label, fault in faults.items()]
        if said:
            yield Finding(f"Probabilities are {_first_of(said)}.", True)
        return
    for label, check in checks.items():
        slope, intercept = check["slope"], check["intercept"]
        if slope and intercept:
            opening = f"probabilities are {faults[label]}: " if faults else ""
            figures = f"the calibration slope is {with_interval(slope)}, and the intercept "
            yield Finding(capitalised(f"{opening}{figures}{signed(intercept)}."), bool(faults))


def _drift(moved: list[Drift], columns: int) -> Finding:
    if not columns:
        return Finding("The model reads only images, so there is no column to compare.")
    if not moved:
        return Finding("No column has clearly moved since training.")
    said = [f"{drift['column']!r} is {column_change(drift)}" for drift in moved]
    return Finding(
        f"Moved since training, {len(moved)} of {plural(columns, 'column')}: {_first_of(said)}.",
        True,
    )


def _rare_share(found: Evaluation) -> Iterator[Finding]:
    if (share := found["rare_share"]) and share["moved"]:
        text, _ = _change("Rare classes are {} of the labelled rows", share)
        yield Finding(f"{text} Precision and F1 move with that share.", True)


def _change(pattern: str, change: RateChange) -> Finding:
    now, before = change["now"]["value"], change["before"]
    link = "against"
    if change["moved"]:
        link = "clearly more than" if now > before else "clearly less than"
    return Finding(
        f"{pattern.format(percent(now))}, {link} {percent(before)} of the study's "
        f"{change['before_on']}.",
        change["moved"],
    )


def _first_of(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return "; ".join(phrases[:_MOST_NAMED]) + (f"; and {rest} more" if rest > 0 else "")
