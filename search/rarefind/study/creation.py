"""Create a study's folder, or make sure that a stored study is the one being asked for."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rarefind.config import plugins
from rarefind.config.identity import differences
from rarefind.config.settings import CallSettings, Settings, validated
from rarefind.config.space import shipped_spaces
from rarefind.data.splits import Splits
from rarefind.data.table import Table
from rarefind.errors import InputError
from rarefind.files import write_json
from rarefind.record.array_files import load_table, save_table
from rarefind.record.folder import FORMAT, StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.trial import complete
from rarefind.study.plan import Plan, read_table
from rarefind.tracking.location import without_password

_STARTS = 5


def create(folder: StudyFolder, plan: Plan) -> None:
    for fold, splits in enumerate(plan.outer):
        folder.outer(fold).path.mkdir(parents=True, exist_ok=True)
        _create(folder.outer(fold), plan, splits, plan.settings.model_copy(update={"nested": None}))
    _create(folder, plan, plan.splits, plan.settings)


def _create(folder: StudyFolder, plan: Plan, splits: Splits, settings: Settings) -> None:
    fingerprints = plan.table.fingerprints()
    Journal.create(folder.journal_file, plan.goal.sign)
    manifest = {
        "format": FORMAT,
        "id": uuid.uuid4().hex,
        "name": plan.name,
        "metric": plan.goal.metric,
        "sign": plan.goal.sign,
        "settings": settings.model_dump(exclude={*CallSettings.model_fields, "study"})
        | {"space": settings.space if isinstance(settings.space, str) else "custom"},
        "identity": plan.identity(),
        "budget": {},
        "space": plan.space.written(),
        "space_name": _space_name(plan),
        "is_outer": splits is not plan.splits,
        "backbones": plan.backbones,
        "import_roots": plan.import_roots,
        "plugin_files": plugins.local_sources(
            (learner.plugin for learner in plan.space.learners.values()), plan.import_roots
        ),
        "data": plan.table.overview(),
        "folds": len(splits),
        "fingerprint": hashlib.sha256(json.dumps(fingerprints).encode()).hexdigest()[:16],
        "fingerprints": fingerprints,
        "files": {path: _digest(path) for path in _source_files(settings)},
        "warnings": plan.notes,
        "table": save_table(folder, plan.table, splits),
    }
    write_json(folder.manifest_file, manifest)


def _space_name(plan: Plan) -> str:
    source = plan.settings.space
    if isinstance(source, str) and source in shipped_spaces():
        return source
    name = Path(source).stem if isinstance(source, str) else "custom"
    return f"{name}-{hashlib.sha256(json.dumps(plan.space.written()).encode()).hexdigest()[:4]}"


def require_same_study(folder: StudyFolder, plan: Plan) -> None:
    manifest, wanted = folder.manifest(), plan.identity()
    _require_same_data(folder, plan.table, differences(manifest["identity"], wanted))
    if plan.table.image_paths is not None:  # The same images may be in another place by now.
        for each in folder.with_outer():
            table, splits = load_table(each)
            if not np.array_equal(table.image_paths, plan.table.image_paths):  # type: ignore[arg-type]
                save_table(each, replace(table, image_paths=plan.table.image_paths), splits)


def require_unchanged_files(folder: StudyFolder) -> None:
    """A study resumes from its own copy of the rows, which must not hide an edit of the file."""
    manifest = folder.manifest()
    settings = validated(Settings, manifest["settings"])
    now = {path: _digest(path) for path in _source_files(settings)}
    rereadable = settings.data and (settings.test or not manifest["table"]["test_rows"])
    if rereadable and now.keys() == manifest["files"].keys() and now != manifest["files"]:
        _require_same_data(
            folder, read_table(settings.data, None, settings.test, settings)[0], iter(())
        )


def call_settings(folder: StudyFolder, given: CallSettings) -> CallSettings:
    """This call's budget and resources: those given, over those of the last call."""
    earlier = folder.manifest()["budget"] if folder.exists() else {}
    changes = given.model_dump(include=given.model_fields_set)
    if {"trials", "time"} & changes.keys():
        earlier |= {"trials": None, "time": None}
    if not Path(earlier.get("weights") or "").exists():  # A moved study tries the hub.
        earlier["weights"] = None
    if given.address and "workers" not in changes:
        earlier["workers"] = None
    return validated(CallSettings, earlier | changes)


def remember(folder: StudyFolder, call: CallSettings) -> None:
    """The cluster is left out: it is joined only when it is asked for."""
    budget = call.model_dump(exclude={"address", "start_from", "verbose"})
    if call.address:
        del budget["workers"]
    budget["tracking_uri"] = call.tracking_uri and without_password(call.tracking_uri)
    budget["weights"] = call.weights and str(Path(call.weights).expanduser().absolute())
    starts = {"starts": best_settings(StudyFolder(call.start_from))} if call.start_from else {}
    write_json(folder.manifest_file, folder.manifest() | {"budget": budget} | starts)


def best_settings(folder: StudyFolder) -> list[dict[str, Any]]:
    """Those of a study's best trials, and of the members of its model."""
    sign = folder.manifest()["sign"]
    ranked = sorted(complete(Journal(folder.journal_file).trials()), key=lambda t: t.rank(sign))
    if not ranked:
        raise InputError(f"The study in {folder.path} has no complete trial to start from.")
    result = folder.result()
    members = {member["trial"] for member in result["model"]["members"]} if result else set()
    return [t.params for place, t in enumerate(ranked) if place < _STARTS or t.number in members]


def _require_same_data(folder: StudyFolder, table: Table, settings_changes: Iterator[str]) -> None:
    manifest = folder.manifest()
    before, after = manifest["fingerprints"], table.fingerprints()
    changes = list(settings_changes)
    if (rows := manifest["data"]["rows"]) != table.own_rows:
        changes.append(f"the data had {rows:,} rows and now has {table.own_rows:,}")
    elif (rows := manifest["table"]["test_rows"]) != table.test_rows:
        changes.append(f"the test set had {rows:,} rows and now has {table.test_rows:,}")
    else:
        if (target := manifest["table"]["target"]) != table.target:
            changes.append(f"`target` was {target!r} and is now {table.target!r}")
        changes += [f"{part} is gone" for part in before if part not in after]
        changes += [f"{part} is new" for part in after if part not in before]
        changes += [
            f"the data changed in {p}" for p in before if after.get(p, before[p]) != before[p]
        ]
    if changes:
        more = f"; and {len(changes) - 4} more" if len(changes) > 4 else ""
        raise InputError(
            f"The study in {folder.path} cannot resume: {'; '.join(changes[:4])}{more}. "
            "Undo the change, or give --study a new folder. With --start-from and this folder, "
            "the new study tries this one's best trials first."
        )


def _source_files(settings: Settings) -> list[str]:
    return [path for path in (settings.data, settings.test) if path and Path(path).exists()]


def _digest(path: str) -> str:
    """Of a file's content, or of the names and sizes in a folder."""
    if Path(path).is_dir():
        files = sorted(file for file in Path(path).rglob("*") if file.is_file())
        listing = [(str(file.relative_to(path)), file.stat().st_size) for file in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
