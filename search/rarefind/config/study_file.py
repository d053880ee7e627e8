"""A study written as YAML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rarefind.config.space import shipped_spaces
from rarefind.config.text import read_yaml
from rarefind.errors import InputError


def read_study_file(path: Path) -> dict[str, Any]:
    values = with_paths_from(path.parent, read_yaml(path))
    if not values.get("data"):
        raise InputError(f"{path} needs a `data:` line that names the table.")
    return values


def with_paths_from(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Paths in a file are relative to that file."""
    values = {str(key).replace("-", "_"): value for key, value in settings.items()}
    for key in values.keys() & {"data", "test", "costs", "space", "study", "weights", "start_from"}:
        values[key] = _beside(folder, key, values[key])
    if isinstance(space := values.get("space"), dict) and "extends" in space:
        values["space"] = space | {"extends": _beside(folder, "space", space["extends"])}
    return values


def _beside(folder: Path, key: str, value: Any) -> Any:
    if not isinstance(value, str) or value.startswith(("example:", "openml:")):
        return value
    if key == "space" and value in shipped_spaces():
        return value
    return str(folder / Path(value.replace("\\", "/")).expanduser())
