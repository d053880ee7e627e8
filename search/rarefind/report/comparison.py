"""A comparison: a table of data sets by methods, its rank tests, and what it shows in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from rarefind.decision.goal import LOSSES
from rarefind.decision.rank_tests import ALPHA, rank_tests
from rarefind.errors import InputError, listed, plural
from rarefind.report.sentences import capitalised, metric_name, number

Comparison = dict[str, Any]


def sign_of(metric: str) -> int:
    return -1 if metric in LOSSES else 1


def compare_table(
    table: pd.DataFrame, metric: str, sign: int | None = None, notes: Sequence[str] = ()
) -> Comparison:
    sign = sign or sign_of(metric)
    table = table.rename(index=str, columns=str)
    whole = table.dropna()
    if whole.empty:
        raise InputError("No data set has a score for every method, so there is nothing to rank.")
    if len(whole) < len(table):
        notes = [
            *notes,
            f"Not ranked, for lack of a score: {listed(table.index.difference(whole.index))}.",
        ]
    tests = rank_tests(sign * whole.to_numpy(float), list(table.columns))
    ordered = table[list(tests["mean_ranks"])].astype(object)
    return tests | {
        "metric": metric,
        "sign": sign,
        "basis": "as given",
        "scores": ordered.where(ordered.notna(), None).to_dict("index"),
        "means": {method: float(whole[method].mean()) for method in ordered},
        "classes": 2,
        "intervals": {},
        "differences": {},
        "studies": [],
        "notes": list(notes),
    }


def findings(comparison: Comparison) -> Iterator[str]:
    """A method is called ahead only where a test or an interval says so."""
    if len(comparison["means"]) == 1:
        yield f"There is only {listed(comparison['means'])}, so there is nothing to rank."
    elif comparison["sets"] == 1:
        yield from _on_one_data_set(comparison)
    else:
        yield from _over_data_sets(comparison)
    if missing := [
        study["name"] for study in comparison["studies"] if study["limits_met"] is False
    ]:
        yield f"The limits are NOT met by {listed(missing)}."


def is_clearly_behind(comparison: Comparison, data: str, method: str) -> bool:
    """Whether the interval of its difference from the best on that data set leaves out zero."""
    gap = comparison["differences"].get(data, {}).get(method)
    return bool(gap) and (gap["high"] < 0 or gap["low"] > 0)


def ranked_data(comparison: Comparison) -> str:
    """The first data set that has a score for every method."""
    return next(name for name, row in comparison["scores"].items() if None not in row.values())


def standings(comparison: Comparison) -> dict[str, dict[str, str]]:
    """The table as text, by heading and method."""
    if comparison["sets"] > 1:
        ranks = {method: f"{rank:.2f}" for method, rank in comparison["mean_ranks"].items()}
        return {"Mean rank": ranks} | {
            heading: {method: "-" if s is None else number(s) for method, s in scores.items()}
            for heading, scores in ({"Mean": comparison["means"]} | comparison["scores"]).items()
        }
    data = ranked_data(comparison)
    intervals, gaps = (comparison[key].get(data, {}) for key in ("intervals", "differences"))
    goals = {study["method"]: study["goal"] for study in comparison["studies"]}
    heading = metric_name(comparison["metric"], comparison["classes"])
    columns = {
        capitalised(heading): {
            method: f"{number(score)} {_ends(intervals.get(method))}".strip()
            for method, score in comparison["means"].items()
        },
        "Minus the best": {
            method: f"{number(gap['value'])} {_ends(gap)}" for method, gap in gaps.items()
        },
        "Goal": goals if len(set(goals.values())) > 1 else {},
    }
    return {heading: column for heading, column in columns.items() if column}


def _ends(found: dict[str, float] | None) -> str:
    return f"({number(found['low'])} to {number(found['high'])})" if found else ""


def _on_one_data_set(comparison: Comparison) -> Iterator[str]:
    data, means = ranked_data(comparison), comparison["means"]
    leader, *others = means
    gaps = comparison["differences"].get(data, {})
    metric = metric_name(comparison["metric"], comparison["classes"])
    close = [method for method in others if not is_clearly_behind(comparison, data, method)]
    if len(tied := _first_ranked(comparison)) > 1:
        yield f"No winner: {listed(tied)} tie, with {metric} {number(means[leader])}."
    elif not gaps:
        yield f"{leader!r} leads with {metric} {number(means[leader])}, which may be chance."
    elif close:
        yield f"No clear winner: {listed([leader, *close])} cannot be told apart by {metric}."
    else:
        yield f"{leader!r} is clearly ahead, with {metric} {number(means[leader])}."
    if gap := gaps.get(others[0]):
        rows = {1: "on the same rows", 0: "on different rows"}.get(
            gap["shared_rows"], f"on rows of which they share {gap['shared_rows']:.0%}"
        )
        yield (
            f"{others[0]!r} minus {leader!r} is {number(gap['value'])} (95% interval "
            f"{number(gap['low'])} to {number(gap['high'])}), {rows}."
        )
    if close and (behind := [method for method in others if method not in close]):
        yield f"Clearly behind {leader!r}: {listed(behind)}."


def _over_data_sets(comparison: Comparison) -> Iterator[str]:
    leader, *tied = _first_ranked(comparison)
    friedman, sets = comparison["friedman"], plural(comparison["sets"], "data set")
    rank = f"the best mean rank, {comparison['mean_ranks'][leader]:.2f}, over {sets}"
    figures = f"(chi-square {friedman['chi_square']:.4f}, p = {friedman['p']:.2g})"
    lead = f"{listed([leader, *tied])} tie for {rank}." if tied else f"{leader!r} has {rank}."
    if friedman["p"] >= ALPHA:
        yield f"No clear winner: Friedman's test finds no clear difference {figures}."
        yield lead
        return
    yield lead
    yield f"Friedman's test finds that the methods differ {figures}."
    for test, key in (("Nemenyi's test", "nemenyi_p"), ("Wilcoxon-Holm", "wilcoxon_holm_p")):
        for method in (leader, *tied):
            pairs = (pair for pair in comparison["pairs"] if pair["better"] == method)
            beaten = [pair["worse"] for pair in pairs if pair[key] < ALPHA]
            outcome = f"ahead of {listed(beaten)}" if beaten else "not clearly ahead of any other"
            yield f"By {test}, {method!r} is {outcome}."


def _first_ranked(comparison: Comparison) -> list[str]:
    ranks = comparison["mean_ranks"]
    return [method for method, rank in ranks.items() if rank == min(ranks.values())]
