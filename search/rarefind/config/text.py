"""Read the text and YAML files that people write."""

import io
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from ruamel.yaml import YAML, YAMLError

from rarefind.errors import InputError

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


def existing(path: str | Path) -> Path:
    file = Path(path).expanduser()
    if not file.exists():
        raise InputError(f"There is no file {str(file)!r}.")
    return file


def read_text(path: str | Path) -> str:
    file = existing(path)
    if file.is_dir():
        raise InputError(f"{file} is a folder, where a file is needed.")
    text = from_bytes(file.read_bytes(), cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None:
        raise InputError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(text)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """Read a mapping as YAML 1.2, in which `1e-3` is a number and `no` is a word."""
    try:
        content = YAML(typ="safe", pure=True).load(read_text(path))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", error)
        raise InputError(f"{path}{line} is not valid YAML: {problem}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def yaml_text(content: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(content, text)
    return text.getvalue()
