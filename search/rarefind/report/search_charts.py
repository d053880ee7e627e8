"""What the trials show: progress, which pairs did well, what mattered, and where time went."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from rarefind.record.trial import Trial, best_of, complete, first_check
from rarefind.report.sentences import capitalised, number
from rarefind.report.svg import Chart, padded

_MOST_DOTS = 600
_FEWEST_TRIALS_FOR_IMPORTANCE = 8


def progress(trials: list[Trial], sign: int, metric: str) -> Chart:
    done = complete(trials)
    leaders = [done[0]]
    for trial in done:
        if trial.rank(sign) < leaders[-1].rank(sign):
            leaders.append(trial)
    values = np.array([trial.value for trial in done], float)
    # A few hopeless trials must not squash the rest into a line.
    shown = values[sign * values >= np.quantile(sign * values, 0.08, method="lower")]
    chart = Chart(
        "Search progress", (0, max(len(trials) - 1, 5)), padded([*shown, leaders[-1].value or 0])
    )
    chart.axes("Trial", capitalised(metric))
    for trial in done[:: math.ceil(len(done) / _MOST_DOTS)]:
        tip = f"trial {trial.number}: {trial.title}, {number(trial.value or 0)}"
        chart.dot(trial.number, trial.value or 0, tip, "second" if trial.resampled else "first")
    steps = np.repeat([*(trial.number for trial in leaders), len(trials) - 1], 2)[1:-1]
    return chart.line(steps, np.repeat([trial.value or 0 for trial in leaders], 2), "best")


def pairs(trials: list[Trial], sign: int) -> dict[str, Any]:
    """For each resampler and learner, the best score, and how it ranks from 0 to 1."""
    tried: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        tried.setdefault((trial.params["resampler"], trial.params["learner"]), []).append(trial)
    best = {pair: found for pair, own in tried.items() if (found := best_of(own, sign))}
    order = sorted(best, key=lambda pair: best[pair].rank(sign))
    cells = {pair: {"trials": len(own), "value": None, "heat": 0.0} for pair, own in tried.items()}
    for place, pair in enumerate(order):
        cells[pair] |= {"value": best[pair].value, "heat": 1 - place / len(order)}
    resamplers, learners = (
        list(dict.fromkeys(names)) for names in zip(*order, *tried, strict=True)
    )
    return {"resamplers": resamplers, "learners": learners, "cells": cells}


def parameter_importance(trials: list[Trial], folds: int) -> dict[str, float]:
    """The share of variation in rank that each parameter explains on its own (omega squared).

    It uses the first folds, which pruned trials ran too. A learner's parameters are judged among
    the trials of that learner.
    """
    first = first_check(folds)
    scored = [trial for trial in trials if len(trial.glances) >= first]
    scores = pd.Series([sum(trial.glances[:first]) for trial in scored], dtype=float)
    columns = pd.DataFrame(
        {_qualified(key, trial): value for key, value in trial.params.items()} for trial in scored
    )
    shares = {}
    for name in columns:
        values = columns[name].dropna()
        if len(values) < _FEWEST_TRIALS_FOR_IMPORTANCE:
            continue
        many = pd.api.types.is_numeric_dtype(values) and values.nunique() > 4
        ranks = scores[values.index].rank()
        groups = ranks.groupby(pd.qcut(values, 3, duplicates="drop") if many else values.map(str))
        spread, within = (
            (ranks - centre).pow(2).sum() for centre in (ranks.mean(), groups.transform("mean"))
        )
        if 1 < groups.ngroups < len(values) and spread:
            noise = within / (len(values) - groups.ngroups)
            shares[name] = max(
                0.0, (spread - within - (groups.ngroups - 1) * noise) / (spread + noise)
            )
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _qualified(key: str, trial: Trial) -> str:
    role, _, name = key.partition(".")
    return f"{trial.params[role]}.{name}" if name and role in trial.params else key


def stage_seconds(trials: list[Trial]) -> dict[str, float]:
    seconds: Counter[str] = Counter()
    for trial in trials:
        seconds.update(trial.seconds)
    return dict(seconds)


def class_pairs(trials: list[Trial], sign: int, classes: list[str]) -> dict[str, Any] | None:
    """For the best boosted one-vs-one trial: each pair's accuracy, and how often it was boosted."""
    best = best_of((t for t in trials if any(k.startswith("pair_") for k in t.diagnostics)), sign)
    if best is None:
        return None
    rows = [
        {
            "classes": [classes[int(label)] for label in name.split(".")[1:]],
            "accuracy": best.diagnostics.get(name.replace("boosted", "accuracy"), [None])[0],
            "boosted": boosted,
        }
        for name, (boosted, *_) in best.diagnostics.items()
        if name.startswith("pair_boosted")
    ]
    return {"trial": best, "rows": sorted(rows, key=lambda row: row["accuracy"] or 2)}
