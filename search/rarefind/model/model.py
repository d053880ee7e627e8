"""The delivered model: raw columns in, probabilities and the tuned decision out."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rarefind.arrays import Array
from rarefind.data.columns import Column, encode, encode_amounts
from rarefind.data.labels import Label, label_array
from rarefind.data.sources import read_frame
from rarefind.decision.rule import Rule
from rarefind.errors import InputError
from rarefind.model.members import Member, mean_probabilities


@dataclass(frozen=True, repr=False)
class Model:
    """Its methods take a DataFrame, an array or the path of a table. Columns match by name."""

    classes: list[Label]
    columns: list[Column]
    members: list[Member]
    rule: Rule
    inputs: list[str]  # All columns of the training table but the target, in order.
    cost_column: str | None = None

    @property
    def classes_(self) -> Array:
        return label_array(self.classes)

    @property
    def input_names(self) -> list[str]:
        names = [column.name for column in self.columns]
        return list(dict.fromkeys([*names, *filter(None, [self.cost_column])]))

    @property
    def output_names(self) -> list[str]:
        return ["prediction", *(f"proba_{label}" for label in self.classes)]

    def predict(self, data: Any) -> Array:
        """The class that the tuned rule gives each row. It need not be the likeliest."""
        return self.classes_[self._decide(self._read(data))[0]]

    def predict_proba(self, data: Any) -> Array:
        """Calibrated probabilities, in the order of `classes_`."""
        return mean_probabilities(self.members, encode(self._read(data), self.columns))

    def predict_frame(self, data: Any) -> pd.DataFrame:
        """`prediction`, then `proba_<class>` for each class."""
        frame = self.frame(*self._decide(self._read(data)))
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame

    def frame(self, decisions: Array, probabilities: Array) -> pd.DataFrame:
        frame = pd.DataFrame(probabilities, columns=self.output_names[1:])
        frame.insert(0, "prediction", self.classes_[decisions])
        return frame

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

    def _decide(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        amounts = encode_amounts(frame, self.cost_column, "cost") if self.cost_column else None
        probabilities = mean_probabilities(self.members, encode(frame, self.columns))
        return self.rule.decide(probabilities, amounts), probabilities

    def __repr__(self) -> str:
        learners = ", ".join(member.params["learner"] for member in self.members)
        return (
            f"<rarefind.Model of {learners}: {len(self.columns)} columns, classes {self.classes}>"
        )
