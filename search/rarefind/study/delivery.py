"""Write a study's model, result and report: after a search, or at a new operating point."""

import hashlib
import json
import platform
from contextlib import suppress
from dataclasses import replace
from importlib import metadata

from rarefind import __version__
from rarefind.arrays import Array
from rarefind.data.profile import profile_of
from rarefind.features.feature_set import FeatureSet
from rarefind.files import replacing, write_json
from rarefind.model.members import Member
from rarefind.model.scorer import Scorer
from rarefind.model.storage import save_members, save_model
from rarefind.record.array_files import save_arrays
from rarefind.record.documents import Findings, StudyResult
from rarefind.record.study import Study
from rarefind.record.trial import Trial
from rarefind.report.html import write_report
from rarefind.strategy.leaderboard import Leaderboard
from rarefind.study import estimates, experiments
from rarefind.study.baseline import baseline_of
from rarefind.study.explanation import ROWS_EXPLAINED, explanation_of
from rarefind.study.importance import column_importance, rows_predicted
from rarefind.study.latency import Speed
from rarefind.study.operating_point import Conclusion, conclude
from rarefind.study.search import Search

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "xgboost", "optuna")
_FIXED_SECONDS = 0.4
_SECONDS_PER_CELL = 3e-8  # A trial does this in its `prepare` stage, among much else.
_SECONDS_FOR_WEIGHTS = 1.0


def deliver(
    study: Study,
    search: Search,
    features: FeatureSet,
    members: list[Member],
    outputs: dict[str, Array],
    speed: Speed | None = None,
) -> None:
    """`outputs` are the arguments of `conclude` that needed workers."""
    trials, configs = search.leaderboard.trials, [member.config for member in members]
    reduction = speed.reduction if speed else None
    ensemble, by_fold = (reduction.ensemble, reduction.by_fold) if reduction else ([], members)
    inputs = features.inputs(study.table.values, configs)
    encoders = features.encoders(configs, for_estimate=study.is_outer)
    importance = column_importance(study.problem, by_fold, encoders, inputs)
    if study.problem.fits_again:
        members = [replace(member, folds=member.folds[:1]) for member in members]
    on_holdout = Scorer(members).probabilities(inputs.take(study.splits.holdout))
    outputs = outputs | {"on_holdout": on_holdout}
    if ensemble:
        whole = features.inputs(study.table.values, [member.config for member in ensemble])
        held = whole.take(study.splits.holdout)
        outputs["ensemble_on_holdout"] = Scorer(ensemble).probabilities(held)
        save_members(ensemble, study.folder.ensemble_file, study.manifest["import_roots"])
    baseline = baseline_of(study, members, encoders, inputs, importance)
    point = study.operating_point()
    conclusion = conclude(study, point, members, encoders, **outputs, baseline=baseline)
    notes = features.notes()
    if search.is_exhausted and len(trials) < (study.manifest["budget"]["trials"] or 0):
        notes.append(f"The space has only {len(trials)} settings for this data. All were tried.")
    findings: Findings = {
        "trials": len(trials),
        "budget": study.manifest["budget"],
        "verdict": experiments.resampling_verdict(study, trials),
        "features": experiments.feature_effects(study, trials, members),
        "estimate": estimates.estimate_without_holdout(study, trials),
        "nested": estimates.nested_estimate(study),
        "importance": importance,
        "versions": _versions(conclusion.model.requirements),
        "notes": notes,
    }
    if not study.is_outer:
        explainer, judged = conclusion.model.explainer, conclusion.judged
        findings["explanation"] = explanation_of(study, explainer, inputs, importance, judged)
    if speed:
        findings["latency"] = speed.account
    if reduction:  # The corrected estimate is that of a trial, which this model is not.
        findings["estimate"] = conclusion.result["model"]["on_folds"]
    findings.update(features.accounts(configs))  # type: ignore[typeddict-item]
    study.folder.result_file.unlink(missing_ok=True)
    save_arrays(study.folder.outputs_file, **outputs)
    publish(study, conclusion, findings, trials)
    if not reduction:
        study.folder.ensemble_file.unlink(missing_ok=True)
    if not speed:
        study.folder.timings_file.unlink(missing_ok=True)


def _versions(requirements: list[str]) -> dict[str, str]:
    versions = {"rarefind": __version__, "Python": platform.python_version()}
    for name in [*_LIBRARIES, *requirements]:
        with suppress(metadata.PackageNotFoundError):  # A plug-in's import may be a bare folder.
            versions[name] = metadata.version(name)
    return versions


def publish(
    study: Study, conclusion: Conclusion, findings: Findings, trials: list[Trial] | None = None
) -> None:
    """The result goes first and comes back last, so it never describes another model."""
    folder = study.folder
    folder.result_file.unlink(missing_ok=True)
    model = replace(conclusion.model, profile=profile_of(study.table, findings["importance"]))
    save_model(model, folder.model_file, study.manifest["import_roots"])
    if len(holdout := conclusion.holdout):
        with replacing(folder.holdout_file) as file:
            mixed = [name for name in ("truth", "prediction") if holdout[name].dtype == object]
            holdout.astype(dict.fromkeys(mixed, "str")).to_parquet(file)
    result: StudyResult = {**findings, **conclusion.result}
    described = json.dumps(
        [result["model"]["members"], result["model"]["rule"], conclusion.model.cost_column]
        + ["refitted"] * bool(result.get("given_up"))
    )
    result["model"]["revision"] = hashlib.sha256(described.encode()).hexdigest()[:12]
    write_report(study, result, trials)
    write_json(folder.result_file, result)


def delivery_seconds(study: Study, leaderboard: Leaderboard, most: int, cores: int) -> float:
    """A guess at how long `deliver` will take, from how fast the candidates scored their folds."""
    splits, scored = study.splits, len(study.splits.scored)
    candidates, likely_members = leaderboard.ensemble_candidates(), leaderboard.leaders[:most]
    per_row = sum(trial.seconds["score"] for trial in likely_members) / (scored * splits.repeats)
    holdout_rows = len(splits.holdout) * len(splits) / min(cores, len(splits))
    kinds = sum(1 + len(trial.config.used_features) for trial in likely_members)
    cells = kinds * len(study.table.columns)
    uncorrected = 0 if len(splits.holdout) else leaderboard.states["complete"]
    steps = {
        "files": _FIXED_SECONDS + (_SECONDS_FOR_WEIGHTS if study.manifest.get("backbones") else 0),
        "intervals and charts": 0.05 * min(len(study.table.classes), 40),
        "ensemble selection": 1e-7 * scored * len(candidates),
        "holdout and importance": per_row * (holdout_rows + rows_predicted(study.problem)),
        "preparing the holdout": _SECONDS_PER_CELL * holdout_rows * cells,
        "reasons": per_row * ROWS_EXPLAINED * len(splits) / min(cores, len(splits)),
        "rule": 1.5 * max((trial.seconds["rule"] for trial in candidates), default=0),
        "corrected estimate": uncorrected * (0.004 + 2e-6 * scored),
    }
    return sum(steps.values())
