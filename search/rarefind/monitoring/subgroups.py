"""How the model serves each subgroup, and which it serves clearly worse than all other rows."""

from typing import TypedDict

import numpy as np

from rarefind.arrays import Array
from rarefind.data.labels import UNLABELLED
from rarefind.decision.intervals import Interval
from rarefind.decision.measures import Measures
from rarefind.monitoring.bands import Subgroups
from rarefind.monitoring.rates import Rate
from rarefind.monitoring.scores import Scores, of_rows, scores_of

_RISK = 0.05  # Of naming any subgroup of a column by chance.
_LEAST_ODDS_RATIO = 1.5


class Subgroup(TypedDict):
    rows: int
    rare_rows: int
    scores: Scores | None
    alert_rate: Interval | None
    miss_rate: Interval | None  # Of the rare rows, those not given their own class.
    false_alarm_rate: Interval | None  # Of the common rows, those flagged.
    worse: dict[str, float]  # Each rate that is clearly worse here, and its value in other rows.


def judge_subgroups(measures: Measures, subgroups: Subgroups, seed: int) -> dict[str, Subgroup]:
    """Rows may be `UNLABELLED`. Those count only toward `rows` and `alert_rate`."""
    truth, common = measures.truth, measures.goal.common
    labelled, wrong = truth.labels != UNLABELLED, measures.decisions != truth.labels
    counted = {
        "miss_rate": labelled & (truth.labels != common),
        "false_alarm_rate": truth.labels == common,
    }
    present = np.unique(subgroups.codes)
    risk = _RISK / (len(present) * len(counted))

    def judged(inside: Array) -> Subgroup:
        rates, worse = {}, {}
        for name, among in counted.items():
            rates[name] = own = Rate.of(wrong, truth, among & inside)
            others = Rate.of(wrong, truth, among & ~inside)
            if own and others and own.exceeds(others, _LEAST_ODDS_RATIO, risk):
                worse[name] = others.value
        scored = inside & labelled
        has_weight = truth.weighted(scored).any()
        return {
            "rows": int(inside.sum()),
            "rare_rows": int((inside & counted["miss_rate"]).sum()),
            "scores": scores_of(of_rows(measures, scored), seed)[0] if has_weight else None,
            "alert_rate": _interval(Rate.of(measures.decisions != common, truth, inside)),
            "miss_rate": _interval(rates["miss_rate"]),
            "false_alarm_rate": _interval(rates["false_alarm_rate"]),
            "worse": worse,
        }

    return {subgroups.names[code]: judged(subgroups.codes == code) for code in present}


def _interval(rate: Rate | None) -> Interval | None:
    return rate.interval() if rate else None
