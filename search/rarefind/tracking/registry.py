"""A study's versions in MLflow's model registry."""

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from rarefind.tracking.in_force import IN_FORCE, REPLACED, REPLACED_NOTE, STATUS_TAG, InForce
from rarefind.tracking.logged_model import Logged
from rarefind.tracking.store import Store

_HEADLINE_SCORES = ("holdout_f1", "holdout_precision", "holdout_recall", "holdout_cost")


def versions_of(store: Store, run: str) -> list[ModelVersion]:
    return list(store.client.search_model_versions(f"run_id = '{run}'"))


def mark_versions(store: Store, versions: list[ModelVersion], model: Logged | None) -> None:
    """Tag those of this model as in force, and all others as replaced."""
    for version in versions:
        status = IN_FORCE if model and model.is_source_of(version) else REPLACED
        if version.tags.get(STATUS_TAG) != status:
            about = (version.description or "").removeprefix(REPLACED_NOTE).strip()
            if status == REPLACED:
                about = f"{REPLACED_NOTE}\n\n{about}"
            store.client.update_model_version(version.name, version.version, about)
            store.client.set_model_version_tag(version.name, version.version, STATUS_TAG, status)


def register(store: Store, name: str, run: str, model: Logged, current: InForce) -> str:
    """Add the model under this name, and return its version."""
    try:
        store.client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    scores = {
        key: f"{current.metrics[key]:.4g}" for key in _HEADLINE_SCORES if key in current.metrics
    }
    mlflow.set_tracking_uri(store.uri)  # A SQL registry looks the model up in the global store.
    created = store.client.create_model_version(
        name,
        model.source,
        run,
        {STATUS_TAG: IN_FORCE} | current.tags | scores,
        description=current.description,
        model_id=model.model_id,
    )
    return str(created.version)
