"""Move a finished study to another operating point, from stored scores and with no refit."""

from contextlib import suppress
from typing import Any

from rarefind.config.settings import GoalSettings, Trait, validated
from rarefind.data.costs import read_costs
from rarefind.decision.goal_settings import TrivialGoalError
from rarefind.errors import InputError
from rarefind.files import write_json
from rarefind.model.storage import load_sealed
from rarefind.record.array_files import load_arrays
from rarefind.record.documents import Judgement
from rarefind.record.folder import StudyFolder
from rarefind.record.study import Study
from rarefind.study.delivery import publish
from rarefind.study.operating_point import conclude
from rarefind.tracking.location import chosen_uri
from rarefind.tracking.tracker import Tracker

_LIMITS = set(GoalSettings.having(Trait.LIMIT))


def decide(folder: StudyFolder, given: dict[str, Any], restore: int | None) -> None:
    uri = chosen_uri(folder.tracking_uri())
    with folder.driving():
        study = Study(folder)
        result = folder.finished_result()
        history = study.decisions() or [_entry(study.operating_point(), result)]
        point = (
            _new_point(study, given) if restore is None else _earlier_point(history, restore, given)
        )
        study.goal_at(point)  # Refuses bad names before anything starts.
        with Tracker(uri, folder.path.parent) as tracker, tracker.following(folder):
            model, outputs = load_sealed(folder.model_file), load_arrays(folder.outputs_file)
            conclusion = conclude(
                study, point, model.members, model.encoders, **outputs, baseline=model.baseline
            )
            write_json(folder.decisions_file, [*history, _entry(point, conclusion.result)])
            publish(study, conclusion, result)


def _earlier_point(
    history: list[dict[str, Any]], number: int, given: dict[str, Any]
) -> GoalSettings:
    if any(value is not None for value in given.values()):
        raise InputError(
            "`restore` brings back an earlier rule whole, so it takes no other setting."
        )
    if not 0 <= number < len(history):
        raise InputError(f"There is no rule {number}. The rules are 0 to {len(history) - 1}.")
    return validated(GoalSettings, history[number]["settings"])


def _new_point(study: Study, given: dict[str, Any]) -> GoalSettings:
    """The point in force, with what is given changed. The limits count as one setting."""
    asked = validated(GoalSettings, given)
    changes = asked.model_dump(include=asked.model_fields_set)
    if not changes:
        raise InputError("Give a new operating point, such as --min-recall 0.9, or --restore N.")
    if (asked.costs or asked.cost_column) and study.settings.rule == "plain":
        raise InputError("Costs need calibrated probabilities, which `rule: plain` does not give.")
    if isinstance(asked.costs, str):
        changes["costs"] = read_costs(asked.costs, study.settings)
    kept = study.operating_point().model_dump()
    if _LIMITS & changes.keys():
        unlimited = {key: value for key, value in kept.items() if key not in _LIMITS}
        with suppress(TrivialGoalError):  # Then the metric needs the earlier limits too.
            study.goal_at(point := validated(GoalSettings, unlimited | changes))
            return point
    return validated(GoalSettings, kept | changes)


def _entry(point: GoalSettings, result: Judgement) -> dict[str, Any]:
    return {
        "settings": point.model_dump(mode="json", exclude_defaults=True),
        "rule": result["model"]["rule"],
        "holdout": result["holdout"],
    }
