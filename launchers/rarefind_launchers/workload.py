"""A study or batch file, checked, and the command that runs it."""

import math
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rarefind.config.batch_file import load_batch, shipped_batches
from rarefind.config.settings import RUNS_FOLDER, Settings, is_study_file, validated
from rarefind.config.study_file import read_study_file
from rarefind.config.text import existing, read_yaml
from rarefind.errors import InputError
from rarefind.study.plan import checked_space, plan_study
from rarefind.tracking.location import chosen_uri, sqlite_file, without_password
from rarefind_launchers.options import JobOptions

_OVERRIDES = ("trials", "time", "tracking_uri")
_LONGEST_NAME = 40  # KubeRay allows 47.


@dataclass(frozen=True)
class Workload:
    file: Path  # Relative to the working folder, so that the paths in it stay relative too.
    options: JobOptions
    is_batch: bool
    studies: list[Settings]
    folder: str  # Of the study or batch. Each kind of job says what a relative one starts from.
    notes: list[str]

    @property
    def name(self) -> str:
        """One that Slurm, Kubernetes and Ray all accept."""
        words = re.findall("[a-z0-9]+", (self.options.name or self.file.stem).lower())
        prefix = [] if words and words[0][0].isalpha() else ["study"]
        return "-".join([*prefix, *words])[:_LONGEST_NAME].rstrip("-")

    @property
    def seconds(self) -> float | None:
        """The longest time budget of any study."""
        return max((study.time for study in self.studies if study.time), default=None)

    def command(self, file: str, folder: str, data: str | None) -> list[list[str]]:
        """The arguments of `rarefind_launchers.attempt`, in groups that belong on one line."""
        flags = self.options.model_dump(include=set(_OVERRIDES))
        if self.is_batch:
            flags |= {"out": folder, "data": data}
        else:
            flags |= {"study": folder, "time": self.seconds}
        flags["time"] = flags["time"] and f"{math.ceil(flags['time'])}s"
        return [
            [f"--since={int(time.time())}"],
            ["batch" if self.is_batch else "run", file],
            *([f"--{key.replace('_', '-')}={value}"] for key, value in flags.items() if value),
        ]


def read_workload(source: str, options: JobOptions, *, shares_files: bool) -> Workload:
    """Unless the cluster `shares_files` with this machine, absolute paths may exist only there."""
    shipped = shipped_batches().get(source)
    if not shipped and not is_study_file(source):
        raise InputError(f"{source!r} is not a study's or a batch's YAML file.")
    file = Path(os.path.relpath(shipped or existing(source)))
    written, given = read_yaml(file), options.model_dump(include=set(_OVERRIDES))
    is_batch = bool({"variants", "seeds"} & written.keys()) or _names_many(written.get("data"))
    if is_batch:
        batch = load_batch(source if shipped else str(file), options.data, [], given)
        studies = [validated(Settings, each | batch.shared) for each in batch.studies.values()]
    elif options.data:
        raise InputError(f"--data is for a batch, and {file} is a study. Set `data` in the file.")
    else:
        overrides = {key: value for key, value in given.items() if value is not None}
        studies = [validated(Settings, read_study_file(file) | overrides)]
    _require_a_safe_store(studies[0].tracking_uri, from_environment=shares_files)

    absent = [table for table in tables_of(studies) if not table.exists()]
    for table in absent:
        if shares_files or not table.is_absolute():
            existing(table)
    folder = str(Path(RUNS_FOLDER, file.stem))
    if is_batch or absent:
        for space in {repr(study.space): study.space for study in studies}.values():
            checked_space(space, [Path.cwd(), file.resolve().parent])
    else:
        folder = os.path.relpath(plan_study(file, None, given).folder().path)
    notes = [f"{table} is not on this machine, so it was not checked." for table in absent]
    if os.environ.get("MLFLOW_TRACKING_URI") and not (shares_files or studies[0].tracking_uri):
        notes.append("MLFLOW_TRACKING_URI is not passed to the job. --tracking-uri is.")
    if own := studies[0].study:
        as_written = not (shares_files or Path(own).is_absolute())
        folder = os.path.relpath(own, file.parent) if as_written else own
    return Workload(file, options, is_batch, studies, options.study or folder, notes)


def tables_of(studies: list[Settings]) -> list[Path]:
    places = (place for study in studies for place in (study.data, study.test) if place)
    return sorted({Path(p) for p in places if not p.startswith(("example:", "openml:"))})


def _names_many(data: Any) -> bool:
    return isinstance(data, list | dict) or "*" in str(data)


def _require_a_safe_store(uri: str | None, *, from_environment: bool) -> None:
    if uri and without_password(uri) != uri:
        raise InputError(
            f"A job cannot carry the password in {without_password(uri)}. Give the job "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD in its environment."
        )
    if (uri or from_environment) and (file := sqlite_file(chosen_uri(uri) or "")):
        raise InputError(
            f"Cluster jobs cannot share the SQLite store {file}. Use an MLflow server, or give "
            "no tracking URI: the study then has a store of its own."
        )
