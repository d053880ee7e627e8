"""A batch written as YAML: data sets by variants by seeds."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib import resources
from pathlib import Path
from typing import Any

from rarefind.config.settings import Settings, Trait, as_list, validated
from rarefind.config.study_file import name_of_data, with_paths_from
from rarefind.config.text import read_yaml
from rarefind.errors import InputError, listed, unknown

_OWN_KEYS = ("description", "data", "variants", "seeds")
_SET_BY_THE_BATCH = ("study", "variant", "seed")
_FOR_THE_WHOLE_BATCH = Settings.having(Trait.WHOLE_BATCH)


@dataclass(frozen=True)
class Batch:
    name: str
    folder: Path  # Of the file, where its plug-ins may be.
    studies: dict[str, dict[str, Any]]  # Each study's settings, by the name of its folder.
    shared: dict[str, Any]  # Where it runs, and where it logs.


def shipped_batches() -> dict[str, Path]:
    folder = Path(str(resources.files("rarefind_spaces"))) / "papers"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def load_batch(
    source: str, data_folder: str | None, only: Sequence[str], given: Mapping[str, Any]
) -> Batch:
    """`given` overrides the file. `only` holds patterns for names of data sets or variants."""
    shipped = shipped_batches()
    file = shipped.get(source, Path(source).expanduser())
    if not file.suffix and not file.exists():
        raise unknown("batch", source, shipped)
    if source in shipped and not data_folder:
        raise InputError(f"The batch {source!r} needs --data, the folder that holds its data sets.")
    written = {str(key).replace("-", "_"): value for key, value in read_yaml(file).items()}
    known = [*_OWN_KEYS, *Settings.model_fields]
    if strays := [key for key in written if key not in known]:
        raise unknown("key in the batch:", strays[0], known)
    seeds = as_list(written.pop("seeds", written.pop("seed", None))) or [0]
    common = _settings(
        file, "the batch", {k: v for k, v in written.items() if k not in _OWN_KEYS}, ()
    )
    given = {key: value for key, value in given.items() if value is not None}
    common |= given
    shared = {key: common.pop(key) for key in _FOR_THE_WHOLE_BATCH if key in common}
    given = {key: value for key, value in given.items() if key not in shared}
    if not isinstance(named := written.get("variants") or {"default": None}, Mapping):
        raise InputError("`variants` must give each variant a name and its settings.")
    variants = {str(name): _settings(file, f"variant {name!r}", own) for name, own in named.items()}
    data_sets = list(_data_sets(file, Path(data_folder or file.parent), written.get("data")))
    if repeated := [
        name for name, times in Counter(d["name"] for d in data_sets).items() if times > 1
    ]:
        raise InputError(f"Data sets share the name {listed(repeated)}. Give each its own `name`.")

    studies = {}
    for data, variant, seed in itertools.product(*_chosen(only, data_sets, variants), seeds):
        settings = common | data | variants[variant] | {"variant": variant, "seed": seed}
        if {"trials", "time"} & given.keys():
            settings |= {"trials": None, "time": None}
        validated(Settings, settings | given | shared)
        label = re.sub(r"[^\w+-]", "_", f"{data['name']}--{variant}--{seed}")
        if label in studies:
            raise InputError(
                f"Two studies would share the folder {label!r}. Check names and seeds."
            )
        studies[label] = settings | given
    return Batch(file.stem, file.resolve().parent, studies, shared)


def _settings(
    file: Path, where: str, own: Any, barred: Sequence[str] = _FOR_THE_WHOLE_BATCH
) -> dict[str, Any]:
    if not isinstance(own := own or {}, Mapping):
        raise InputError(f"In {file}, {where} must hold `key: value` lines.")
    settings = with_paths_from(file.parent, own)
    if misplaced := [key for key in settings if key in (*barred, *_SET_BY_THE_BATCH)]:
        raise InputError(f"`{misplaced[0]}` cannot be set in {where}.")
    return settings


def _data_sets(file: Path, folder: Path, entries: Any) -> Iterator[dict[str, Any]]:
    if not entries:
        raise InputError(f"{file} needs a `data:` list of tables.")
    for entry in as_list(entries):
        entry = dict(entry) if isinstance(entry, Mapping) else {"data": entry}
        located = with_paths_from(
            folder, {key: entry.pop(key) for key in ("data", "test") if key in entry}
        )
        if not (pattern := str(located.get("data") or "")):
            raise InputError(f"An entry under `data` in {file} names no table.")
        place = Path(pattern).absolute()
        matches = (
            sorted(Path(place.anchor).glob(str(place.relative_to(place.anchor))))
            if "*" in pattern
            else [pattern]
        )
        if not matches:
            raise InputError(f"No file matches {pattern}.")
        for path in map(str, matches):
            settings = _settings(file, f"the entry for {path}", entry) | located | {"data": path}
            yield settings | {"name": str(settings.get("name") or name_of_data(path))}


def _chosen(
    only: Sequence[str], data_sets: list[dict[str, Any]], variants: Mapping[str, Any]
) -> tuple[list[dict[str, Any]], list[str]]:
    names = [*(data["name"] for data in data_sets), *variants]
    for pattern in only:
        if not any(fnmatch(name, pattern) for name in names):
            raise unknown("data set or variant", pattern, names)
    picked = {name for name in names for pattern in only if fnmatch(name, pattern)}
    return (
        [data for data in data_sets if data["name"] in picked] or data_sets,
        [variant for variant in variants if variant in picked] or list(variants),
    )
