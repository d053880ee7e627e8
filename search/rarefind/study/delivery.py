"""Write a study's model, result and report: after a search, or at a new operating point."""

import hashlib
import json
from dataclasses import replace
from typing import Any

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.files import replacing, write_json
from rarefind.model.members import Member, mean_probabilities, rows_of
from rarefind.model.storage import save_model
from rarefind.record.array_files import save_arrays
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.report.html import write_report
from rarefind.study import estimates
from rarefind.study.image_supply import ImageSupply
from rarefind.study.importance import column_importance, rows_predicted
from rarefind.study.operating_point import Conclusion, conclude
from rarefind.study.search import Search

_FIXED_SECONDS = 0.8
_SECONDS_FOR_WEIGHTS = 1.0


def deliver(
    study: Study,
    search: Search,
    members: list[Member],
    out_of_fold: Array,
    supply: ImageSupply | None,
) -> None:
    holdout, tried = study.splits.holdout, len(search.trials)
    notes: list[str] = []
    features, backbones, images = {}, [], None
    if supply:
        features = {m.extractor: supply.features(m.extractor) for m in members if m.extractor}
        names = dict.fromkeys(extractor.backbone for extractor in features)
        backbones = [supply.backbones[name] for name in names]
        images = supply.account() | {"used": list(map(str, features))}
        notes += supply.notes()
        if study.is_outer:  # Its model is only for an estimate, and weights are large.
            backbones = [replace(each, weights=each.weights[:0]) for each in backbones]
    on_holdout = mean_probabilities(
        members, study.table.values[holdout], rows_of(features, holdout)
    )
    conclusion = conclude(
        study, study.operating_point(), members, backbones, out_of_fold, on_holdout
    )
    if search.is_exhausted and tried < (study.manifest["budget"]["trials"] or 0):
        notes.append(f"The space has only {tried} settings for this data. All were tried.")
    overall = {
        "trials": tried,
        "budget": study.manifest["budget"],
        "verdict": estimates.resampling_verdict(study, search.trials),
        "estimate": estimates.estimate_without_holdout(study, search.trials),
        "nested": estimates.nested_estimate(study),
        "importance": column_importance(study.problem, members, features),
        "images": images,
        "notes": notes,
    }
    study.folder.result_file.unlink(missing_ok=True)
    save_arrays(study.folder.outputs_file, out_of_fold=out_of_fold, on_holdout=on_holdout)
    publish(study, conclusion, overall, search.trials)


def publish(
    study: Study, conclusion: Conclusion, overall: dict[str, Any], trials: list[Trial] | None = None
) -> None:
    """The result goes first and comes back last, so it never describes another model."""
    folder = study.folder
    folder.result_file.unlink(missing_ok=True)
    save_model(conclusion.model, folder.model_file, study.manifest["import_roots"])
    if len(holdout := conclusion.holdout):
        with replacing(folder.holdout_file) as file:
            mixed = [name for name in ("truth", "prediction") if holdout[name].dtype == object]
            holdout.astype(dict.fromkeys(mixed, "str")).to_parquet(file)
    result = overall | conclusion.result
    described = json.dumps(
        [result["model"]["members"], result["model"]["rule"], conclusion.model.cost_column]
    )
    result["model"]["revision"] = hashlib.sha256(described.encode()).hexdigest()[:12]
    write_report(study, result, trials)
    write_json(folder.result_file, result)


def delivery_seconds(study: Study, search: Search, most: int) -> float:
    """A guess at how long `deliver` will take, from how fast the contenders scored their folds."""
    splits, classes = study.splits, len(study.table.classes)
    scoring: dict[str, float] = {}  # The best of the leading learners are the likely members.
    for trial in sorted(search.contenders.trials, key=lambda trial: trial.loss or 0):
        scoring.setdefault(trial.params["learner"], trial.seconds["score"])
    per_row = sum([*scoring.values()][:most]) / (len(splits.scored) * splits.repeats)
    rows = len(splits.holdout) * len(splits) / min(allocation.cores(), len(splits))
    rows += rows_predicted(study.problem)
    ruling = max((t.seconds["rule"] for t in search.contenders.trials), default=0)
    choosing = 1e-7 * len(splits.scored) * len(search.contenders.trials)
    uncorrected = 0 if len(splits.holdout) else search.states["complete"]
    correcting = uncorrected * (0.004 + 2e-6 * len(splits.scored))
    fixed = _FIXED_SECONDS + _SECONDS_FOR_WEIGHTS * bool(study.table.image_column)
    return fixed + 0.05 * min(classes, 40) + per_row * rows + 1.5 * ruling + choosing + correcting
