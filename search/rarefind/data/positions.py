"""Name the columns of a table that has no header, or that meets a model trained without one."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import pandas as pd

from rarefind.data.labels import Label, could_be_labels
from rarefind.data.layout import UNNAMED
from rarefind.data.values import is_blank
from rarefind.errors import InputError


class Trained(Protocol):
    """What a model knows of its training table."""

    @property
    def classes(self) -> Sequence[Label]: ...

    @property
    def inputs(self) -> Sequence[str]:
        """Every column but the target."""

    @property
    def input_names(self) -> Sequence[str]:
        """The columns that it uses."""

    @property
    def target_position(self) -> int | None: ...


def is_nameless(names: Iterable[str]) -> bool:
    return all(name == str(position) for position, name in enumerate(names))


def goes_by_position(names: Sequence[str], trained: Sequence[str]) -> bool:
    was_nameless = all(map(str.isdigit, trained)) and not set(names) & set(trained)
    return was_nameless or is_nameless(names)


def names_for(frame: pd.DataFrame, model: Trained) -> list[str]:
    """By position, the columns are those of training, with or without the target, or those used."""
    names, inputs, at = list(frame.columns), list(model.inputs), model.target_position
    if not goes_by_position(names, inputs):
        return names
    for width in range(len(names), 0, -1):
        padding = [f"{UNNAMED}{position}" for position in range(width, len(names))]
        has_target = at is not None and width == len(inputs) + 1
        if has_target and could_be_labels(frame.iloc[:, at], model.classes):
            return [*inputs[:at], "(target)", *inputs[at:], *padding]
        for known in (inputs, model.input_names):
            if width == len(known):
                return [*known, *padding]
        if not is_blank(frame.iloc[:, width - 1]):
            break
    also = "" if at is None else f", or {len(inputs) + 1} with its classes at position {at}"
    raise InputError(
        f"The data has {len(names)} columns, and the model expects {len(inputs)}{also}. They are "
        "matched by position, since the data or the training table has no header (see --header)."
    )
