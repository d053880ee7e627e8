"""Make a comparison, write it, and log it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarefind.config.settings import RUNS_FOLDER, GoalSettings
from rarefind.data.columns import NumberColumn
from rarefind.data.sources import read_raw
from rarefind.errors import InputError, listed
from rarefind.readers.conventions import Conventions
from rarefind.record.decisions import own_point, point_in_force
from rarefind.record.folder import StudyFolder
from rarefind.record.study import Study
from rarefind.report import sentences
from rarefind.report.comparison import Comparison, compare_table, sign_of
from rarefind.report.comparison_page import write_comparison
from rarefind.study.compared_names import data_names, method_names, study_names
from rarefind.study.compared_scores import Score, intervals_of, judgement_at, scores_by, study_score
from rarefind.tracking.location import chosen_uri
from rarefind.tracking.tracker import Tracker


def compare_any(
    sources: Sequence[Any], metric: str | None, by: Sequence[str], out: Any, uri: str | None
) -> Comparison:
    if not sources:
        raise InputError("Name the studies to compare.")
    store_folder, default = Path(RUNS_FOLDER), Path(RUNS_FOLDER, "comparison")
    if isinstance(first := sources[0], pd.DataFrame) or Path(first).is_file():
        if len(sources) > 1:
            raise InputError("Compare either studies or one table of scores.")
        comparison = compare_table(_scores(first), metric or "score")
    else:
        folders = find_studies([Path(source).expanduser() for source in sources])
        comparison = compare_studies(folders, metric, by)
        store_folder = folders[0].path.parent
        uri = uri or folders[0].tracking_uri()
        if len(sources) == 1 and not StudyFolder(first).exists():
            default = Path(first)
    with Tracker(chosen_uri(uri), store_folder) as tracker:
        return publish_comparison(comparison, Path(out or default), tracker)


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
    found: Sequence[StudyFolder], metric: str | None, by: Sequence[str]
) -> Comparison:
    if not (folders := [folder for folder in found if folder.result()]):
        raise InputError("None of these studies has finished.")
    manifests = [folder.manifest() for folder in folders]
    names, data = study_names(folders), data_names(manifests)
    methods = method_names(manifests, names, data)
    points, notes = _points(folders, names, trials_only=bool(by))
    metric, sign = _metric(folders, points, metric)
    means: dict[str, dict[str, float]] = defaultdict(dict)
    intervals, differences, studies, bases = {}, {}, [], set()
    for data_set in dict.fromkeys(data):  # One at a time, since a study holds its whole table.
        cells: dict[str, list[Score]] = defaultdict(list)
        for at in (at for at, own in enumerate(data) if own == data_set):
            study, point, method = Study(folders[at]), points[at], methods[at]
            if by:
                owner = [method] if len(set(methods)) > 1 else []
                for values, score in scores_by(study, metric, by):
                    cells[" + ".join([*owner, *values]) or "not set"].append(score)
                continue
            judged, is_own = judgement_at(study, point), point == own_point(study.folder)
            cells[method].append(study_score(study, point, judged, metric, is_own_goal=is_own))
            limits = [limit["met"] for limit in judged["limits"]]
            studies.append(
                {"name": names[at], "data": data_set, "method": method}
                | {"goal": sentences.goal(point, judged["model"]["metric"])}
                | {"limits_met": all(limits) if limits else None}
            )
        for method, scores in cells.items():
            means[method][data_set] = float(np.mean([score.value for score in scores]))
            bases |= {score.basis for score in scores}
        intervals[data_set], differences[data_set] = intervals_of(cells, metric, sign)

    if unfinished := [folder.path.name for folder in found if folder not in folders]:
        notes.append(f"Left out, as unfinished: {listed(unfinished)}.")
    if len(bases) > 1:
        notes.append("The scores were estimated in different ways, so compare them with care.")
    if len(set(zip(data, methods, strict=True))) < len(folders):
        notes.append("Studies that differ only in their seed are averaged.")
    if len({(study["data"], study["goal"]) for study in studies}) > len(set(data)):
        notes.append("The studies have different goals, and each is scored under its own.")
    return compare_table(pd.DataFrame(means), metric, sign, notes) | {
        "basis": " or ".join(sorted(bases)),
        "classes": min(len(manifest["data"]["classes"]) for manifest in manifests),
        "intervals": {name: found for name, found in intervals.items() if found},
        "differences": differences,
        "studies": studies,
    }


def _points(
    folders: list[StudyFolder], names: list[str], *, trials_only: bool
) -> tuple[list[GoalSettings], list[str]]:
    """The goals that the studies were searched for, unless `decide` has given all the same one."""
    own, in_force = list(map(own_point, folders)), list(map(point_in_force, folders))
    decided = [
        name for name, *points in zip(names, own, in_force, strict=True) if points[0] != points[1]
    ]
    if not decided or trials_only:
        return own, []
    have_holdouts = all(folder.finished_result()["holdout"] for folder in folders)
    if have_holdouts and all(point == in_force[0] for point in in_force):
        return in_force, [f"All are scored under the goal that `decide` set for {listed(decided)}."]
    return own, [
        f"Scored under the study's own goal, and not the rule that `decide` set: {listed(decided)}."
    ]


def _metric(
    folders: list[StudyFolder], points: list[GoalSettings], given: str | None
) -> tuple[str, int]:
    """The metric to compare by, and its sign."""
    signs: dict[str, int] = {}
    aims: dict[str, None] = {}
    for folder, point in zip(folders, points, strict=True):
        manifest, is_own = folder.manifest(), point == own_point(folder)
        signs[manifest["metric"]] = manifest["sign"]
        aims[manifest["metric"] if is_own else folder.finished_result()["model"]["metric"]] = None
    if given is None and len(aims) > 1:
        raise InputError(f"These studies aim at {listed(aims)}. Choose one with --metric.")
    metric = given or next(iter(aims))
    return metric, signs.get(metric) or sign_of(metric)


def publish_comparison(comparison: Comparison, out: Path, tracker: Tracker) -> Comparison:
    write_comparison(comparison, out := out.expanduser().resolve())
    return comparison | {
        "report": str(out / "comparison.html"),
        "mlflow": tracker.log_comparison(out),
    }


def _scores(source: pd.DataFrame | str | os.PathLike[str]) -> pd.DataFrame:
    """In a file, the first column names the data sets."""
    written = Conventions()
    if not isinstance(source, pd.DataFrame):
        raw = read_raw(source)
        source, written = raw.frame.set_index(raw.frame.columns[0]), raw.conventions
    if not source.index.is_unique:
        raise InputError("The table of scores needs one row per data set, and a column per method.")
    numbers = {}
    for name, cells in source.items():
        numbers[name], words = NumberColumn(str(name)).read(cells, written)
        if words:
            raise InputError(f"The scores of {name!r} must be numbers, not {next(iter(words))!r}.")
    return pd.DataFrame(numbers, index=source.index)
