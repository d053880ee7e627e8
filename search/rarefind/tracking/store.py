"""Open an MLflow store, creating a SQLite one in a way that survives a crash and a race."""

import gzip
import sqlite3
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.version import VERSION

from rarefind.features.images.feature_cache import cache_folder
from rarefind.files import replacing
from rarefind.tracking.location import sqlite_file
from rarefind.tracking.relocation import follow_a_move


@dataclass(frozen=True)
class Store:
    uri: str
    client: MlflowClient
    file: Path | None  # Where it is SQLite.

    def experiment_id(self, name: str) -> str:
        """The experiment of this name. One that was deleted stays deleted."""
        from mlflow.exceptions import MlflowException

        if (found := self.client.get_experiment_by_name(name)) is None:
            artifacts = (self.file.parent / "artifacts").as_uri() if self.file else None
            try:
                # The tag makes the UI open on the table of runs.
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return self.client.create_experiment(name, artifacts, tags)
            except MlflowException:  # Another study may have just made it.
                if (found := self.client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage != "active":
            return self.experiment_id(f"{name} (new)")
        return found.experiment_id


def open_store(uri: str) -> Store:
    if file := sqlite_file(uri):
        (follow_a_move if file.exists() else _create)(file)
    return Store(uri, MlflowClient(uri), file)


def _create(file: Path) -> None:
    """MLflow's migrations are not atomic, so they run on another file that is then renamed."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        if not file.exists():
            for leftover in file.parent.glob(f"{file.name}.partial*"):
                leftover.unlink()
            _make_empty(partial := file.with_name(f"{file.name}.partial"))
            with closing(sqlite3.connect(partial)) as database, database:
                default = (file.parent / "artifacts" / "0").as_uri()
                database.execute("UPDATE experiments SET artifact_location = ?", (default,))
            partial.replace(file)


def _make_empty(file: Path) -> None:
    """The migrations take a second, so their result is kept for each release of MLflow."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    cached = cache_folder().with_name("mlflow") / f"empty-{VERSION}.db.gz"
    with suppress(OSError, EOFError, zlib.error):  # Gzip's checksum catches a damaged copy.
        file.write_bytes(gzip.decompress(cached.read_bytes()))
        return
    SqlAlchemyStore(f"sqlite:///{file}", file.parent.as_uri()).engine.dispose()
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with replacing(cached, durable=False) as copy:
            copy.write(gzip.compress(file.read_bytes(), 1))
