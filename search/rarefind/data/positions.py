"""Name the columns of a table that has no header, or that meets a model trained without one."""

from collections.abc import Sequence
from typing import Protocol

from rarefind.data.labels import Label, could_be_labels
from rarefind.errors import InputError, listed
from rarefind.readers.cells import is_blank
from rarefind.readers.layout import UNNAMED
from rarefind.readers.raw_table import RawTable

TARGET = "(target)"  # What the column of labels is called, in a table without a header.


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


def goes_by_position(names: Sequence[str], has_header: bool, trained: Sequence[str]) -> bool:
    """Whole numbers in a header are names, if they are those of training in any order."""
    if not has_header:
        return True
    if set(trained) <= set(names):
        return False
    was_nameless = all(map(str.isdigit, trained)) and not set(names) & set(trained)
    return was_nameless or all(name == str(at) for at, name in enumerate(names))


def names_for(raw: RawTable, model: Trained) -> list[str]:
    """By position, the columns are those of training or just those used, with any target."""
    frame, inputs, at = raw.frame, list(model.inputs), model.target_position
    if not goes_by_position(names := list(frame.columns), raw.has_header, inputs):
        return names
    for width in range(len(names), 0, -1):
        fitting = _layouts(raw, model, width)
        if len(fitting) > 1:
            raise InputError(
                f"The data has no header, and its {width} columns could be {listed(fitting[0])}, "
                f"or {listed(fitting[1])}. Add a header."
            )
        if fitting:
            return [*fitting[0], *(f"{UNNAMED}{rest}" for rest in range(width, len(names)))]
        if not is_blank(frame.iloc[:, width - 1]):
            break
    also = "" if at is None else f", or {len(inputs) + 1} with its classes at position {at}"
    raise InputError(
        f"The data has {len(names)} columns, and the model expects {len(inputs)}{also}. They are "
        "matched by position, since the data or the training table has no header (see --header)."
    )


def _layouts(raw: RawTable, model: Trained, width: int) -> list[list[str]]:
    """The target is there only if its place holds the model's classes."""
    inputs, used = list(model.inputs), list(model.input_names)
    layouts = []
    for known in [inputs] if len(used) == len(inputs) else [inputs, used]:
        if width == len(known):
            layouts.append(known)
        elif width == len(known) + 1 and model.target_position is not None:
            at = len(set(inputs[: model.target_position]) & set(known))
            if could_be_labels(raw.frame.iloc[:, at], model.classes):
                layouts.append([*known[:at], TARGET, *known[at:]])
    return layouts[:1] if raw.is_typed else layouts  # An array of features is never in doubt.
