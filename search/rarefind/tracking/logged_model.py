"""Log the delivered model as an MLflow pyfunc that carries its own code."""

import shutil
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

import mlflow.pyfunc
import mlflow.utils.environment
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

import rarefind
from rarefind.record.folder import StudyFolder
from rarefind.tracking import pyfunc
from rarefind.tracking.store import Store

_REVISION_TAG = "rarefind.revision"
_LOADER = "rarefind_loader"
_LABEL_TYPES = {bool: "boolean", int: "long", float: "double"}
# rarefind itself is on no package index, so the model holds a copy of its code instead.
_REQUIREMENTS = (
    *("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "xgboost", "skops"),
    *("chardet", "lazy-loader", "ruamel.yaml"),
)
# The pins are read from what is installed. Checking them against it reads every package's list
# of files, which is most of the time that saving takes.
vars(mlflow.utils.environment)["warn_dependency_requirement_mismatches"] = lambda *_, **__: None


def log_model(
    store: Store, experiment: str, run: str, folder: StudyFolder, result: dict[str, Any]
) -> dict[str, str]:
    """Log this revision of the model unless it is there. Earlier ones stay: they may be in use."""
    client, revision = store.client, result["model"]["revision"]
    logged: LoggedModel | None = None
    for earlier in client.search_logged_models([experiment], f"source_run_id = '{run}'"):
        if earlier.status != "READY":
            client.delete_logged_model(earlier.model_id)
        elif earlier.tags.get(_REVISION_TAG) == revision:
            logged = earlier
    if logged is None:
        logged = client.create_logged_model(experiment, "model", run, {_REVISION_TAG: revision})
        plugins = [path for path in folder.manifest()["plugin_files"] if Path(path).exists()]
        with tempfile.TemporaryDirectory() as scratch:
            mlflow.pyfunc.save_model(
                path := str(Path(scratch, "model")),
                loader_module=_LOADER,
                data_path=str(folder.model_file),
                code_paths=[*_own_code(Path(scratch)), *plugins],
                mlflow_model=Model(run_id=run, model_id=logged.model_id),
                signature=_signature(result["interface"]),
                pip_requirements=_requirements(result["interface"]),
            )
            client.log_model_artifacts(logged.model_id, path)
        client.log_outputs(run, [LoggedModelOutput(logged.model_id, 0)])
        client.finalize_logged_model(logged.model_id, "READY")
    # In a SQLite store the model's own folder loads with no tracking URI set.
    place = urlsplit(logged.artifact_location)
    uri = url2pathname(place.path) if store.file and place.scheme == "file" else logged.model_uri
    return {"model_uri": uri, "model_id": logged.model_id}


def _own_code(scratch: Path) -> list[str]:
    """As one archive, since a server takes a request for each file."""
    package = Path(rarefind.__file__).parent
    with ZipFile(archive := scratch / pyfunc.ARCHIVE, "w", strict_timestamps=False) as code:
        for file in sorted(package.rglob("*")):
            if "__pycache__" not in file.parts:
                code.write(file, file.relative_to(package.parent))
    return [str(archive), shutil.copyfile(pyfunc.__file__, str(scratch / f"{_LOADER}.py"))]


def register(store: Store, name: str, run: str, model_id: str, revision: str) -> str:
    """The version that this revision has in the registry, where it is added if need be."""
    client = store.client
    for version in client.search_model_versions(f"run_id = '{run}'"):
        if version.name == name and version.tags.get(_REVISION_TAG) == revision:
            return str(version.version)
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    mlflow.set_tracking_uri(store.uri)  # A SQL registry looks the model up in the global store.
    created = client.create_model_version(
        name, f"models:/{model_id}", run, {_REVISION_TAG: revision}, model_id=model_id
    )
    return str(created.version)


def _requirements(interface: dict[str, Any]) -> list[str]:
    return [*map(_pinned, dict.fromkeys([*_REQUIREMENTS, *interface.get("requirements", [])]))]


def _pinned(name: str) -> str:
    """No index has a build such as `2.13.0+cpu`, and a machine that only syncs may lack torch."""
    try:
        return f"{name}=={metadata.version(name).partition('+')[0]}"
    except metadata.PackageNotFoundError:
        return name


def _signature(interface: dict[str, Any]) -> ModelSignature:
    """Inputs are of any type, and the model checks them.

    MLflow would refuse whole numbers in a `double` column, and gaps in a `long` one.
    """
    kinds = {type(label) for label in interface["classes"]}
    label_type = _LABEL_TYPES.get(kinds.pop(), "string") if len(kinds) == 1 else "string"
    outputs = interface["outputs"]
    types = [label_type] + ["double"] * (len(outputs) - 1)
    if interface.get("image_column"):
        types[-1] = "string"
    return ModelSignature(
        inputs=Schema([ColSpec(AnyType(), name) for name in interface["inputs"]]),
        outputs=Schema(list(map(ColSpec, types, outputs))),
    )
