"""A user's own fitted estimator, kept as it is."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import Predictor, by_class

# Each column's name, and for a category the level behind each code.
FrameColumns: TypeAlias = dict[str, list[str] | None]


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


def as_frame(X: Array, columns: FrameColumns) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells if levels is None else pd.Categorical.from_codes(cells.astype(int), levels)
            for (name, levels), cells in zip(columns.items(), X.T, strict=True)
        }
    )
