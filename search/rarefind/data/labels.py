"""The target column: its classes, exactly as the user wrote them, and each row's class."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.data.numbers import bare_number
from rarefind.errors import InputError, listed, plural, unknown
from rarefind.readers.cells import (
    as_number_text,
    as_text,
    distinct,
    is_boolean,
    is_missing,
    loosely,
)

Label = str | int | float | bool

MOST_CLASSES = 1000
UNLABELLED = -1
REST = "(rest)"  # The class of every label but the positive one, where there were many.
_STRAY_PUNCTUATION = re.compile(
    r"""^["'`\u2018\u201c(\[]+|(?:["'`\u2019\u201d.,;:!?)\]\u2026\u3002]|(?<=..)\*)+$"""
)
_JOINERS = re.compile(r"(?<=[^\W\d]{2})[-_](?=[^\W\d]{2})")
_UNKNOWN_WORDS = ("unknown", "missing", "nat")  # Marks among numbers, and classes among words.


def find_classes(
    cells: pd.Series, *, from_text: bool, as_written: bool = False
) -> tuple[list[Label], list[str]]:
    """The sorted classes, and notes on spellings that were merged or taken for no label.

    `as_written` makes a class of any mark, as the levels of a declared category are.
    """
    codes, values = distinct(cells)
    name, rows = str(cells.name), int((codes >= 0).sum())
    if len(values) > 10 * MOST_CLASSES:
        raise _too_many(name, len(values), rows)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    key = loosely if as_written else _without_punctuation
    spellings: dict[str, list[Any]] = {}
    for index in np.argsort(-counts, kind="stable"):
        if as_text(values[index]):
            spellings.setdefault(key(values[index]), []).append(values[index])
    is_declared = as_written or isinstance(cells.dtype, pd.CategoricalDtype)
    nones = sum(counts[values.index(label)] for label in spellings.get("none", ()))
    unknowns = [] if is_declared else _marks(spellings, is_none_rare=bool(nones < rows / 10))
    marks = [value for mark in unknowns for value in spellings.pop(mark)]
    written = [min(same, key=lambda value: loosely(value) != k) for k, same in spellings.items()]
    classes = [label if isinstance(label, Label) else as_text(label) for label in written]
    if from_text or marks:
        classes = _typed([as_text(label) for label in classes])
    _require_classes(name, classes, rows)

    def cells_of(labels: list[Any]) -> str:
        return plural(sum(int(counts[values.index(label)]) for label in labels), "cell")

    way_out = f"Use --keep {name!r} to take every label as it is written."
    notes = [
        f"The labels {listed(same)} are read as one class ({cells_of(same[1:])} respelt)."
        + (f" {way_out}" if len(set(map(loosely, same))) > 1 else "")
        for same in spellings.values()
        if len({as_text(spelling) for spelling in same}) > 1
    ]
    if marks:
        notes.append(
            f"In {name!r}, {listed(marks)} is read as no label ({cells_of(marks)}). {way_out}"
        )
    return sorted(classes, key=lambda label: (isinstance(label, str), label)), notes


def _without_punctuation(label: object) -> str:
    """`>50K.` is `>50K`. A sign such as that of `A+` is part of its class."""
    word = as_text(label)
    return loosely(
        word if is_missing(word) else _JOINERS.sub(" ", _STRAY_PUNCTUATION.sub("", word)) or word
    )


def _marks(labels: Collection[str], *, is_none_rare: bool) -> list[str]:
    """The labels that mean "unknown", and are not `None` beside `Minor` or `NA` beside `EU`."""
    marks = [label for label in labels if is_missing(label)]
    others = [label for label in labels if label not in marks]
    if len(others) < 2:
        return [mark for mark in marks if mark not in ("none", "na", "null", "-", "--")]
    words = [label for label in others if bare_number(label) is None]
    if len(others) - len(words) > 1 and set(words) <= set(_UNKNOWN_WORDS):
        return marks + words
    if is_boolean(others):
        return marks
    meant = [] if is_none_rare and len(others) == 2 else ["none"]
    meant += ["-", "--"] if "+" in others else []
    meant += ["na"] if all(len(label) == 2 and label.isalpha() for label in others) else []
    return [mark for mark in marks if mark not in meant]


def against_the_rest(classes: list[Label], positive: str) -> tuple[list[Label], str]:
    """Two classes, and a note. Both are text, since few libraries take labels of mixed types."""
    kept = classes[class_index(classes, positive, "`positive`")]
    others = listed([label for label in classes if label != kept])
    return [REST, as_text(kept)], f"{kept!r} is found against the rest: {others} are {REST!r}."


def _is_of_the_rest(value: object, positive: Label) -> bool:
    """As in `_marks`, `None` is a class among words."""
    return not is_missing(value) or (loosely(value) == "none" and bare_number(positive) is None)


def encode_labels(cells: pd.Series, classes: Sequence[Label]) -> Array:
    codes, values = distinct(cells)
    positions = _positions(classes, values)
    if classes[0] == REST and len(classes) == 2:
        positions = [
            0 if at != 1 and _is_of_the_rest(value, classes[1]) else at
            for value, at in zip(values, positions, strict=True)
        ]
    if strangers := [value for value, at in zip(values, positions, strict=True) if at is None]:
        raise InputError(
            f"These labels are not among the classes of the training data: {listed(strangers)}."
        )
    return np.array([*positions, UNLABELLED])[codes]


def could_be_labels(cells: pd.Series, classes: Sequence[Label]) -> bool:
    known = [position is not None for position in _positions(classes, cells.dropna())]
    return any(known) if REST in classes else sum(known) >= len(known) / 2


def class_index(classes: Sequence[Label], name: object, role: str) -> int:
    (position,) = _positions(classes, [name])
    if position is None or position == UNLABELLED:
        raise unknown(f"class in {role}:", name, classes)
    return position


def _positions(classes: Sequence[Label], values: Iterable[object]) -> list[int | None]:
    """YAML and spreadsheets turn `01` into 1 and `yes` into true. Those still name their class."""
    lookups = []
    for key in (as_text, loosely, _without_punctuation, lambda v: as_number_text(as_text(v))):
        if len(known := {key(label): at for at, label in enumerate(classes)}) == len(classes):
            lookups.append((key, known))

    def position(value: object) -> int | None:
        found = (known[key(value)] for key, known in lookups if key(value) in known)
        is_mark = is_missing(_without_punctuation(value)) or loosely(value) in _UNKNOWN_WORDS
        return next(found, UNLABELLED if is_mark or is_missing(value) else None)

    return [position(value) for value in values]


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
    numbers = [bare_number(label) for label in classes]
    continuous = len(classes) > 20 and None not in numbers and any(n % 1 for n in numbers if n)
    if continuous or len(classes) > min(MOST_CLASSES, max(rows / 3, 10)):
        raise _too_many(name, len(classes), rows)


def _too_many(name: str, values: int, rows: int) -> InputError:
    return InputError(
        f"The target {name!r} has {values:,} distinct values in {rows:,} rows, so it looks "
        f"continuous or like an identifier. Choose a column of classes (at most {MOST_CLASSES:,})."
    )
