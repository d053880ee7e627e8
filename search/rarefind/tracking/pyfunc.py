"""The loader that MLflow calls for a logged rarefind model."""

from pathlib import Path
from typing import Any

import pandas as pd

from rarefind.model.storage import load_model


class _Served:
    def __init__(self, path: str) -> None:
        self._model = load_model(Path(path))

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self._model.predict_frame(model_input)


def _load_pyfunc(path: str) -> _Served:
    return _Served(path)
