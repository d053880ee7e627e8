"""What MLflow is told about a study and its trials, under the same names throughout."""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rarefind.config.settings import GoalSettings
from rarefind.record.documents import Manifest, StudyResult
from rarefind.record.trial import Trial

STUDY_TAG, TRIAL_TAG, ROLE_TAG = "rarefind.study", "rarefind.trial", "rarefind.role"
FOLDER_TAG, FINGERPRINT_TAG = "rarefind.folder", "rarefind.fingerprint"
MODEL_TAG = "rarefind.model"
PARENT_TAG, NOTE_TAG = "mlflow.parentRunId", "mlflow.note.content"
_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}
_MOST_CLASSES = 50  # With more, per-class metrics would swamp the UI.
_MOST_DIAGNOSTICS = 400
_LONGEST_VALUE = 4900  # Some stores take 5,000, and a description may get a line more.


@dataclass(frozen=True)
class TrialRun:
    name: str
    status: str
    started: int  # Milliseconds.
    ended: int
    params: dict[str, str]
    metrics: list[tuple[str, float, int]]  # Name, value and step, with steps ascending.
    tags: dict[str, str]


def safe_name(name: str) -> str:
    """MLflow refuses most punctuation in names, and reads slashes and dots as a path."""
    return re.sub(r"[^\w\- ]", "_", name)[:100].strip() or "_"


def unique_names(labels: Iterable[str]) -> list[str]:
    names = [safe_name(label) for label in labels]
    return [name if names.count(name) == 1 else f"{name}_{i}" for i, name in enumerate(names)]


def class_keys(manifest: Manifest) -> list[str]:
    classes = manifest["data"]["classes"]
    return unique_names(classes) if len(classes) <= _MOST_CLASSES else []


def _diagnostics(trial: Trial, classes: list[str]) -> Iterator[tuple[str, float, int]]:
    for name, values in list(trial.diagnostics.items())[:_MOST_DIAGNOSTICS]:
        kind, *pair = name.split(".")
        if pair and classes:
            name = f"{kind}.{classes[int(pair[0])]} vs {classes[int(pair[1])]}"
        yield from ((name, value, step) for step, value in enumerate(values))


def as_value(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _cut(text, "... [cut: it is whole in the artifacts of the study's run]")


def as_markdown(paragraphs: Iterable[str]) -> str:
    """For a description, in which names from the data must stay text."""
    text = "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)
    return _cut(re.sub(r"[<>&\\`*_\[\]~]", lambda sign: f"&#{ord(sign[0])};", text), "...")


def _cut(text: str, mark: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - len(mark)] + mark


def owner_tags(manifest: Manifest, study: str) -> dict[str, str]:
    """Whose a run is, for people and for programs."""
    return {
        "study": study,
        "data": manifest["name"],
        STUDY_TAG: manifest["id"],
        FINGERPRINT_TAG: manifest["fingerprint"],
    }


def started(trial: Trial) -> int:
    return int(trial.started * 1000)


def trial_run(trial: Trial, manifest: Manifest, parent: str, study: str) -> TrialRun:
    classes = class_keys(manifest)
    metrics = {f"cv_{safe_name(name)}": value for name, value in trial.metrics.items()}
    metrics |= {f"seconds.{stage}": value for stage, value in trial.seconds.items()}
    metrics["seconds"] = sum(trial.seconds.values())
    by_class = {"rows_before": trial.rows_before, "rows_after": trial.rows_after}
    metrics |= {name: sum(counts) for name, counts in by_class.items() if counts}
    by_class |= {f"class_{kind}": values for kind, values in trial.per_class.items()}
    for kind, values in by_class.items():
        metrics |= {f"{kind}.{key}": v for key, v in zip(classes, values, strict=False)}
    if "cut" in trial.rule:
        metrics["threshold"] = trial.rule["cut"]
    if trial.shortfall:
        metrics["limits_shortfall"] = trial.shortfall
    tags = owner_tags(manifest, study) | {
        PARENT_TAG: parent,
        ROLE_TAG: "trial",
        TRIAL_TAG: str(trial.number),
        "rarefind.state": trial.state,
    }
    if trial.error:
        tags["rarefind.error"] = as_value(trial.error)
        tags[NOTE_TAG] = textwrap.indent((trial.traceback or trial.error)[-3000:], "    ")
    return TrialRun(
        name=f"{study:.100}: {trial.number:03d} {trial.title}"[:200],
        status=_STATUS[trial.state],
        started=started(trial),
        ended=int(trial.ended * 1000),
        params={key: as_value(value) for key, value in trial.params.items()},
        metrics=[
            *((name, value, 0) for name, value in metrics.items() if math.isfinite(value)),
            *(("fold_score", value, fold) for fold, value in enumerate(trial.glances)),
            *_diagnostics(trial, classes),
        ],
        tags=tags,
    )


def study_settings(manifest: Manifest) -> dict[str, Any]:
    settings = manifest["settings"] | manifest["identity"]
    settings |= {
        "metric": manifest["metric"],
        "target": manifest["table"]["target"],
        "folds": manifest["folds"] // manifest["table"]["repeats"],
        "repeats": manifest["table"]["repeats"],
        "rows": manifest["data"]["rows"],
        "features": manifest["data"]["features"],
        "classes": manifest["data"]["classes"],
    }
    return {key: value for key, value in settings.items() if value not in (None, [], {})}


def study_params(manifest: Manifest) -> dict[str, str]:
    """Without what `decide` can change, since MLflow cannot overwrite a parameter."""
    changeable = GoalSettings.model_fields.keys() - {"metric", "rule"}
    settings = study_settings(manifest) | {"space": manifest["space_name"]}
    return {f"study.{key}": as_value(v) for key, v in settings.items() if key not in changeable}


def result_metrics(result: StudyResult, manifest: Manifest) -> dict[str, float]:
    metric, prefix = safe_name(manifest["metric"]), result["model"]["judged_on"]
    intervals = {
        f"holdout_{safe_name(name)}": ends for name, ends in (result["holdout"] or {}).items()
    }
    if result["estimate"]:
        intervals[f"estimate_{metric}"] = result["estimate"]
    if result["verdict"]:
        intervals["resampling_difference"] = result["verdict"]["difference"]
    metrics = {name: ends["value"] for name, ends in intervals.items()}
    metrics |= {
        f"{name}.{end}": ends[end] for name, ends in intervals.items() for end in ("low", "high")
    }
    for key, scores in zip(class_keys(manifest), result["classes"].values(), strict=False):
        kinds = (kind for kind in ("precision", "recall", "f1") if scores[kind])
        metrics |= {f"{prefix}_class_{kind}.{key}": scores[kind]["value"] for kind in kinds}
    if nested := result["nested"]:
        metrics |= {
            f"nested_{metric}.{part}": nested[manifest["metric"]][part] for part in ("mean", "std")
        }
    if "cut" in (rule := result["model"]["rule"]):
        metrics["threshold"] = rule["cut"]
    return {name: value for name, value in metrics.items() if math.isfinite(value)}
