"""Where a study's MLflow store is. This module is light: it does not import MLflow."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from rarefind.config.yes_no import yes_or_no
from rarefind.errors import InputError
from rarefind.tracking.sharing import in_a_cluster_job, network_file_system

OFF = "none"
STORE_FOLDER = "rarefind-mlflow"
_SQLITE = re.compile(r"sqlite(?:\+\w+)?:///(?P<path>[^?]+)(?:\?.*)?")
_OTHER_STORES = re.compile(r"(?!file:|sqlite)[a-z][\w+]+://|databricks|arn:")
_HIDDEN = "***"
_PASSWORD = re.compile(r"(://[^:/@\s]*:)[^\s]*(?=@)|([?&](?:password|pwd)=)[^&\s]*", re.I)


def without_password(text: str) -> str:
    return _PASSWORD.sub(rf"\1\2{_HIDDEN}", text)


def sqlite_file(uri: str) -> Path | None:
    found = _SQLITE.fullmatch(uri)
    return Path(unquote(found["path"])) if found else None


def sqlite_uri(file: Path) -> str:
    """SQLAlchemy ends the path at a `?`, and decodes it."""
    return "sqlite:///" + str(file).replace("%", "%25").replace("?", "%3F")


def store_in(folder: Path) -> str:
    return sqlite_uri(folder.resolve() / STORE_FOLDER / "mlflow.db")


def is_embedded(file: Path) -> bool:
    """Whether rarefind made this SQLite store for itself."""
    return file.parent.name == STORE_FOLDER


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
        return sqlite_uri(file) + "".join(uri.partition("?")[1:])
    if not _OTHER_STORES.match(uri):
        raise InputError(
            f"{without_password(uri)!r} is not an MLflow store. Use sqlite:///path/mlflow.db, "
            "a server's http(s) address, a database URI, or `none`."
        )
    return uri
