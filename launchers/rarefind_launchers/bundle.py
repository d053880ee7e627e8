"""The files that a job needs on a cluster that cannot see this machine, and no others.

What the study names by a relative path travels, and keeps its place among the rest. An absolute
path is a place on the cluster.
"""

import ast
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from rarefind.config import plugins
from rarefind.config.batch_file import shipped_batches
from rarefind.config.space import load_space, shipped_spaces
from rarefind.config.text import existing, read_yaml
from rarefind.errors import InputError
from rarefind_launchers.workload import Workload, tables_of

NEVER_SENT = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "*.pem", "*.key", ".ssh"),
    *("*.db", "*.db-*", "*.sqlite*", "*.duckdb", "rarefind-mlflow", "mlruns"),
    *(".git", ".venv", "__pycache__"),
)


@dataclass(frozen=True)
class Bundle:
    root: Path  # The folder here that the job's folder there stands for.
    sources: list[Path]  # Settings and code. These and the rest are relative to the root.
    data: list[Path]
    working_folder: Path
    file: str  # These two as the command names them, from the working folder.
    tables: str | None
    notes: list[str]

    def files_under(self, places: Iterable[Path]) -> Iterator[Path]:
        for place in places:
            if (self.root / place).is_dir():
                inside = (place / entry.name for entry in sorted((self.root / place).iterdir()))
                yield from self.files_under(each for each in inside if not _is_private(each))
            elif (self.root / place).is_file():
                yield place


def bundle_of(work: Workload, included: list[str]) -> Bundle:
    is_shipped = work.file.resolve() in map(Path.resolve, shipped_batches().values())
    tables = Path(work.options.data).expanduser() if work.options.data else None
    spaces = list({repr(study.space): study.space for study in work.studies}.values())
    space_files = [file for space in spaces for file in _space_files(space, Path())]
    code = _code(work, spaces, [Path(), work.file.parent, *(file.parent for file in space_files)])
    costs = [Path(study.costs) for study in work.studies if isinstance(study.costs, str)]
    others = (place for study in work.studies for place in (study.weights, study.start_from))
    named = [*space_files, *code, *costs, *([] if is_shipped else [work.file])]
    data = [*tables_of(work.studies), *(Path(place) for place in others if place)]
    if work.is_batch and not (home := tables or work.file.parent).is_absolute():
        # A batch's patterns come back as absolute paths.
        data = [
            home / place.relative_to(home.absolute())
            if place.is_relative_to(home.absolute())
            else place
            for place in data
        ]
    there = sorted({str(place) for place in (*named, *data) if place.is_absolute()})
    sources, data = _travelling(named), _travelling(data)
    data = sorted({*data, *(_normal(existing(place)) for place in included)} - {*sources})

    uses_this_folder = is_shipped or any(Path.cwd() == _normal(place).parent for place in code)
    working = Path.cwd() if uses_this_folder else _normal(work.file).parent
    root = Path(os.path.commonpath([working, *(place.parent for place in (*sources, *data))]))
    for place in (*sources, *data):
        if _is_private(place.relative_to(root)):
            raise InputError(f"{place} looks like a secret or a database, so it is never sent.")
    if tables and not tables.is_absolute():
        tables = Path(os.path.relpath(tables, working))
    return Bundle(
        root=root,
        sources=[place.relative_to(root) for place in sources],
        data=[place.relative_to(root) for place in data],
        working_folder=working.relative_to(root),
        file=work.file.stem if is_shipped else f"./{os.path.relpath(work.file, working)}",
        tables=str(tables) if tables else None,
        notes=[f"{place} is an absolute path, so the cluster must have it." for place in there],
    )


def _travelling(places: Iterable[Path]) -> list[Path]:
    return sorted({_normal(existing(place)) for place in places if not place.is_absolute()})


def _normal(place: Path) -> Path:
    """Absolute, with links kept: the study names a link, not what it points to."""
    return Path(os.path.normpath(place.absolute()))


def _is_private(place: Path) -> bool:
    return any(fnmatch(part, pattern) for part in place.parts for pattern in NEVER_SENT)


def _space_files(space: Any, folder: Path) -> Iterator[Path]:
    if isinstance(space, str) and space not in shipped_spaces():
        yield (file := folder / Path(space).expanduser())
        yield from _space_files(read_yaml(file), file.parent)
    elif isinstance(space, dict):
        yield from _space_files(space.get("extends"), folder)


def _code(work: Workload, spaces: list[Any], roots: list[Path]) -> set[Path]:
    """The user's plug-ins, and the local modules that they import in turn."""
    wanted = [study.metric for study in work.studies if plugins.is_import_path(study.metric or "")]
    for space in map(load_space, spaces):
        wanted += [part.plugin for part in (*space.learners.values(), *space.resamplers.values())]
    found: set[Path] = set()
    while fresh := {*map(Path, plugins.local_sources(wanted, map(str, roots)))} - found:
        found |= fresh
        modules = (file for p in fresh for file in ([p] if p.is_file() else p.rglob("*.py")))
        wanted = [name for module in modules for name in _imports(module)]
    return found


def _imports(module: Path) -> Iterator[str]:
    try:
        tree = ast.parse(module.read_bytes())
    except SyntaxError:  # Then nothing imports it.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
