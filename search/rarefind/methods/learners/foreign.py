"""A user's own fitted estimator, kept as it is. Opening a stored one runs its code."""

import io
import json
import sys
import zipfile
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.errors import InputError, SearchError
from rarefind.methods.learners.predictor import Predictor, by_class

# Each column's name, and for a category the level behind each code.
type FrameColumns = dict[str, list[str] | None]


@dataclass(frozen=True)
class Foreign(Predictor):
    estimator: Any
    columns: FrameColumns | None = None  # If it takes a frame.

    def scores(self, X: Array) -> Array:
        rows = as_frame(X, self.columns) if self.columns else X
        if hasattr(self.estimator, "predict_proba"):
            return np.log(np.asarray(self.estimator.predict_proba(rows), float) + 1e-7)
        if hasattr(self.estimator, "decision_function"):
            return by_class(np.asarray(self.estimator.decision_function(rows), float))
        return (self.estimator.predict(rows)[:, None] == self.estimator.classes_).astype(float)

    def packages(self) -> set[str]:
        return self.sealed.packages()

    @cached_property
    def sealed(self) -> Sealed:
        import skops.io

        try:
            content = np.frombuffer(skops.io.dumps(self.estimator), np.uint8)
        except Exception as error:
            raise SearchError(
                f"The fitted {type(self.estimator).__name__} cannot be saved with skops ({error}). "
                "The trials are kept: make its fitted state plain data, then resume."
            ) from error
        return Sealed(content, self.columns, _packages_behind(_modules_named(content)))


@dataclass(frozen=True)
class Sealed(Predictor):
    """A `Foreign` as a model file holds it. It can be copied and described, but not used."""

    content: Array  # In the format of skops.
    columns: FrameColumns | None
    libraries: list[str]

    def packages(self) -> set[str]:
        return {"scikit-learn", "skops", *self.libraries}

    def modules(self) -> set[str]:
        """Those that opening it would import."""
        return _modules_named(self.content) - {"builtins", "numpy"}

    def opened(self) -> Foreign:
        import skops.io

        data = self.content.tobytes()
        try:
            estimator = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
        except (ImportError, AttributeError) as error:
            problem = f"This model needs a plug-in that cannot be imported: {error}."
            raise InputError(problem) from None
        return Foreign(estimator, self.columns)


def _modules_named(content: Array) -> set[str]:
    """Read from the archive's own list of contents, which takes no import."""
    names: set[str] = set()
    with zipfile.ZipFile(io.BytesIO(content.tobytes())) as archive:
        schema = archive.read("schema.json")
    json.loads(schema, object_hook=lambda node: names.add(str(node.get("__module__", "builtins"))))
    return {name.partition(".")[0] for name in names}


def _packages_behind(modules: set[str]) -> list[str]:
    """A module that no package installed is the user's own, and needs what it has imported."""
    packages: set[str] = set()
    waiting, seen = list(modules), {"rarefind", *sys.stdlib_module_names}
    while waiting:
        if (top := waiting.pop()) in seen:
            continue
        seen.add(top)
        packages.update(installed := _installed().get(top, []))
        if not installed and top != "__main__":  # A notebook imports far more than it needs.
            own = [m for name, m in list(sys.modules.items()) if name.partition(".")[0] == top]
            waiting += [_home(thing) for module in own for thing in vars(module).values()]
    return sorted(packages)


def _home(thing: object) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(name or "builtins").partition(".")[0]


_installed = cache(metadata.packages_distributions)


def as_frame(X: Array, columns: FrameColumns) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells if levels is None else pd.Categorical.from_codes(cells.astype(int), levels)
            for (name, levels), cells in zip(columns.items(), X.T, strict=True)
        }
    )
