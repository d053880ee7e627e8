"""A study written as YAML."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rarefind.config.settings import Settings, Trait
from rarefind.config.space import shipped_spaces
from rarefind.config.text import read_yaml
from rarefind.errors import InputError

_SQLITE = "sqlite:///"


def read_study_file(path: Path) -> dict[str, Any]:
    values = with_paths_from(path.parent, read_yaml(path))
    if not values.get("data"):
        raise InputError(f"{path} needs a `data:` line that names the table.")
    return values


def with_paths_from(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Paths in a file are relative to that file."""
    values = {re.sub("[- ]", "_", str(key).lower()): value for key, value in settings.items()}
    for key in values.keys() & set(Settings.having(Trait.PATH)):
        values[key] = _beside(folder, key, values[key])
    if (uri := str(values.get("tracking_uri"))).startswith(_SQLITE):
        values["tracking_uri"] = _SQLITE + _beside(folder, "store", uri.removeprefix(_SQLITE))
    if isinstance(space := values.get("space"), dict) and "extends" in space:
        values["space"] = space | {"extends": _beside(folder, "space", space["extends"])}
    return values


def _beside(folder: Path, key: str, value: Any) -> Any:
    if not value or isinstance(value, dict | list):
        return value
    name = str(value)  # A folder may be named as a number or a date is written.
    if name.startswith(("example:", "openml:")) or (key == "space" and name in shipped_spaces()):
        return name
    return str(folder / Path(name.replace("\\", "/")).expanduser())


def name_of_data(source: str) -> str:
    return Path(re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", source.rpartition(":")[2])).stem
