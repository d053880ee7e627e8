"""The loader that MLflow calls. A logged model has a copy of it, beside rarefind's code."""

import atexit
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

ARCHIVE = "rarefind.zip"


class _Served:
    def __init__(self, path: str) -> None:
        from rarefind.model.storage import load_model

        self._model = load_model(Path(path), trust=True)  # MLflow is running its code already.

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self._model.predict_frame(model_input)


def _load_pyfunc(path: str) -> _Served:
    if "rarefind" not in sys.modules:
        folder = tempfile.mkdtemp(prefix="rarefind-code-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        shutil.unpack_archive(Path(__file__).with_name(ARCHIVE), folder)
        sys.path.insert(0, folder)
    return _Served(path)
