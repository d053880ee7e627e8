"""The target column: its classes, exactly as the user wrote them, and each row's class."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.numbers import parse_numbers
from rarefind.errors import InputError, listed, unknown
from rarefind.readers.cells import as_number_text, as_text, distinct, loosely

Label: TypeAlias = str | int | float | bool

MOST_CLASSES = 1000
UNLABELLED = -1
_NO_LABEL = ("", "?")
_NO_NUMBER = ("na", "n/a", "nan", "null")  # Among words, these may well be classes.


def find_classes(cells: pd.Series, *, from_text: bool) -> tuple[list[Label], list[str]]:
    """The sorted classes, and notes on spellings that were taken for the same class."""
    codes, values = distinct(cells)
    name, rows = str(cells.name), int((codes >= 0).sum())
    if len(values) > 10 * MOST_CLASSES:
        raise _too_many(name, len(values), rows)
    spellings: dict[str, list[Any]] = {}
    for index in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(values)), kind="stable"):
        if loosely(values[index]) not in _NO_LABEL:
            spellings.setdefault(loosely(values[index]), []).append(values[index])
    numbers = {key: same for key, same in spellings.items() if key not in _NO_NUMBER}
    if len(numbers) > 1 and all(key.lstrip("-").isdigit() for key in numbers):
        spellings = numbers
    classes = [
        same[0] if isinstance(same[0], Label) else as_text(same[0]) for same in spellings.values()
    ]
    if from_text:
        classes = _typed([as_text(label) for label in classes])
    _require_classes(name, classes, rows)
    notes = [
        f"The labels {listed(same)} are read as one class."
        for same in spellings.values()
        if len({as_text(spelling) for spelling in same}) > 1
    ]
    return sorted(classes, key=lambda label: (isinstance(label, str), label)), notes


def encode_labels(cells: pd.Series, classes: Sequence[Label]) -> Array:
    codes, values = distinct(cells)
    positions = _positions(classes, values)
    if strangers := [value for value, at in zip(values, positions, strict=True) if at is None]:
        raise InputError(f"The test set has classes that the data lacks: {listed(strangers)}.")
    return np.array([*positions, UNLABELLED])[codes]


def could_be_labels(cells: pd.Series, classes: Sequence[Label]) -> bool:
    known = [position is not None for position in _positions(classes, cells.dropna())]
    return sum(known) >= len(known) / 2


def class_index(classes: Sequence[Label], name: object, role: str) -> int:
    (position,) = _positions(classes, [name])
    if position is None or position == UNLABELLED:
        raise unknown(f"class in {role}:", name, classes)
    return position


def _positions(classes: Sequence[Label], values: Iterable[object]) -> list[int | None]:
    """YAML and spreadsheets turn `01` into 1 and `yes` into true. Those still name their class."""
    written = dict.fromkeys(_NO_LABEL + _NO_NUMBER, UNLABELLED)
    written |= {loosely(label): at for at, label in enumerate(classes)}
    respelt = {as_number_text(as_text(label)): at for at, label in enumerate(classes)}
    respelt = respelt if len(respelt) == len(classes) else {}
    return [written.get(loosely(v), respelt.get(as_number_text(as_text(v)))) for v in values]


def label_array(classes: Sequence[Label]) -> Array:
    kinds = {type(label) for label in classes}
    return np.array(classes, dtype=object if str in kinds or len(kinds) > 1 else None)


def _typed(words: list[str]) -> list[Any]:
    """Numbers or booleans, where writing them out again gives the same text."""
    if set(words) <= {"True", "False"}:
        return [word == "True" for word in words]
    for kind in (int, float):
        try:
            if all(str(kind(word)) == word and np.isfinite(float(word)) for word in words):
                return [kind(word) for word in words]
        except ValueError:
            continue
    return list(words)


def _require_classes(name: str, classes: list[Label], rows: int) -> None:
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no labels"
        raise InputError(f"The target {name!r} has {found}. At least two classes are needed.")
    numbers = parse_numbers(pd.Series(classes, dtype=object))
    continuous = len(classes) > 20 and not numbers.words and (numbers.values % 1 > 0).any()
    if continuous or len(classes) > min(MOST_CLASSES, max(rows / 3, 10)):
        raise _too_many(name, len(classes), rows)


def _too_many(name: str, values: int, rows: int) -> InputError:
    return InputError(
        f"The target {name!r} has {values:,} distinct values in {rows:,} rows, so it looks "
        f"continuous or like an identifier. Choose a column of classes (at most {MOST_CLASSES:,})."
    )
