"""Tune the model's rule at an operating point, and judge the model under that rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import GoalSettings
from rarefind.data.repeated_ids import id_codes, is_one_code_among_many
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import Interval, paired_intervals, with_intervals
from rarefind.decision.limit_status import MET, assured, is_refuted, status_of
from rarefind.decision.limits import Limit
from rarefind.decision.measures import Measures
from rarefind.decision.new_ids import NewIds, compare_new_ids
from rarefind.decision.rule import CutRule, Rule, rule_to_json
from rarefind.decision.totals import total
from rarefind.decision.truth import Truth
from rarefind.decision.tuning import cross_fitted, tune
from rarefind.features.fitted import Encoder
from rarefind.model.members import Member
from rarefind.model.model import Model
from rarefind.model.reasons.baseline import Baseline
from rarefind.record.decisions import own_point
from rarefind.record.documents import Judgement, MemberEntry
from rarefind.record.study import Study

_FAR_WORSE = 0.1  # Of the score on the folds.


@dataclass(frozen=True)
class Conclusion:
    model: Model
    result: Judgement
    holdout: pd.DataFrame
    judged: Measures


def conclude(
    study: Study,
    point: GoalSettings,
    members: list[Member],
    encoders: list[Encoder],
    out_of_fold: Array,
    on_holdout: Array,
    on_new_ids: Array | None = None,
    id_column: Array | None = None,
    ensemble_out_of_fold: Array | None = None,
    ensemble_on_holdout: Array | None = None,
    *,
    baseline: Baseline | None = None,
) -> Conclusion:
    """The arrays are those of the study's outputs file."""
    table, splits = study.table, study.splits
    goal, truth = study.goal_at(point)
    scored, held = truth.take(splits.scored), truth.take(splits.holdout)
    rule = tune(goal, scored, out_of_fold)
    tuned = Measures(goal, scored, out_of_fold, rule.decide(out_of_fold, scored.amounts))
    crossed = Measures(
        goal, scored, out_of_fold, cross_fitted(goal, scored, out_of_fold, splits.parts)
    )
    tested = Measures(goal, held, on_holdout, rule.decide(on_holdout, held.amounts))
    judged = tested if len(splits.holdout) else crossed
    overall, classes = with_intervals(judged, study.settings.seed)
    cv = float(crossed.value(goal.metric))
    cells = judged.truth.labels * goal.classes + judged.decisions
    model = model_at(study, point, rule, members, encoders)
    if baseline:
        weighed = scored.amounts if model.cost_column else None
        model = replace(model, baseline=baseline.weighing(weighed))
    result: Judgement = {
        "model": {
            "members": member_entries(members),
            "metric": goal.metric,
            "cv": cv,
            "own_rule": point.model_dump() == own_point(study.folder).model_dump(),
            "on_folds": None if judged is tested else overall[goal.metric],
            "worse_than_folds": _is_far_worse(overall[goal.metric], cv, goal),
            "positive": None if goal.positive is None else str(table.classes[goal.positive]),
            "threshold": rule.cut if isinstance(rule, CutRule) and not rule.costs else None,
            "rule": rule_to_json(rule),
            "judged_on": "holdout" if judged is tested else "folds",
            "judged_rows": len(cells),
        },
        "interface": {
            "optional_inputs": [name for each in encoders for name in each.optional_names()],
            "inputs": model.input_names,
            "outputs": model.output_names,
            "classes": model.classes,
            "requirements": model.requirements,
            "image_column": table.image_column,
        },
        "holdout": overall if judged is tested else None,
        "classes": dict(zip(map(str, table.classes), classes, strict=True)),
        "confusion": total(cells, goal.classes**2, None)
        .astype(int)
        .reshape(goal.classes, -1)
        .tolist(),
        "limits": [_judge(limit, study, tuned, tested) for limit in goal.limits],
        "new_ids": _on_new_ids(study, str(id_column), rule, tuned, on_new_ids),
        "given_up": _given_up(study, judged, scored, ensemble_out_of_fold, ensemble_on_holdout),
    }
    holdout = model.frame(tested.decisions, on_holdout)
    holdout.insert(0, "truth", model.classes_[held.labels])
    holdout.insert(0, "row", table.positions[splits.holdout])
    if table.image_paths is not None:
        holdout["path"] = table.image_paths[splits.holdout]
    return Conclusion(model, result, holdout, judged)


def model_at(
    study: Study, point: GoalSettings, rule: Rule, members: list[Member], encoders: list[Encoder]
) -> Model:
    table, goal = study.table, study.goal_at(point)[0]
    needs_amounts = goal.costs is not None and goal.costs.scaled is not None
    return Model(
        table.classes,
        table.columns,
        members,
        rule,
        table.inputs,
        study.cost_column(point) if needs_amounts else None,
        encoders,
        table.target_position,
        savings=goal.costs and goal.costs.saved_by_alerts(goal.common),
    )


def member_entries(members: list[Member]) -> list[MemberEntry]:
    return [{"trial": m.trial, "weight": m.weight, "title": m.title} for m in members]


def _given_up(
    study: Study,
    judged: Measures,
    scored: Truth,
    out_of_fold: Array | None,
    on_holdout: Array | None,
) -> dict[str, Interval] | None:
    """Against the ensemble that has these probabilities, under a rule of its own for the goal."""
    if out_of_fold is None or on_holdout is None:
        return None
    goal, truth = judged.goal, judged.truth
    if len(on_holdout):
        rule = tune(goal, scored, out_of_fold)
        theirs = on_holdout, rule.decide(on_holdout, truth.amounts)
    else:
        theirs = out_of_fold, cross_fitted(goal, scored, out_of_fold, study.splits.parts)
    return paired_intervals(judged, Measures(goal, truth, *theirs), study.settings.seed)


def _is_far_worse(holdout: Interval, cv: float, goal: Goal) -> bool:
    is_outside = not holdout["low"] <= cv <= holdout["high"]
    return is_outside and goal.sign * (cv - holdout["value"]) >= _FAR_WORSE * abs(cv)


def _on_new_ids(
    study: Study, column: str, rule: Rule, folds: Measures, probabilities: Array | None
) -> NewIds | None:
    if probabilities is None or np.isnan(probabilities).all():
        return None
    rows = np.flatnonzero(~np.isnan(probabilities[:, 0]))
    truth, ids = folds.truth.take(rows), id_codes(study.table, column)[study.splits.scored[rows]]
    seen, new = (
        Measures(folds.goal, truth, each[rows], rule.decide(each[rows], truth.amounts))
        for each in (folds.probabilities, probabilities)
    )
    is_code = is_one_code_among_many(study.table, column, study.splits.scored)
    return compare_new_ids(column, ids, seen, new, study.settings.seed, may_lead=not is_code)


def _judge(limit: Limit, study: Study, tuned: Measures, tested: Measures) -> dict[str, Any]:
    status, on_holdout = status_of(limit, tuned, tested), None
    if len(tested.decisions):
        observed, out_of = limit.proportion(tested.counts)
        on_holdout = float(limit.stated(observed)) if out_of else None
    return {
        "kind": limit.kind,
        "class": None if limit.is_cap else str(study.table.classes[limit.label]),
        "level": limit.level,
        "quota": str(quota) if limit.kind == "alerts" and (quota := tuned.goal.quota) else None,
        "confidence": tuned.goal.confidence,
        "met": status in MET,
        "status": status,
        "refuted": is_refuted(limit, tested),
        "assured": limit.stated(assured(limit, tuned)),
        "cv": float(limit.stated(limit.proportion(tuned.counts)[0])),
        "holdout": on_holdout,
    }
