"""The delivered model: raw columns in, probabilities and the tuned decision out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import ReadSettings, validated
from rarefind.data.columns import Column, encode, encode_amounts
from rarefind.data.labels import Label, label_array
from rarefind.data.sources import read_frame, read_pieces
from rarefind.decision.rule import Rule
from rarefind.features.images.backbones import Backbone
from rarefind.model.members import ImageFeatures, Member, mean_probabilities

_CELLS_PER_PIECE = 3_000_000


@dataclass(frozen=True, repr=False)
class Model:
    """Its methods take a DataFrame, an array or the path of a table. Columns match by name.

    A model of images also takes a folder, or a list of paths, file contents or PIL images.
    `reading` takes the settings that say how a file is read, such as `sheet`.
    """

    classes: list[Label]
    columns: list[Column]
    members: list[Member]
    rule: Rule
    inputs: list[str]  # All columns of the training table but the target, in order.
    cost_column: str | None = None
    image_column: str | None = None
    backbones: list[Backbone] = field(default_factory=list)
    target_position: int | None = None  # Among the columns of the training table.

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

    def predict(self, data: Any, **reading: Any) -> Array:
        """The class that the tuned rule gives each row. It need not be the likeliest."""
        if self.image_column:
            return self.predict_frame(data, **reading)["prediction"].to_numpy()
        return self.classes_[self._decide(read_frame(data, _how(reading), self), {})[0]]

    def predict_proba(self, data: Any, **reading: Any) -> Array:
        """Calibrated probabilities, in the order of `classes_`."""
        if self.image_column:
            return self.predict_frame(data, **reading)[self._probability_names].to_numpy()
        values = encode(read_frame(data, _how(reading), self), self.columns)
        return mean_probabilities(self.members, values, {})

    def predict_frame(self, data: Any, **reading: Any) -> pd.DataFrame:
        """`prediction`, then `proba_<class>` for each class, and then any image's `path`."""
        frame = pd.concat(self.predict_pieces(data, **reading), ignore_index=True)
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame

    def predict_pieces(self, data: Any, **reading: Any) -> Iterator[pd.DataFrame]:
        """`predict_frame` a piece at a time, for a file that need not fit in memory."""
        if self.image_column:
            yield from self._for_images(data, self.image_column, _how(reading))
            return
        rows = max(_CELLS_PER_PIECE // (len(self.inputs) + len(self.classes)), 1)
        for piece in read_pieces(data, _how(reading), rows, self):
            yield self.frame(*self._decide(piece, {}))

    def frame(self, decisions: Array, probabilities: Array) -> pd.DataFrame:
        frame = pd.DataFrame(probabilities, columns=self._probability_names)
        frame.insert(0, "prediction", self.classes_[decisions])
        return frame

    def _for_images(self, data: Any, column: str, how: ReadSettings) -> Iterator[pd.DataFrame]:
        """The row of an unreadable image is left empty, with a warning that names it."""
        from rarefind.model import image_inputs

        rows = image_inputs.image_rows(data, column, how, self)
        encode(rows.head(0), self.columns)  # Names a missing column before the slow part.
        for piece, found in image_inputs.in_pieces(
            rows, data, column, self.members, self.backbones
        ):
            frame = self.frame(np.zeros(0, int), np.zeros((0, len(self.classes))))
            if len(found.readable):
                frame = self.frame(*self._decide(piece.iloc[found.readable], found.features))
            if found.problems:  # Whole numbers and booleans stay what they are, beside the gaps.
                frame["prediction"] = frame["prediction"].convert_dtypes()
                frame = frame.set_axis(found.readable).reindex(np.arange(len(piece)))
            yield frame.assign(path=image_inputs.given_paths(piece, column))

    def _decide(self, frame: pd.DataFrame, features: ImageFeatures) -> tuple[Array, Array]:
        amounts = (
            encode_amounts(frame, self.cost_column, "cost", self.columns)
            if self.cost_column
            else None
        )
        probabilities = mean_probabilities(self.members, encode(frame, self.columns), features)
        return self.rule.decide(probabilities, amounts), probabilities

    def __repr__(self) -> str:
        learners = ", ".join(member.params["learner"] for member in self.members)
        return (
            f"<rarefind.Model of {learners}: {len(self.columns)} columns, classes {self.classes}>"
        )


def _how(reading: dict[str, Any]) -> ReadSettings:
    return validated(ReadSettings, reading)
