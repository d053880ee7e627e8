"""Where a study's MLflow store is. This module is light: it does not import MLflow."""

import os
import re
from pathlib import Path

from rarefind.config.yes_no import yes_or_no
from rarefind.errors import InputError
from rarefind.tracking.sharing import in_a_cluster_job, network_file_system

OFF = "none"
STORE_FOLDER = "rarefind-mlflow"
_SQLITE = "sqlite:///"
_HIDDEN = "***"
_PASSWORD = re.compile(r"(://[^:/@\s]*:)[^\s]*(?=@)|([?&](?:password|pwd)=)[^&\s]*", re.I)


def without_password(text: str) -> str:
    return _PASSWORD.sub(rf"\1\2{_HIDDEN}", text)


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def store_in(folder: Path) -> str:
    return f"{_SQLITE}{folder.resolve() / STORE_FOLDER / 'mlflow.db'}"


def embedded_store(own: Path, shared: Path) -> str:
    """The store in the `shared` folder, unless other machines might write there as well.

    Then it is in the `own` folder, whose lock admits one writer, and it stays there.
    """
    apart = (own / STORE_FOLDER).is_dir() or in_a_cluster_job() or network_file_system(shared)
    return store_in(own if apart else shared)


def chosen_uri(given: str | None) -> str | None:
    """The given or the environment's URI, made absolute. None means the embedded store."""
    from_environment = os.environ.get("MLFLOW_TRACKING_URI")
    if not (uri := given or from_environment):
        return None
    if uri.lower() == OFF or yes_or_no(uri) is False:
        return OFF
    if _HIDDEN in uri and without_password(uri) == uri:
        if without_password(from_environment or "") != uri:
            raise InputError(
                f"The password for {uri} is not stored. Give the whole URI again, "
                "with --tracking-uri or in MLFLOW_TRACKING_URI."
            )
        return from_environment
    if file := sqlite_file(uri):
        file = file.expanduser().resolve()
        if in_a_cluster_job() and (kind := network_file_system(file)):
            raise InputError(
                f"{file} is on a network file system ({kind}), where cluster jobs would corrupt "
                "a shared SQLite store. Use an MLflow server, or give no tracking URI: the study "
                "then has a store of its own."
            )
        return f"{_SQLITE}{file}"
    if uri.startswith("file:") or not re.match(r"[a-z][\w+]+://|databricks", uri):
        raise InputError(
            f"{without_password(uri)!r} is not an MLflow store. Use sqlite:///path/mlflow.db, "
            "a server's http(s) address, a database URI, or `none`."
        )
    return uri
