"""What a study delivers at present, as its run, its model and its registered version show it."""

from dataclasses import dataclass

from rarefind.record.decisions import own_point, point_in_force
from rarefind.record.documents import StudyResult
from rarefind.record.folder import StudyFolder
from rarefind.record.summary import summary_of
from rarefind.record.trial import Trial
from rarefind.report import sentences
from rarefind.tracking.run_data import as_markdown, as_value, result_metrics

STATUS_TAG, IN_FORCE, REPLACED = "status", "in force", "replaced"
REPLACED_NOTE = "Replaced: its study now has another model or rule."
REVISION_TAG = "rarefind.revision"


@dataclass(frozen=True)
class InForce:
    """Tags and not parameters, since MLflow cannot overwrite a parameter."""

    tags: dict[str, str]
    metrics: dict[str, float]
    description: str
    meets_its_limits: bool


def in_force(folder: StudyFolder, trials: list[Trial], result: StudyResult) -> InForce:
    summary = summary_of(folder, trials, result)
    is_met = all(limit["met"] for limit in result["limits"])
    tags = {
        "goal": sentences.goal(point_in_force(folder), result["model"]["metric"]),
        "rule": sentences.rule(summary),
        "limits": "none" if not result["limits"] else "met" if is_met else "NOT met",
        REVISION_TAG: result["model"]["revision"],
    }
    said = [
        *sentences.alarms(summary),
        " ".join(sentences.answer(summary)),
        f"Goal: {tags['goal']}. Rule: {tags['rule']}.",
    ]
    if (own := sentences.goal(own_point(folder), summary["metric"])) != tags["goal"]:
        said.append(f"That was set by decide. The trials were scored for the goal {own}.")
    metrics = result_metrics(result, folder.manifest())
    if result["limits"]:
        metrics["limits_met"] = float(is_met)
    tags = {key: as_value(value) for key, value in tags.items()}
    return InForce(tags, metrics, as_markdown(said), is_met)
