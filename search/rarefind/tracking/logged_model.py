"""Log the delivered model as an MLflow pyfunc that carries its own code."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

import mlflow.pyfunc
from mlflow.entities import LoggedModel, LoggedModelOutput, Metric
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

import rarefind
from rarefind import offline
from rarefind.files import read_json
from rarefind.record.documents import Interface
from rarefind.record.folder import StudyFolder
from rarefind.tracking import pyfunc
from rarefind.tracking.in_force import (
    IN_FORCE,
    REPLACED,
    REPLACED_NOTE,
    REVISION_TAG,
    STATUS_TAG,
    InForce,
)
from rarefind.tracking.run_data import NOTE_TAG, safe_name
from rarefind.tracking.store import Store

_TIMEOUT, _UPLOAD_SECONDS = "MLFLOW_HTTP_REQUEST_TIMEOUT", 600
_LOADER = "rarefind_loader"
_LABEL_TYPES = {bool: "boolean", int: "long", float: "double"}
# rarefind itself is on no package index, so the model holds a copy of its code instead.
_REQUIREMENTS = (
    *("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "xgboost", "skops"),
    *("chardet", "lazy-loader", "ruamel.yaml"),
)


@dataclass(frozen=True)
class Logged:
    source: str  # As the registry names it.
    uri: str  # As a user loads it.
    model_id: str | None = None  # A server before MLflow 3 has none.

    def is_source_of(self, version: ModelVersion) -> bool:
        return self.source.rpartition("/")[2] in (version.source or "").split("/")


class RunModels:
    """The models of a study's run. Earlier ones stay, since they may be in use."""

    def __init__(self, store: Store, experiment: str, run: str, folder: StudyFolder) -> None:
        self._store, self._client = store, store.client
        self._experiment, self._run, self._folder = experiment, run, folder

    def log(self, study: str, current: InForce, scores: list[Metric]) -> Logged:
        """Make the model in force the newest, which is the one that MLflow's pages link to."""
        try:
            found = self._client.search_logged_models(
                [self._experiment], f"source_run_id = '{self._run}'"
            )
        except MlflowException as error:
            if error.error_code != "ENDPOINT_NOT_FOUND":
                raise
            return self._log_as_artifacts(current)
        models = sorted(found, key=lambda model: model.creation_timestamp)
        newest = models.pop() if models and _is_in_force(models[-1], current) else None
        for model in models:
            self._retire(model)
        tags = current.tags | {STATUS_TAG: IN_FORCE, NOTE_TAG: current.description}
        if newest is None:
            name = f"{safe_name(study)}-{len(models) + 1}"
            newest = self._client.create_logged_model(self._experiment, name, self._run, tags)
        elif not tags.items() <= newest.tags.items():
            self._client.set_logged_model_tags(newest.model_id, tags)
        self._complete(newest, scores)
        # In a SQLite store the model's own folder loads with no tracking URI set.
        place = urlsplit(newest.artifact_location)
        is_local = self._store.file and place.scheme == "file"
        uri = url2pathname(place.path) if is_local else newest.model_uri
        return Logged(newest.model_uri, uri, newest.model_id)

    def _complete(self, model: LoggedModel, scores: list[Metric]) -> None:
        """Take the steps that are left, so that an upload that was cut needs no deleting."""
        client, model_id = self._client, model.model_id
        if model.status != "READY":
            with self._saved(model_id) as path:
                client.log_model_artifacts(model_id, path)
            client.finalize_logged_model(model_id, "READY")
        if not model.metrics:
            own = [Metric(m.key, m.value, m.timestamp, m.step, model_id) for m in scores]
            client.log_batch(self._run, own, synchronous=True)
        outputs = client.get_run(self._run).outputs
        linked = [output.model_id for output in outputs.model_outputs] if outputs else []
        if model_id not in linked:
            step = max((score.step for score in scores), default=0)
            client.log_outputs(self._run, [LoggedModelOutput(model_id, step)])

    def _retire(self, model: LoggedModel) -> None:
        if model.status == "PENDING":
            self._client.finalize_logged_model(model.model_id, "FAILED")
        if model.tags.get(STATUS_TAG) != REPLACED:
            note = f"{REPLACED_NOTE}\n\n{model.tags.get(NOTE_TAG, '')}"
            tags = {STATUS_TAG: REPLACED, NOTE_TAG: note}
            self._client.set_logged_model_tags(model.model_id, tags)

    def _log_as_artifacts(self, current: InForce) -> Logged:
        """For a server that has no logged models: MLflow 2, and some hosted ones."""
        rules = len(read_json(self._folder.decisions_file, []))
        name = f"model-{current.tags[REVISION_TAG]}-{rules}"
        with self._saved(None) as path:
            self._client.log_artifacts(self._run, path, name)
        return Logged(uri := f"runs:/{self._run}/{name}", uri)

    @contextmanager
    def _saved(self, model_id: str | None) -> Iterator[str]:
        """A folder to upload. Meanwhile the server has time to pass a large model on."""
        manifest, interface = self._folder.manifest(), self._folder.finished_result()["interface"]
        plugins = [path for path in manifest["plugin_files"] if Path(path).exists()]
        patience = {_TIMEOUT: str(max(int(os.environ.get(_TIMEOUT, 0)), _UPLOAD_SECONDS))}
        with tempfile.TemporaryDirectory() as scratch, offline.environment(patience):
            mlflow.pyfunc.save_model(
                path := str(Path(scratch, "model")),
                loader_module=_LOADER,
                data_path=str(self._folder.model_file),
                code_paths=[*_own_code(Path(scratch)), *plugins],
                mlflow_model=Model(run_id=self._run, model_id=model_id),
                signature=_signature(interface),
                pip_requirements=_requirements(interface),
            )
            yield path


def _is_in_force(model: LoggedModel, current: InForce) -> bool:
    """A model that an earlier release logged has its revision, but no goal."""
    keys = (REVISION_TAG, "goal") if "goal" in model.tags else (REVISION_TAG,)
    return all(model.tags.get(key) == current.tags[key] for key in keys)


def _own_code(scratch: Path) -> list[str]:
    """As one archive, since a server takes a request for each file."""
    package = Path(rarefind.__file__).parent
    with ZipFile(archive := scratch / pyfunc.ARCHIVE, "w", strict_timestamps=False) as code:
        for file in sorted(package.rglob("*")):
            if "__pycache__" not in file.parts:
                code.write(file, file.relative_to(package.parent))
    return [str(archive), shutil.copyfile(pyfunc.__file__, str(scratch / f"{_LOADER}.py"))]


def _requirements(interface: Interface) -> list[str]:
    return [*map(_pinned, dict.fromkeys([*_REQUIREMENTS, *interface.get("requirements", [])]))]


def _pinned(name: str) -> str:
    """No index has a build such as `2.13.0+cpu`, and a machine that only syncs may lack torch."""
    try:
        return f"{name}=={metadata.version(name).partition('+')[0]}"
    except metadata.PackageNotFoundError:
        return name


def _signature(interface: Interface) -> ModelSignature:
    """Inputs are of any type, and the model checks them.

    MLflow would refuse whole numbers in a `double` column, and gaps in a `long` one.
    """
    kinds = {type(label) for label in interface["classes"]}
    label_type = _LABEL_TYPES.get(kinds.pop(), "string") if len(kinds) == 1 else "string"
    outputs = interface["outputs"]
    types = [label_type] + ["double"] * (len(outputs) - 1)
    if interface.get("image_column"):
        types[-1] = "string"
    inputs = [ColSpec(AnyType(), name) for name in interface["inputs"]]
    inputs += [ColSpec(AnyType(), name, False) for name in interface.get("optional_inputs", [])]
    return ModelSignature(
        inputs=Schema([*inputs]),
        outputs=Schema(list(map(ColSpec, types, outputs))),
        params=ParamSchema(
            [ParamSpec("allow_shift", "boolean", False), ParamSpec("reasons", "long", 0)]
        ),
    )
