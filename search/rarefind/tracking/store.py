"""An open MLflow store, whether SQLite, another database or a server."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from rarefind.tracking import sqlite_store
from rarefind.tracking.location import sqlite_file, sqlite_uri
from rarefind.tracking.run_data import PARENT_TAG, ROLE_TAG


@dataclass(frozen=True)
class Store:
    uri: str
    client: MlflowClient
    file: Path | None  # Where it is SQLite.

    def experiment_id(self, name: str) -> str:
        return self.experiment(name).experiment_id

    def experiment(self, name: str, tags: Mapping[str, str] | None = None) -> Experiment:
        """The experiment of this name, made with these tags if need be."""
        if self.uri.startswith("databricks") and not name.startswith("/"):
            name = f"/Shared/rarefind {name.replace('/', '_')}"  # There, a name is a path.
        found = self.client.get_experiment_by_name(name) or self._create(name, tags or {})
        is_stranded = self.file and sqlite_store.is_left_behind(found.artifact_location, self.file)
        if is_stranded or found.lifecycle_stage != "active":  # A deleted one stays deleted.
            return self.experiment(f"{name} (new)", tags)
        return found

    def _create(self, name: str, tags: Mapping[str, str]) -> Experiment:
        artifacts = sqlite_store.artifact_root(self.file) if self.file else None
        opens_on_its_runs = {"mlflow.experimentKind": "custom_model_development"}
        try:
            created = self.client.create_experiment(name, artifacts, {**opens_on_its_runs, **tags})
        except MlflowException:
            if made_meanwhile := self.client.get_experiment_by_name(name):
                return made_meanwhile
            raise
        return self.client.get_experiment(created)

    def discard(self, run_id: str) -> None:
        """Remove a run that was made twice, as when a stalled server carries out a lost call.

        A member of a team server may not delete, so there it is only taken out of its study.
        """
        try:
            self.client.delete_run(run_id)
        except MlflowException:
            for tag in (PARENT_TAG, ROLE_TAG):
                with suppress(MlflowException):  # A study's run has no parent.
                    self.client.delete_tag(run_id, tag)
            self.client.update_run(run_id, "KILLED", "empty duplicate")


def open_store(uri: str) -> Store:
    file = sqlite_file(uri)
    if file and (usable := sqlite_store.prepare(file)) != file:
        uri, file = sqlite_uri(usable), usable
    return Store(uri, MlflowClient(uri), file)
