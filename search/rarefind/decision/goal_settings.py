"""From the goal settings, which name classes and metrics, to a `Goal`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rarefind.arrays import Array
from rarefind.config import plugins
from rarefind.config.settings import GoalSettings
from rarefind.config.spans import Quota
from rarefind.data.costs import cost_matrix
from rarefind.data.labels import class_index, label_array
from rarefind.data.table import Table
from rarefind.decision.counts import judges_decisions
from rarefind.decision.goal import CustomMetric, Goal
from rarefind.decision.limits import Limit
from rarefind.decision.measures import REPORTED
from rarefind.decision.queue import share_within
from rarefind.decision.truth import Costs, Truth
from rarefind.errors import InputError, unknown
from rarefind.signatures import parameters_of

_AVERAGES = [f"{kind}_{how}" for kind in ("precision", "recall") for how in ("macro", "weighted")]
_METRICS = [*REPORTED, *_AVERAGES, "f2", "f0.5", "cost", "precision@100/day"]
_SCORE_NAMES = ("score", "prob")


class TrivialGoalError(InputError):
    """The metric is best served by a useless rule, and no limit prevents that."""


def build_goal(settings: GoalSettings, positive: str | None, table: Table) -> Goal:
    classes, common = len(table.classes), int(table.counts.argmax())
    if positive is not None:
        common = 1 - class_index(table.classes, positive, "`positive`")
    costs, top = _costs(settings, table, common), Quota.of_metric(settings.metric or "")
    quota = Quota.parse(settings.alert_budget)
    if (counted := top or quota) and getattr(table.time_column, "kind", None) != "date":
        raise InputError(f"To count {counted}, give --time-column a column of dates.")
    goal = Goal(
        metric=top.metric if top else settings.metric or ("cost" if costs else "f1"),
        classes=classes,
        common=common,
        limits=tuple(_limits(settings, table, common)),
        confidence=settings.confidence,
        costs=costs,
        tuned=settings.rule == "tuned",
        quota=quota,
    )
    if goal.limits and not goal.tuned:
        raise InputError("Limits cannot go with `rule: plain`. Give --rule tuned.")
    if not judges_decisions(goal.metric) and goal.metric not in REPORTED and not top:
        if not plugins.is_import_path(goal.metric):
            raise unknown("metric", goal.metric, _METRICS)
        return replace(goal, custom=_custom_metric(goal, table))
    if goal.metric == "cost" and not costs:
        raise InputError("The metric `cost` needs --costs or --cost-column.")
    _require_a_trade_off(goal)
    return goal


def truth_of(table: Table, units: Array | None = None) -> Truth:
    """`units` are sets of rows that are not independent, where those are more than the groups."""
    groups = table.groups if units is None else units
    groups = table.episodes if groups is None else groups
    return Truth(table.labels, table.weights, table.amounts, groups, table.times)


def _require_a_trade_off(goal: Goal) -> None:
    if goal.positive is None or not goal.tuned:
        return
    pushes_to_flag = [
        (limit.kind, limit.label) in (("recall", goal.positive), ("precision", goal.common))
        for limit in goal.limits
    ]
    if goal.metric == "recall" and all(pushes_to_flag):
        raise TrivialGoalError(
            "Recall alone is maximised by flagging every row. Add --min-precision, --max-fpr or "
            "--alert-budget, or use --metric f2, which favours recall."
        )
    if goal.metric == "precision" and not any(pushes_to_flag):
        raise TrivialGoalError(
            "Precision alone is maximised by flagging one sure row. Add --min-recall, or use "
            "--metric f0.5, which favours precision."
        )


def _costs(settings: GoalSettings, table: Table, common: int) -> Costs | None:
    if isinstance(settings.costs, dict):
        matrix = cost_matrix(settings.costs, table.classes)
    elif settings.cost_column:
        matrix = 1 - np.eye(len(table.classes))
    else:
        return None
    return Costs.by_amount(matrix, common) if settings.cost_column else Costs(matrix)


def _limits(settings: GoalSettings, table: Table, common: int) -> Iterator[Limit]:
    rare = [label for label in range(len(table.classes)) if label != common]
    for kind, floors in (("precision", settings.min_precision), ("recall", settings.min_recall)):
        levels = dict.fromkeys(rare, floors[""]) if "" in floors else {}
        for name in filter(None, floors):
            levels[class_index(table.classes, name, f"`min_{kind}`")] = floors[name]
        yield from (Limit(kind, label, level) for label, level in levels.items())  # type: ignore[arg-type]
    if settings.max_fpr:
        yield Limit("fpr", common, settings.max_fpr)
    if quota := Quota.parse(settings.alert_budget):
        yield Limit("alerts", common, _share_within(quota, table))
    elif settings.alert_budget:
        yield Limit("alerts", common, float(settings.alert_budget))


def _share_within(quota: Quota, table: Table) -> float:
    """Rows without a label would have been in the queue as well."""
    assert table.times is not None
    others = np.empty(0) if table.unlabelled_times is None else table.unlabelled_times
    weights = table.weights
    if weights is not None:
        weights = np.append(weights, np.full(len(others), weights.mean()))
    return share_within(quota, np.append(table.times, others), weights)


def _custom_metric(goal: Goal, table: Table) -> CustomMetric:
    """Try the function on right and on wrong answers, which also shows which way is better."""
    function = plugins.load(goal.metric)
    labels = np.repeat(np.arange(goal.classes), 4)
    truth = Truth(labels, None if table.weights is None else np.ones(len(labels)))
    wrong = np.where(np.arange(len(labels)) % 4, (labels + 1) % goal.classes, labels)
    try:
        second = [*parameters_of(function), "", ""][1]
        metric = CustomMetric(
            function, label_array(table.classes), any(n in second for n in _SCORE_NAMES)
        )
        as_scores = 0.9 * np.eye(goal.classes) + 0.1 / goal.classes
        outputs = [as_scores[said] if metric.wants_scores else said for said in (labels, wrong)]
        on_right, on_wrong = (metric(truth, output, goal.positive) for output in outputs)
    except Exception as error:
        raise InputError(
            f"The metric {goal.metric!r} fails on a trial call: {type(error).__name__}: {error}"
        ) from error
    return replace(metric, is_loss=on_right < on_wrong)
