"""Fill in a template so that every name stays text, and write it without losing edits."""

import hashlib
import json
import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rarefind import offline
from rarefind.errors import InputError
from rarefind.files import replacing

_SEAL = "# Once edited, this file is never overwritten by `rarefind launch`. Checksum: "


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("rarefind_launchers"),
        undefined=StrictUndefined,
        comment_start_string="{##",  # Bash has its own use for `{#`.
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(sh=_shell_word, sh_lines=_shell_lines, yaml=_yaml, block=_yaml_block)
    return environment.get_template(template).render(offline=offline, **values)


def write_job(file: Path, text: str) -> None:
    if file.is_dir():
        raise InputError(f"--out needs a file, and {file} is a folder.")
    if file.exists():
        before = file.read_bytes()
        if before != _sealed(before.rpartition(_SEAL.encode())[0]):
            raise InputError(
                f"{file} was edited or is not a job file. Remove it, or give --out another name."
            )
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.write(_sealed(text.encode()))


def _sealed(content: bytes) -> bytes:
    return content + f"{_SEAL}{hashlib.sha256(content).hexdigest()[:12]}\n".encode()


def _shell_word(value: Any) -> str:
    """On one line, so that no name can end a comment, a here-document or a YAML block."""
    if (text := str(value)).isprintable():
        return shlex.quote(text)
    escaped = re.sub(rb"[^\w ./=-]", lambda byte: b"\\x%02x" % ord(byte[0]), os.fsencode(text))
    return f"$'{escaped.decode()}'"


def _shell_lines(lines: list[list[Any]]) -> str:
    return " \\\n  ".join(" ".join(map(_shell_word, line)) for line in lines)


def _yaml(value: Any) -> str:
    """A JSON string is a YAML string, once the characters that YAML bars are escaped too."""
    quoted = json.dumps(str(value), ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def _yaml_block(text: str) -> str:
    """A file as a ConfigMap's value, readable where YAML can hold it as it is."""
    if not re.fullmatch(r"\S.*\S\n", text, re.S) or not text.replace("\n", "").isprintable():
        return _yaml(text)
    return "|\n" + textwrap.indent(text[:-1], "    ", lambda line: line != "\n")
