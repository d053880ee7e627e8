"""The loader that MLflow calls. A logged model has a copy of it, beside rarefind's code."""

import atexit
import logging
import os
import shutil
import sys
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from rarefind.model.model import Model

ARCHIVE, HISTORY = "rarefind.zip", "RAREFIND_HISTORY"


class _Served:
    def __init__(self, path: str) -> None:
        from rarefind.model.storage import load_model

        self._trained = load_model(Path(path), trust=True)  # MLflow is running its code already.
        self._with_history = lru_cache(maxsize=1)(lambda file, _: self._trained.updated(file))

    @property
    def _model(self) -> Model:
        """With the newer rows of the history file, which is read again when it changes."""
        if not (file := os.environ.get(HISTORY)):
            return self._trained
        return self._with_history(file, Path(file).exists() and Path(file).stat().st_mtime_ns)

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """A client sees no warnings, so a column with nothing readable in it is an error."""
        from mlflow.exceptions import MlflowException

        from rarefind.errors import InputError

        options: dict[str, Any] = {"allow_shift": False} | (params or {})
        try:
            return self._model.predict_frame(model_input, **options)
        except InputError as error:  # The server passes on the text of no other kind of error.
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _is_not_about_extra_columns(record: logging.LogRecord) -> bool:
    """A model ignores them by design, and a server would warn of them at every request."""
    return not record.getMessage().startswith("Found extra inputs")


def _load_pyfunc(path: str) -> _Served:
    if "rarefind" not in sys.modules:
        folder = tempfile.mkdtemp(prefix="rarefind-code-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        shutil.unpack_archive(Path(__file__).with_name(ARCHIVE), folder)
        sys.path.insert(0, folder)
    logging.getLogger("mlflow.models.utils").addFilter(_is_not_about_extra_columns)
    return _Served(path)
