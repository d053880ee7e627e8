"""A study's operating points: its own, and those that `decide` has set since."""

from rarefind.config.settings import GoalSettings, validated
from rarefind.files import read_json
from rarefind.record.folder import StudyFolder


def own_point(folder: StudyFolder) -> GoalSettings:
    """The goal that the study was searched for."""
    settings = folder.manifest()["settings"]
    return validated(GoalSettings, {key: settings.get(key) for key in GoalSettings.model_fields})


def point_in_force(folder: StudyFolder) -> GoalSettings:
    history = read_json(folder.decisions_file, [])
    return validated(GoalSettings, history[-1]["settings"]) if history else own_point(folder)
