"""The delivered model: raw columns in, probabilities and the tuned decision out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import Column, encode, encode_amounts
from rarefind.data.labels import Label, label_array
from rarefind.data.sources import read_frame
from rarefind.decision.rule import Rule
from rarefind.errors import InputError
from rarefind.methods.backbones import Backbone
from rarefind.model.members import ImageFeatures, Member, mean_probabilities


@dataclass(frozen=True, repr=False)
class Model:
    """Its methods take a DataFrame, an array or the path of a table. Columns match by name.

    A model of images also takes a folder, or a list of paths, file contents or PIL images.
    """

    classes: list[Label]
    columns: list[Column]
    members: list[Member]
    rule: Rule
    inputs: list[str]  # All columns of the training table but the target, in order.
    cost_column: str | None = None
    image_column: str | None = None
    backbones: list[Backbone] = field(default_factory=list)

    @property
    def classes_(self) -> Array:
        return label_array(self.classes)

    @property
    def input_names(self) -> list[str]:
        names = [column.name for column in self.columns]
        return list(dict.fromkeys([*names, *filter(None, [self.cost_column, self.image_column])]))

    @property
    def output_names(self) -> list[str]:
        return ["prediction", *self._probability_names, *["path"] * bool(self.image_column)]

    @property
    def _probability_names(self) -> list[str]:
        return [f"proba_{label}" for label in self.classes]

    def predict(self, data: Any) -> Array:
        """The class that the tuned rule gives each row. It need not be the likeliest."""
        if self.image_column:
            return self._for_images(data, self.image_column)["prediction"].to_numpy()
        return self.classes_[self._decide(self._read(data), {})[0]]

    def predict_proba(self, data: Any) -> Array:
        """Calibrated probabilities, in the order of `classes_`."""
        if self.image_column:
            return self._for_images(data, self.image_column)[self._probability_names].to_numpy()
        return mean_probabilities(self.members, encode(self._read(data), self.columns), {})

    def predict_frame(self, data: Any) -> pd.DataFrame:
        """`prediction`, then `proba_<class>` for each class, and then any image's `path`."""
        if self.image_column:
            frame = self._for_images(data, self.image_column)
        else:
            frame = self.frame(*self._decide(self._read(data), {}))
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame

    def predict_pieces(self, data: Any) -> Iterator[pd.DataFrame]:
        """`predict_frame` a piece at a time, for a file that need not fit in memory."""
        yield self.predict_frame(data)

    def frame(self, decisions: Array, probabilities: Array) -> pd.DataFrame:
        frame = pd.DataFrame(probabilities, columns=self._probability_names)
        frame.insert(0, "prediction", self.classes_[decisions])
        return frame

    def _for_images(self, data: Any, column: str) -> pd.DataFrame:
        """The row of an unreadable image is left empty, with a warning that names it."""
        from rarefind.model import image_inputs

        rows = image_inputs.image_rows(data, column)
        encode(rows.head(0), self.columns)  # Names a missing column before the slow part.
        found = image_inputs.image_features(rows, data, column, self.members, self.backbones)
        frame = self.frame(*self._decide(rows.iloc[found.readable], found.features))
        if found.problems:
            frame = frame.astype({"prediction": object}).set_axis(found.readable)
            frame = frame.reindex(np.arange(len(rows)))
        return frame.assign(path=image_inputs.given_paths(rows, column))

    def _read(self, data: Any) -> pd.DataFrame:
        """Columns without names are those of the training table, or just those that are used."""
        frame = read_frame(data)
        if list(frame.columns) != [str(position) for position in range(frame.shape[1])]:
            return frame
        for names in (self.inputs, self.input_names):
            if frame.shape[1] == len(names):
                return frame.set_axis(names, axis=1)
        raise InputError(
            f"The data has {frame.shape[1]} columns, and the model expects {len(self.inputs)}."
        )

    def _decide(self, frame: pd.DataFrame, features: ImageFeatures) -> tuple[Array, Array]:
        amounts = encode_amounts(frame, self.cost_column, "cost") if self.cost_column else None
        probabilities = mean_probabilities(self.members, encode(frame, self.columns), features)
        return self.rule.decide(probabilities, amounts), probabilities

    def __repr__(self) -> str:
        learners = ", ".join(member.params["learner"] for member in self.members)
        return (
            f"<rarefind.Model of {learners}: {len(self.columns)} columns, classes {self.classes}>"
        )
