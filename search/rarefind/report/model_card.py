"""The facts about a model that a journal or an auditor asks for."""

from pathlib import Path
from typing import Any

import numpy as np

from rarefind.errors import listed, plural
from rarefind.record.documents import StudyResult
from rarefind.record.study import Study
from rarefind.report import sentences


def model_card(study: Study, result: StudyResult, summary: dict[str, Any]) -> dict[str, str]:
    versions = result.get("versions")
    limits = [sentences.limit_sentence(limit, summary) for limit in result["limits"]]
    return {
        "Data": _data(study),
        "Inputs": _inputs(study, result),
        "Splits": _splits(study),
        "Search": f"Trials: {sentences.trial_counts(summary['trials'])}, from the "
        f"{study.manifest['space_name']!r} space with seed {study.settings.seed}.",
        "Rule": f"{sentences.capitalised(sentences.rule(summary))}.",
        "Limits": " ".join(limits) or "None were set.",
        "Software": ", ".join(f"{name} {version}" for name, version in versions.items()) + "."
        if versions
        else "Not recorded by the release that made this model.",
        "Identity": f"Data fingerprint {study.manifest['fingerprint']}, model revision "
        f"{result['model']['revision']}.",
    }


def _data(study: Study) -> str:
    settings, table = study.settings, study.table
    source = Path(settings.data).name if settings.data else "A table given in Python"
    weighted = f" Rows are weighted by {settings.weight!r}." if settings.weight else ""
    overview = sentences.data_overview(table.overview())
    return f"{source}, with the target {table.target!r}: {overview}.{weighted}"


def _inputs(study: Study, result: StudyResult) -> str:
    used = result["interface"]["inputs"]
    unused = [name for name in study.table.inputs if name not in used]
    return f"{listed(used, 40)}." + (f" Not used: {listed(unused, 20)}." if unused else "")


def _splits(study: Study) -> str:
    settings, table, splits = study.settings, study.table, study.splits
    held = len(splits.holdout)
    how = f"in the order of {settings.time_column!r}" if settings.time_column else "at random"
    said = f"{plural(len(table.labels) - held, 'row')} were searched on, in "
    said += f"{len(splits) // splits.repeats} folds drawn {how}"
    if splits.repeats > 1:
        said += f" and repeated {splits.repeats} times"
    if not held:
        said += ". There is no holdout."
    elif table.test_rows:
        said += f". The holdout is a given test set of {plural(held, 'row')}."
    else:
        which = "latest" if settings.time_column else "other"
        said += f". The {which} {held:,} are the holdout, which steered nothing."
    if table.groups is not None:
        groups = len(np.unique(table.groups))
        said += f" Each of {groups:,} values of {settings.group!r} stayed on one side."
    return said
