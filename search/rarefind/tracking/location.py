"""Where a study's MLflow store is. This module is light: it does not import MLflow."""

import os
import re
from pathlib import Path

from rarefind.errors import InputError

OFF = "none"
STORE_FOLDER = "rarefind-mlflow"
_SQLITE = "sqlite:///"
_HIDDEN = "***"
_PASSWORD = re.compile(r"(://[^:/@\s]*:)[^\s]*(@)")


def without_password(text: str) -> str:
    return _PASSWORD.sub(rf"\1{_HIDDEN}\2", text)


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def store_in(folder: Path) -> str:
    """The embedded store that the studies in a folder share."""
    return f"{_SQLITE}{folder.resolve() / STORE_FOLDER / 'mlflow.db'}"


def chosen_uri(given: str | None) -> str | None:
    """The given or the environment's URI, made absolute. None means the embedded store."""
    from_environment = os.environ.get("MLFLOW_TRACKING_URI")
    if not (uri := given or from_environment):
        return None
    if uri.lower() in (OFF, "false", "off"):
        return OFF
    if f":{_HIDDEN}@" in uri:
        if without_password(from_environment or "") != uri:
            raise InputError(
                f"The password for {uri} is not stored. Give the whole URI again, "
                "with --tracking-uri or in MLFLOW_TRACKING_URI."
            )
        return from_environment
    if file := sqlite_file(uri):
        return f"{_SQLITE}{file.expanduser().resolve()}"
    if uri.startswith("file:") or not re.match(r"[a-z][\w+]+://|databricks", uri):
        raise InputError(
            f"{without_password(uri)!r} is not an MLflow store. Use sqlite:///path/mlflow.db, "
            "a server's http(s) address, a database URI, or `none`."
        )
    return uri
