"""Gather the scores of many studies into one table: data sets by methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarefind.decision.goal import LOSSES
from rarefind.decision.rank_tests import rank_tests
from rarefind.errors import InputError, listed, unknown
from rarefind.record.documents import Manifest, StudyResult
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.trial import Trial, best_of, complete


def find_studies(places: Sequence[Path]) -> list[StudyFolder]:
    """Each place is a study, or a folder of studies."""
    found: dict[Path, StudyFolder] = {}
    for place in places:
        inside = [StudyFolder(place)]
        if not inside[0].exists():
            inside = [StudyFolder(entry) for entry in sorted(place.glob("*"))]
        if not (studies := {folder.path: folder for folder in inside if folder.exists()}):
            raise InputError(f"There is no study in {place}.")
        found |= studies
    return list(found.values())


def compare_studies(
    folders: Sequence[StudyFolder], metric: str | None, by: Sequence[str]
) -> dict[str, Any]:
    results = {folder: result for folder in folders if (result := folder.result())}
    if not results:
        raise InputError("None of these studies has finished.")
    manifests = [folder.manifest() for folder in results]
    goals = {manifest["metric"]: manifest["sign"] for manifest in manifests}
    if metric is None and len(goals) > 1:
        raise InputError(f"These studies aim at {listed(goals)}. Choose one with --metric.")
    metric = metric or next(iter(goals))
    cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    bases, names = set(), _data_names(manifests)
    methods = _method_names(manifests, names)
    for (folder, result), manifest, data, method in zip(
        results.items(), manifests, names, methods, strict=True
    ):
        trials = Journal(folder.journal_file).trials()[: result["trials"]]
        for label, score, basis in _scores(result, manifest, trials, metric, by):
            shown = label if by and len(set(methods)) == 1 else [method, *label]
            cells[" + ".join(shown)][data].append(score)
            bases.add(basis)
    table = pd.DataFrame(
        {method: {d: np.mean(s) for d, s in own.items()} for method, own in cells.items()}
    )
    notes = []
    if unfinished := [folder.path.name for folder in folders if folder not in results]:
        notes.append(f"Left out, as unfinished: {listed(unfinished)}.")
    if len(bases) > 1:
        notes.append("The scores were estimated in different ways, so compare them with care.")
    comparison = compare_table(table, metric, goals.get(metric), notes)
    return comparison | {"basis": " or ".join(sorted(bases))}


def compare_table(
    table: pd.DataFrame, metric: str, sign: int | None = None, notes: Sequence[str] = ()
) -> dict[str, Any]:
    sign = sign or (-1 if metric in LOSSES else 1)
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
        "notes": list(notes),
    }


def _scores(
    result: StudyResult,
    manifest: Manifest,
    trials: list[Trial],
    metric: str,
    by: Sequence[str],
) -> Iterator[tuple[list[str], float, str]]:
    """A study's soundest score or, with `by`, that of its best trial for each value of these."""
    done = complete(trials)
    if metric not in done[0].metrics:
        raise unknown("metric", metric, done[0].metrics)
    if by:
        known = {key for trial in trials for key in trial.params}
        for key in (key for key in by if key not in known and "." not in key):
            raise unknown("parameter", key, sorted(known))
        groups = defaultdict(list)
        for trial in done:
            groups[tuple(str(trial.params[key]) for key in by if key in trial.params)].append(trial)
        for label, own in groups.items():
            best = best_of(own, manifest["sign"]) or own[0]
            yield list(label), best.metrics[metric], "on the folds"
    elif metric in (result["nested"] or {}):
        yield [], result["nested"][metric]["mean"], "by nested cross-validation"
    elif metric in (result["holdout"] or {}):
        yield [], result["holdout"][metric]["value"], "on the holdout"
    elif len(done) > 1 and metric == manifest["metric"] and result["estimate"]:
        yield [], result["estimate"]["value"], "on the folds"
    else:
        yield [], (best_of(done, manifest["sign"]) or done[0]).metrics[metric], "on the folds"


def _data_names(manifests: list[Manifest]) -> list[str]:
    """Different data under one name is told apart by its labels' fingerprint."""
    marks = [next(iter(manifest["fingerprints"].values())) for manifest in manifests]
    kinds = defaultdict(set)
    for manifest, mark in zip(manifests, marks, strict=True):
        kinds[manifest["name"]].add(mark)
    return [
        m["name"] + (f" {mark[:6]}" if len(kinds[m["name"]]) > 1 else "")
        for m, mark in zip(manifests, marks, strict=True)
    ]


def _method_names(manifests: list[Manifest], data: list[str]) -> list[str]:
    """A study's `variant`, or else the settings that differ between studies of one data set."""
    described = [
        {key: value for key, value in manifest["identity"].items() if key != "seed"}
        | {key: manifest["budget"].get(key) for key in ("trials", "time", "ensemble")}
        | {"space": manifest["space_name"]}
        for manifest in manifests
    ]
    first = dict(zip(data, described, strict=True))
    differing = [
        key
        for key in described[0]
        if any(own[key] != first[name][key] for name, own in zip(data, described, strict=True))
    ]
    return [
        manifest["settings"]["variant"]
        or ", ".join(f"{key}={own[key]}" for key in differing if own[key] not in (None, {}, []))
        or "default"
        for manifest, own in zip(manifests, described, strict=True)
    ]
