"""Make a SQLite store, and keep the embedded one usable when it moves or MLflow changes."""

import sqlite3
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mlflow.db
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.version import VERSION

from rarefind.tracking.location import STORE_FOLDER, is_embedded, sqlite_uri
from rarefind.tracking.run_data import MODEL_TAG

# The schemas that rarefind's own SQL is tested against.
KNOWN_REVISIONS = {"a8f7c2d654e9"}  # MLflow 3.19
_COLUMNS_WITH_URIS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def prepare(file: Path) -> Path:
    """The file to open: this one, unless it is an embedded store that this MLflow cannot read."""
    if not file.exists():
        _create(file)
    elif is_embedded(file) and not _upgrade(file):
        _create(file := file.with_name(f"mlflow-{VERSION}.db"))
    if allows_sql(file):
        _follow_a_move(file)
    return file


def allows_sql(file: Path) -> bool:
    return is_embedded(file) and _revision(file) in KNOWN_REVISIONS


def artifact_root(file: Path) -> str:
    return (file.parent / "artifacts").as_uri()


def is_left_behind(artifact_location: str, file: Path) -> bool:
    """Whether an experiment still keeps its files where the embedded store was before a move."""
    is_ours = is_embedded(file) and artifact_location.endswith(f"/{STORE_FOLDER}/artifacts")
    return is_ours and artifact_location != artifact_root(file)


def connect(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=30))


def _revision(file: Path) -> str:
    with connect(file) as database:
        return str(database.execute("SELECT version_num FROM alembic_version").fetchone()[0])


@contextmanager
def _draft(file: Path) -> Iterator[Path]:
    """MLflow's migrations are not atomic, so they run on another file, one process at a time."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(f"{file}.lock"),
        tempfile.TemporaryDirectory(".partial", dir=file.parent) as scratch,
    ):
        yield Path(scratch, file.name)


def _create(file: Path) -> None:
    with _draft(file) as draft:
        if not file.exists():
            MlflowClient(sqlite_uri(draft)).search_experiments()
            draft.replace(file)
            if is_embedded(file):
                _note_as_readable(file)


def _upgrade(file: Path) -> bool:
    """Bring the store to the installed MLflow's schema. False if the store is the newer side."""
    with suppress(FileNotFoundError):
        if _note_file(file).read_text() == _note(file):
            return True
    with suppress(PermissionError), _draft(file) as draft:  # A read-only copy stays as it is.
        _copy(file, draft)
        try:
            mlflow.db.upgrade.main([sqlite_uri(draft)], standalone_mode=False)
        except Exception:
            traceback.print_exc()
            return False
        if (before := _revision(file)) != _revision(draft):
            _copy(file, file.with_name(f"{file.name}.{before}.backup"))
            _copy(draft, file)
        _note_as_readable(file)
    return True


def _copy(source: Path, target: Path) -> None:
    """In one transaction, and so that other processes' open connections stay valid."""
    with connect(source) as reader, connect(target) as writer:
        reader.backup(writer)


def _note_as_readable(file: Path) -> None:
    _note_file(file).write_text(_note(file))


def _note_file(file: Path) -> Path:
    return file.with_suffix(".version")


def _note(file: Path) -> str:
    return f"MLflow {VERSION} reads revision {_revision(file)}\n"


def _follow_a_move(file: Path) -> None:
    """MLflow keeps absolute paths to its files, and its client cannot change them."""
    now = artifact_root(file)
    # A read-only copy stays as it is.
    with suppress(sqlite3.OperationalError), connect(file) as database, database:
        places = database.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall()
        for before in (place for (place,) in places if is_left_behind(place, file)):
            for table, column in _COLUMNS_WITH_URIS:
                database.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (before, now)
                )
            database.execute(
                "UPDATE tags SET value = replace(value, ?, ?) WHERE key = ?",
                [*(url2pathname(urlsplit(uri).path) for uri in (before, now)), MODEL_TAG],
            )
