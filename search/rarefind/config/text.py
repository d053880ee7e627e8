"""Read the text and YAML files that people write."""

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from rarefind.errors import InputError

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_QUOTED_PATH = re.compile(
    r"""(?x) \b(?:data|test|costs|space|study|weights|start.from|extends|tracking.uri):\ +"[^"\n]*"
    | "[^"\n]*\.\w{2,7}" """
)
_ESCAPE_OR_BACKSLASH = re.compile(r"(\\\\|\\u[0-9a-fA-F]{4})|\\")


def existing(path: str | Path) -> Path:
    file = Path(path).expanduser()
    if not file.exists():
        raise InputError(f"There is no file {str(file)!r}.")
    return file


def encoding_of(sample: bytes, code_page: str | None = None) -> str | None:
    """A form of Unicode, or else the code page. None if the bytes are not text."""
    import chardet

    try:
        return chardet.detect(
            sample,
            max_bytes=len(sample) + 1,
            include_encodings=[*_UNICODE, code_page or "cp1252"],
            no_match_encoding=code_page or "cp1252",
            compat_names=False,
        )["encoding"]
    except ValueError:
        raise InputError(
            f"`encoding` cannot be {code_page!r}: write the likes of cp1251."
        ) from None


def read_text(path: str | Path) -> str:
    file = existing(path)
    if file.is_dir():
        raise InputError(f"{file} is a folder, where a file is needed.")
    content = file.read_bytes()
    try:
        return content.decode(encoding_of(content) or "utf-8")
    except UnicodeError:
        raise InputError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252.") from None


def read_yaml(path: str | Path) -> dict[str, Any]:
    """Read a mapping as YAML 1.2, in which `1e-3` is a number and `no` is a word."""
    text = _QUOTED_PATH.sub(_with_plain_backslashes, read_text(path).replace("\xa0", " "))
    try:
        content = YAML(typ="safe", pure=True).load(text)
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


def _with_plain_backslashes(path: re.Match[str]) -> str:
    """In "data\\train.csv" a person means a folder, where YAML sees a tab."""
    return _ESCAPE_OR_BACKSLASH.sub(lambda found: found[1] or "\\\\", path[0])
