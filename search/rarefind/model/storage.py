"""The model file: a NumPy archive of arrays and one JSON document, with no pickle in it."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rarefind.arrays import Array
from rarefind.config import plugins
from rarefind.data.columns import KINDS, stored_column
from rarefind.data.profile import Profile
from rarefind.decision.calibration import Calibration
from rarefind.decision.rule import CutRule, OffsetRule
from rarefind.decision.truth import Costs
from rarefind.errors import InputError
from rarefind.features.catalog import SOURCES
from rarefind.features.preparation import Preparation
from rarefind.files import replacing
from rarefind.methods.catalog import STORED
from rarefind.methods.learners.foreign import Foreign, Sealed
from rarefind.model.members import FoldModel, Member
from rarefind.model.migrations import kernel_of_format_2, model_of_format_3
from rarefind.model.model import Model
from rarefind.model.reasons.baseline import Baseline

FORMAT = 4

# The names and fields of these classes are the format. Changing one needs a migration.
_CLASSES: list[type] = [Model, Profile, Baseline, Member, FoldModel, Preparation, Calibration]
_CLASSES += [CutRule, OffsetRule, Costs, *KINDS, *STORED]
_CLASSES += [kind for source in SOURCES.values() for kind in source.stored]
_KINDS = {kind.__name__: kind for kind in _CLASSES}


def save_model(model: Model, path: Path, import_roots: Sequence[str] = ()) -> None:
    _save(model, path, import_roots)


def save_members(members: list[Member], path: Path, import_roots: Sequence[str]) -> None:
    _save(members, path, import_roots)


def _save(model: Model | list[Member], path: Path, import_roots: Sequence[str]) -> None:
    writer = _Writer()
    document = {"format": FORMAT, "model": writer.write(model)}
    if writer.has_plugins:
        document["import_roots"] = list(import_roots)
    # Thousands of small entries are slow to write and read, so each dtype is one array.
    arrays: dict[str, Any] = {
        dtype: np.concatenate(parts) for dtype, parts in writer.arrays.items()
    }
    with replacing(path) as file:
        np.savez(file, document=np.frombuffer(json.dumps(document).encode(), np.uint8), **arrays)


def load_model(path: Path, *, trust: bool = False) -> Model:
    """Built-in learners are data. A plug-in is code, which runs only with `trust`."""
    if trust:
        return _load(path, Sealed.opened, with_import_roots=True)
    sealed: list[Sealed] = []
    model = _load(path, sealed.append)
    if sealed:
        modules = sorted(set().union(*(plugin.modules() for plugin in sealed)))
        raise InputError(
            f"{path} has a plug-in, so loading it would run code from: {', '.join(modules)}. "
            "If you trust the model and that code, give --trust, or in Python use "
            "rarefind.load(..., trust=True)."
        )
    return model


def load_members(path: Path) -> list[Member]:
    """From a model, or from `save_members`. It is for a search, which runs its plug-ins anyway."""
    found = _opened(path, Sealed.opened, with_import_roots=True)
    return found.members if isinstance(found, Model) else found


def load_sealed(path: Path) -> Model:
    """A model to change and save again. Its plug-ins are not opened, so it cannot predict."""
    return _load(path, lambda plugin: plugin)


def _load(
    path: Path, on_plugin: Callable[[Sealed], object], *, with_import_roots: bool = False
) -> Model:
    found = _opened(path, on_plugin, with_import_roots=with_import_roots)
    if not isinstance(found, Model):
        raise InputError(f"{path} is a part of a study, and not its model.")
    return found


def _opened(
    path: Path, on_plugin: Callable[[Sealed], object], *, with_import_roots: bool
) -> Model | list[Member]:
    damaged = InputError(f"{path} is not a rarefind model, or is damaged.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        document = json.loads(arrays.pop("document").tobytes())
    except OSError, ValueError, KeyError, EOFError, TypeError, RuntimeError, BadZipFile:
        raise damaged from None
    if document["format"] > FORMAT:
        raise InputError(f"{path} was written by a newer rarefind. Upgrade to open it.")
    if with_import_roots:
        plugins.add_import_roots(document.get("import_roots", []))
    try:
        return _read(document["model"], arrays, on_plugin)
    except KeyError:
        raise damaged from None


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, list[Array]] = {}
        self.has_plugins = False
        self._filled: dict[str, int] = {}
        self._starts: dict[tuple[str, bytes], int] = {}

    def _place(self, flat: Array) -> int:
        """Where it starts. Equal arrays, such as the members' fitted features, are stored once."""
        dtype = flat.dtype.name
        if (key := (dtype, hashlib.sha256(flat.data).digest())) not in self._starts:
            self._starts[key] = self._filled.get(dtype, 0)
            self._filled[dtype] = self._starts[key] + flat.size
            self.arrays.setdefault(dtype, []).append(flat)
        return self._starts[key]

    def write(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            dtype, start = value.dtype.name, self._place(value.ravel())
            return {"kind": "array", "dtype": dtype, "start": start, "shape": value.shape}
        if hasattr(value, "indptr"):
            parts = self.write([value.data, value.indices, value.indptr])
            return {"kind": "sparse", "content": parts, "shape": value.shape}
        if isinstance(value, Foreign):
            return self.write(value.sealed)
        if isinstance(value, Sealed):
            self.has_plugins = True
            details = {"columns": value.columns, "libraries": value.libraries}
            return {"kind": "skops", "content": self.write(value.content), **details}
        if isinstance(value, list):
            return [self.write(item) for item in value]
        if isinstance(value, dict):
            return {"kind": "json", "content": value}
        if (kind := type(value).__name__) in _KINDS:
            return {"kind": kind} | {
                f".{field.name}": self.write(getattr(value, field.name)) for field in fields(value)
            }
        return value


def _read(value: Any, arrays: Mapping[str, Array], on_plugin: Callable[[Sealed], object]) -> Any:
    read = partial(_read, arrays=arrays, on_plugin=on_plugin)
    if isinstance(value, list):
        return [read(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value["kind"] == "array":
        flat = arrays[value["dtype"]][value["start"] :]
        return flat[: int(np.prod(value["shape"]))].reshape(value["shape"])
    if value["kind"] == "json":
        return value["content"]
    if value["kind"] == "sparse":
        return _sparse(read(value["content"]), value["shape"])
    if value["kind"] == "skops":
        return on_plugin(
            Sealed(read(value["content"]), value.get("columns"), value.get("libraries", []))
        )
    parts = {name[1:]: read(part) for name, part in value.items() if name != "kind"}
    if "paired_classes" in parts:
        return kernel_of_format_2(**parts)
    if "image_column" in parts:
        return model_of_format_3(**parts)
    if value["kind"] == "Column":  # Up to format 3, one class served every kind.
        return stored_column(**parts)
    return _KINDS[value["kind"]](**parts)


def _sparse(parts: list[Array], shape: list[int]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(tuple(parts), tuple(shape))
    matrix.check_format()  # Its compiled products check no bounds.
    return matrix
