"""Read and check everything that a new study needs, before any work starts."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow

from rarefind.config import plugins
from rarefind.config.identity import default_folder, identity_of
from rarefind.config.settings import CallSettings, Settings, is_study_file, validated
from rarefind.config.space import Component, Space, load_space, shipped_spaces
from rarefind.config.study_file import name_of_data, read_study_file
from rarefind.data.checks import warnings_about
from rarefind.data.costs import read_costs
from rarefind.data.entity_hints import entity_hints
from rarefind.data.image_table import build_image_table, image_column, read_rows
from rarefind.data.sources import with_target
from rarefind.data.splits import Splits, Splitter
from rarefind.data.table import Table, build_table
from rarefind.decision.goal import Goal
from rarefind.decision.goal_settings import build_goal
from rarefind.errors import RarefindError
from rarefind.features.catalog import SOURCES
from rarefind.methods.toolkit import Toolkit
from rarefind.monitoring.bands import Subgroups
from rarefind.record.array_files import load_table
from rarefind.record.folder import StudyFolder
from rarefind.study.space_check import check_named_categories, check_space
from rarefind.study.subgroups import find_subgroups


@dataclass(frozen=True)
class Plan:
    settings: Settings
    name: str
    table: Table
    splits: Splits
    outer: list[Splits]
    goal: Goal
    space: Space
    notes: list[str]
    import_roots: list[str]
    backbones: dict[str, str]  # The digest of each one's weights.
    subgroups: dict[str, Subgroups]  # For the report.

    @property
    def call(self) -> CallSettings:
        given = self.settings.model_fields_set & CallSettings.model_fields.keys()
        return validated(CallSettings, self.settings.model_dump(include=given))

    def identity(self) -> dict[str, Any]:
        """The settings that a resumed study must share with the stored one."""
        return identity_of(self.settings, self.goal.metric, self.backbones)

    def folder(self) -> StudyFolder:
        if self.settings.study:
            return StudyFolder(self.settings.study)
        return StudyFolder(default_folder(self.name, self.identity(), self.table.fingerprints()))


def inspect_data(data: Any, y: Any, given: dict[str, Any]) -> dict[str, Any]:
    settings, data, test, _ = _gather(data, given)
    table, notes = read_table(data, y, test, settings)
    own = table.comparable()[: table.own_rows].T
    columns = [
        {
            "name": column.name,
            "type": column.kind,
            "distinct": int(pd.Series(values).nunique()),
            "missing": int(pd.isna(values).sum()),
        }
        for column, values in zip(table.columns, own, strict=True)
    ]
    if table.image_column and table.look_alikes is not None:
        distinct = len(set(table.look_alikes[: table.own_rows].tolist()))
        columns.append(
            {"name": table.image_column, "type": "image", "distinct": distinct, "missing": 0}
        )
    warnings = [*notes, *warnings_about(table), *entity_hints(table)]
    return {
        "data": table.overview(),
        "target": table.target,
        "columns": columns,
        "warnings": warnings,
    }


def _gather(data: Any, given: dict[str, Any]) -> tuple[Settings, Any, Any, list[Path]]:
    """The settings, the data, the test set, and the folders where plug-ins may be."""
    roots = [Path.cwd()]
    if is_study_file(data):
        roots.append(Path(data).resolve().parent)
        given = read_study_file(Path(data)) | {k: v for k, v in given.items() if v is not None}
        data = given["data"]
    test, metric = given.get("test"), given.get("metric")
    if callable(metric):
        metric = plugins.path_of(metric)
    named = {"data": _location(data), "test": _location(test), "metric": metric}
    return validated(Settings, given | named), data, test, roots


def checked_space(source: Any, roots: list[Path]) -> tuple[Space, list[str]]:
    """The space, and the folders in which its plug-ins are looked for."""
    if isinstance(source, str) and not _is_shipped(source):
        roots = [*roots, Path(source).expanduser().resolve().parent]
    import_roots = list(dict.fromkeys(map(str, roots)))
    plugins.add_import_roots(import_roots)
    space = load_space(source)
    if source != "default":  # Checking loads every library, which the usual run need not wait for.
        check_space(space)
    return space, import_roots


def plan_study(data: Any, y: Any, given: dict[str, Any], *, roots: Sequence[Path] = ()) -> Plan:
    plan = _plan(data, y, given, roots, None)
    for folder in _read_in_another_way(plan):
        with suppress(RarefindError):
            stored = _plan(data, y, given, roots, load_table(folder)[0])
            if stored.table.fingerprints() == folder.manifest()["fingerprints"]:
                return stored
    return plan


def _read_in_another_way(plan: Plan) -> Iterator[StudyFolder]:
    """Studies that may be this one, from a release that gave some cells another meaning."""
    own = plan.folder().path
    paths = [own] if plan.settings.study or own.exists() else own.parent.glob(f"{own.name[:-6]}*")
    for folder in map(StudyFolder, paths):
        if not folder.exists() or (manifest := folder.manifest())["format"] >= 4:
            continue
        has_its_settings = manifest["identity"] | {"metric": plan.goal.metric} == plan.identity()
        if has_its_settings and manifest["fingerprints"] != plan.table.fingerprints():
            yield folder


def _plan(
    data: Any, y: Any, given: dict[str, Any], roots: Sequence[Path], like: Table | None
) -> Plan:
    settings, data, test, own_roots = _gather(data, given)
    if isinstance(settings.costs, str):
        settings = settings.model_copy(update={"costs": read_costs(settings.costs, settings)})
    space, import_roots = checked_space(settings.space, [*own_roots, *roots])
    table, notes = read_table(data, y, test, settings, like)
    pyarrow.default_memory_pool().release_unused()  # It would keep as much as the file took.
    if table.image_column and settings.space == "default":
        settings, space = settings.model_copy(update={"space": "images"}), load_space("images")
    check_named_categories(space, table.columns)
    space = _with_features_for(space, table, settings)
    backbones: dict[str, str] = {}
    for name, searched in space.features.items():
        backbones |= SOURCES[name].weight_digests(searched, settings.weights)
    splitter = Splitter(table, settings, settings.seed)
    if settings.positive is None:
        settings = settings.model_copy(update={"positive": splitter.positive()})
    goal = build_goal(settings, settings.positive, table)
    splits = splitter.main()
    judged_source = data if test is None else test[0] if isinstance(test, tuple) else test
    return Plan(
        settings=settings.model_copy(update={"target": table.target}),
        name=settings.name or name_of_data(settings.data or "table"),
        table=table,
        splits=splits,
        outer=splitter.outer(splits, settings.nested) if settings.nested else [],
        goal=goal,
        space=space,
        notes=[
            *notes,
            *warnings_about(table),
            *entity_hints(table),
            *splitter.notes,
            *_cautions(space, table, splits),
        ],
        import_roots=import_roots,
        backbones=backbones,
        subgroups=find_subgroups(table, splits, settings, settings.by, judged_source),
    )


def _with_features_for(space: Space, table: Table, settings: Settings) -> Space:
    features = {}
    for name, source in SOURCES.items():
        given = space.features.get(name, Component({}))
        if searched := source.searched(given, table, settings, is_grid=space.grid):
            features[name] = searched
    return replace(space, features=features)


def read_table(
    data: Any, y: Any, test: Any, settings: Settings, like: Table | None = None
) -> tuple[Table, list[str]]:
    raw = read_rows(data, settings)
    raw = raw if y is None else with_target(raw, y, settings.target)
    parts = [(raw, data)]
    if isinstance(test, tuple):
        target = settings.target or raw.target
        parts.append((with_target(read_rows(test[0]), test[1], target), test[0]))
    elif test is not None:
        parts.append((read_rows(test, settings), test))
    if column := image_column(raw.frame, data, settings):
        return build_image_table(parts, column, settings, like)
    tested = parts[1][0] if test is not None else None
    return build_table(raw, settings, test=tested, like=like, cost_column=settings.cost_column)


def _cautions(space: Space, table: Table, splits: Splits) -> Iterator[str]:
    fewest = splits.training_counts(table).min(axis=0)
    rows = dict(zip(table.classes, fewest, strict=True))
    return Toolkit.for_space(space).cautions(rows, weighted=table.weights is not None)


def _is_shipped(space: Any) -> bool:
    return isinstance(space, str) and space in shipped_spaces()


def _location(data: Any) -> str | None:
    if not isinstance(data, str | os.PathLike):
        return None
    named = os.fspath(data).startswith(("example:", "openml:"))
    return os.fspath(data) if named else str(Path(data).expanduser().absolute())
