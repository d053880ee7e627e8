"""Make sure that a cluster's workers run what the driver runs."""

import hashlib
import io
import site
import sys
import sysconfig
import zipfile
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

import rarefind
from rarefind.config import plugins
from rarefind.errors import InputError

# Fitted models and arrays travel as pickles, which other versions of these may misread.
_LIBRARIES = (
    "numpy",
    "scikit-learn",
    "imbalanced-learn",
    "xgboost",
    "lightgbm",
    "catboost",
    "timm",
)


@cache
def versions() -> dict[str, str]:
    """rarefind is installed from checkouts, which can differ under one version number."""
    sources = sorted(Path(rarefind.__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:8]
    found = {"rarefind": f"{rarefind.__version__} (code {digest})"}
    for name in _LIBRARIES:
        for installed in metadata.distributions(name=name):
            found.setdefault(name, ".".join(installed.version.split(".")[:2]))
    return found


def require_same_versions(host: str, theirs: Mapping[str, str]) -> None:
    own = versions()
    if differing := [name for name in own if theirs.get(name, own[name]) != own[name]]:
        gaps = "; ".join(f"{name} {theirs[name]} there and {own[name]} here" for name in differing)
        raise InputError(
            f"The Ray node {host} has other versions than this process: {gaps}. "
            "Install the same on every node."
        )


def own_code(import_paths: Iterable[str], import_roots: Iterable[str]) -> bytes:
    """A zip of the plug-ins that are not installed, with the modules beside them that they use."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    roots = list(import_roots)
    for path in import_paths:
        module = sys.modules.get(path.replace(":", ".").partition(".")[0])
        file = getattr(module, "__file__", None)
        if file and not any(Path(file).is_relative_to(place) for place in installed):
            is_package = hasattr(module, "__path__")  # Then its file is `NAME/__init__.py`.
            roots.append(str(Path(file).parent.parent if is_package else Path(file).parent))
    loaded = [name for name in list(sys.modules) if not name.startswith(("rarefind", "__"))]
    found = {Path(place).name: Path(place) for place in plugins.local_sources(loaded, roots)}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for place in found.values():
            own = Path(getattr(sys.modules[place.stem], "__file__", None) or "/")
            if own.resolve().is_relative_to(place.resolve()):  # And not a library's namesake.
                for file in [place] if place.is_file() else place.rglob("*.py"):
                    archive.writestr(str(file.relative_to(place.parent)), file.read_bytes())
    return content.getvalue()
