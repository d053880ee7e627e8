"""Mend an embedded store that was moved or copied: MLflow keeps absolute paths to its files."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rarefind.tracking.location import STORE_FOLDER

_COLUMNS_WITH_URIS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def follow_a_move(file: Path) -> None:
    # A read-only copy stays as it is.
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect(file, timeout=30)) as database,
        database,
    ):
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        (default,) = database.execute(query).fetchone() or ("",)
        before, now = default.removesuffix("/0"), (file.parent / "artifacts").as_uri()
        ending = f"/{STORE_FOLDER}/artifacts"
        if before != now and before.endswith(ending) and now.endswith(ending):
            for table, column in _COLUMNS_WITH_URIS:
                database.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (before, now)
                )
            database.execute(
                "UPDATE tags SET value = replace(value, ?, ?) WHERE key = 'rarefind.model'",
                [url2pathname(urlsplit(uri).path) for uri in (before, now)],
            )
