"""Tune the model's rule at an operating point, and judge the model under that rule."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import GoalSettings
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import with_intervals
from rarefind.decision.limits import Limit
from rarefind.decision.measures import Measures
from rarefind.decision.rule import CutRule, rule_to_json
from rarefind.decision.totals import total
from rarefind.decision.tuning import cross_fitted, tune
from rarefind.features.fitted import Encoder
from rarefind.model.members import Member
from rarefind.model.model import Model
from rarefind.record.documents import Judgement
from rarefind.record.study import Study


@dataclass(frozen=True)
class Conclusion:
    model: Model
    result: Judgement
    holdout: pd.DataFrame


def conclude(
    study: Study,
    point: GoalSettings,
    members: list[Member],
    encoders: list[Encoder],
    out_of_fold: Array,
    on_holdout: Array,
) -> Conclusion:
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
    cells = judged.truth.labels * goal.classes + judged.decisions
    needs_amounts = rule.costs is not None and rule.costs.scaled is not None
    model = Model(
        table.classes,
        table.columns,
        members,
        rule,
        table.inputs,
        study.cost_column(point) if needs_amounts else None,
        encoders,
        table.target_position,
    )
    result: Judgement = {
        "model": {
            "members": [
                {"trial": m.trial, "weight": m.weight, "title": m.config.title} for m in members
            ],
            "metric": goal.metric,
            "cv": float(crossed.value(goal.metric)),
            "positive": None if goal.positive is None else str(table.classes[goal.positive]),
            "threshold": rule.cut if isinstance(rule, CutRule) and not rule.costs else None,
            "rule": rule_to_json(rule),
            "judged_on": "holdout" if judged is tested else "folds",
            "judged_rows": len(cells),
        },
        "interface": {
            "inputs": model.input_names,
            "outputs": model.output_names,
            "classes": model.classes,
            "requirements": [name for encoder in encoders for name in encoder.requirements()],
            "image_column": table.image_column,
        },
        "holdout": overall if judged is tested else None,
        "classes": dict(zip(map(str, table.classes), classes, strict=True)),
        "confusion": total(cells, goal.classes**2, None)
        .astype(int)
        .reshape(goal.classes, -1)
        .tolist(),
        "limits": [_judge(limit, goal, study, tuned, tested) for limit in goal.limits],
    }
    holdout = model.frame(tested.decisions, on_holdout)
    holdout.insert(0, "truth", model.classes_[held.labels])
    holdout.insert(0, "row", table.positions[splits.holdout])
    if table.image_paths is not None:
        holdout["path"] = table.image_paths[splits.holdout]
    return Conclusion(model, result, holdout)


def _judge(
    limit: Limit, goal: Goal, study: Study, tuned: Measures, tested: Measures
) -> dict[str, Any]:
    """A limit is met when the folds assure it and the holdout does not refute it."""
    counts = tuned.counts
    assured = float(limit.assured(counts, goal.risk, limit.worth(tuned.truth, tuned.decisions)))
    on_holdout, refuted = None, False
    if len(tested.decisions):
        observed, out_of = limit.proportion(tested.counts)
        if out_of:
            on_holdout = float(limit.stated(observed))
            worth = limit.worth(tested.truth, tested.decisions)
            refuted = bool(limit.at_most(tested.counts, worth) < limit.stated(limit.level))
    return {
        "kind": limit.kind,
        "class": None if limit.is_cap else str(study.table.classes[limit.label]),
        "level": limit.level,
        "confidence": goal.confidence,
        "met": bool(assured >= limit.stated(limit.level) and not refuted),
        "refuted": refuted,
        "assured": limit.stated(assured),
        "cv": float(limit.stated(limit.proportion(counts)[0])),
        "holdout": on_holdout,
    }
