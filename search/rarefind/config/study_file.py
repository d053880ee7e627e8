"""A study written as YAML."""

from pathlib import Path
from typing import Any

from rarefind.config.space import shipped_spaces
from rarefind.config.text import read_yaml
from rarefind.errors import InputError


def read_study_file(path: Path) -> dict[str, Any]:
    """The file's settings, with its paths taken from the file's own folder."""
    values = {str(key).replace("-", "_"): value for key, value in read_yaml(path).items()}
    if not values.get("data"):
        raise InputError(f"{path} needs a `data:` line that names the table.")
    for key in ("data", "test", "costs", "space", "study"):
        values[key] = _beside(path, key, values.get(key))
    if isinstance(space := values["space"], dict) and "extends" in space:
        space["extends"] = _beside(path, "space", space["extends"])
    return values


def _beside(file: Path, key: str, value: Any) -> Any:
    if not isinstance(value, str) or value.startswith(("example:", "openml:")):
        return value
    if key == "space" and value in shipped_spaces():
        return value
    return str(file.parent / Path(value.replace("\\", "/")).expanduser())
