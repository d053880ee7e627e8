"""Whether a limit is met: what the folds assure, and what the holdout makes of it."""

from typing import Literal

from rarefind.decision.limits import LEAST_RECALL, Limit
from rarefind.decision.measures import Measures

type Status = Literal[
    "met",
    "unconfirmed",  # Met, though the holdout is past the limit by what could be chance.
    "unassured",  # No rule clears it by enough on the folds.
    "idle",  # The rule finds next to nothing on the holdout, so it has no precision.
    "refuted",  # The holdout is past it by more than chance.
    "drifting",  # In time order, the holdout is past it or heading there.
]
MET: tuple[Status, ...] = ("met", "unconfirmed")


def assured(limit: Limit, folds: Measures) -> float:
    """The proportion that the rule can be counted on for."""
    risk = folds.goal.risk
    allowance = limit.allowance(folds.truth, folds.decisions, risk)
    return max(float(limit.assured(folds.counts, risk, allowance)), 0.0)


def is_refuted(limit: Limit, holdout: Measures) -> bool:
    if not len(holdout.decisions) or not limit.proportion(holdout.counts)[1]:
        return False
    worth = limit.worth(holdout.truth, holdout.decisions)
    return bool(limit.at_most(holdout.counts, worth) < limit.stated(limit.level))


def status_of(limit: Limit, folds: Measures, holdout: Measures) -> Status:
    floor = limit.stated(limit.level)
    if assured(limit, folds) < floor:
        return "unassured"
    if is_refuted(limit, holdout):
        return "refuted"
    if not len(holdout.decisions):
        return "met"
    if limit.kind == "precision" and _finds_next_to_nothing(limit.label, holdout):
        return "idle"
    latest, out_of = limit.proportion(holdout.counts)
    if not out_of:
        return "met"
    if folds.truth.times is not None:
        # The next period ends about as long after the holdout as the holdout is after the folds.
        fall = max(float(limit.proportion(folds.counts)[0] - latest), 0)
        return "drifting" if latest - fall < floor else "met"
    return "unconfirmed" if latest < floor else "met"


def _finds_next_to_nothing(label: int, holdout: Measures) -> bool:
    found = holdout.decisions[holdout.truth.labels == label] == label
    return bool(found.sum() < min(max(2, LEAST_RECALL * len(found)), len(found)))
