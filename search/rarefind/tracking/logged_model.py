"""Log the delivered model as an MLflow pyfunc that carries its own code."""

import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mlflow.pyfunc
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

import rarefind
from rarefind.record.folder import StudyFolder
from rarefind.tracking.store import Store

_REVISION_TAG = "rarefind.revision"
_LABEL_TYPES = {bool: "boolean", int: "long", float: "double"}
# rarefind itself is on no package index, so the model holds a copy of its code instead.
_REQUIREMENTS = (
    *("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "xgboost", "skops"),
    *("charset-normalizer", "lazy-loader", "ruamel.yaml"),
)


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
                loader_module="rarefind.tracking.pyfunc",
                data_path=str(folder.model_file),
                code_paths=[str(Path(rarefind.__file__).parent), *plugins],
                mlflow_model=Model(run_id=run, model_id=logged.model_id),
                signature=_signature(result["interface"]),
                pip_requirements=[f"{name}=={metadata.version(name)}" for name in _REQUIREMENTS],
            )
            client.log_model_artifacts(logged.model_id, path)
        client.log_outputs(run, [LoggedModelOutput(logged.model_id, 0)])
        client.finalize_logged_model(logged.model_id, "READY")
    # In a SQLite store the model's own folder loads with no tracking URI set.
    place = urlsplit(logged.artifact_location)
    uri = url2pathname(place.path) if store.file and place.scheme == "file" else logged.model_uri
    return {"model_uri": uri, "model_id": logged.model_id}


def _signature(interface: dict[str, Any]) -> ModelSignature:
    """Inputs are of any type, and the model checks them.

    MLflow would refuse whole numbers in a `double` column, and gaps in a `long` one.
    """
    kinds = {type(label) for label in interface["classes"]}
    label_type = _LABEL_TYPES.get(kinds.pop(), "string") if len(kinds) == 1 else "string"
    prediction, *probabilities = interface["outputs"]
    return ModelSignature(
        inputs=Schema([ColSpec(AnyType(), name) for name in interface["inputs"]]),
        outputs=Schema(
            [ColSpec(label_type, prediction), *(ColSpec("double", n) for n in probabilities)]
        ),
    )
