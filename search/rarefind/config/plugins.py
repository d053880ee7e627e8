"""Find a user's own estimator, resampler or metric by its import path."""

import importlib.util
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rarefind.errors import InputError


def is_import_path(name: str) -> bool:
    parts = name.replace(":", ".").split(".")
    return len(parts) > 1 and all(part.isidentifier() for part in parts)


def add_import_roots(folders: Iterable[str]) -> None:
    # Last on the path, so that a stray file beside the data cannot shadow a library.
    sys.path.extend(folder for folder in folders if folder not in sys.path)


def load(path: str) -> Any:
    """Import `package.module:Name` or `package.module.Name`."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise InputError(f"Cannot import {path!r}: {type(error).__name__}: {error}") from error


def require_extra(package: str, user: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise InputError(
            f"{user} needs {package}. Install rarefind with its `deep` extra: "
            'pip install ".[deep]" in a checkout.'
        )


def path_of(thing: Any) -> str:
    """The import path of a class or function, which is how a study remembers it."""
    path = f"{getattr(thing, '__module__', '')}:{getattr(thing, '__qualname__', '')}"
    if not is_import_path(path):
        raise InputError(f"{thing!r} has no import path. Define it at the top level of a module.")
    return path


def local_sources(paths: Iterable[str | None], roots: Iterable[str]) -> list[str]:
    """The modules and packages behind these import paths that lie in the user's own folders."""
    tops = {path.replace(":", ".").partition(".")[0] for path in paths if path}
    places = (
        Path(root, name) for root in roots for top in sorted(tops) for name in (f"{top}.py", top)
    )
    return [str(place) for place in places if place.is_file() or (place / "__init__.py").is_file()]
