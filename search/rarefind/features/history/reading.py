"""New rows as events."""

import math
from collections.abc import Mapping

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import encode
from rarefind.data.labels import UNLABELLED, encode_labels
from rarefind.data.positions import TARGET
from rarefind.errors import InputError, listed
from rarefind.features.history.events import Events
from rarefind.features.history.recipe import Recipe
from rarefind.readers.cells import as_text, folded
from rarefind.readers.conventions import Conventions
from rarefind.readers.raw_table import RawTable


def read_events(raw: RawTable, recipe: Recipe) -> Events:
    column, coders = recipe.clock.column, recipe.coders
    cells, *ids = raw.select([column.name, *(coder.name for coder in coders)])
    times = column.encode(cells, raw.conventions)
    if not np.isfinite(times).all():
        row = int(np.isfinite(times).argmin())
        raise _timeless(recipe, f"row {cells.index[row] + 1}", cells.iloc[row])
    return Events(
        times=recipe.clock.ticks(times),
        codes=np.array([coder.codes(own) for coder, own in zip(coders, ids, strict=True)]),
        values=encode(raw, [each.column for each in recipe.quantities]).T,
        labels=_labels(raw, recipe).astype(np.int16),
    )


def read_event(record: Mapping[str, object], recipe: Recipe, written: Conventions) -> Events:
    """One row, with no pandas. No row sees its own label, so that is not read."""
    column = recipe.clock.column
    columns = [column, *(each.column for each in recipe.quantities)]
    numbers = np.array([each.read_one(record[each.name], written) for each in columns], float)
    if not math.isfinite(numbers[0]):
        raise _timeless(recipe, "the row", record[column.name])
    return Events(
        times=recipe.clock.ticks(numbers[:1]),
        codes=np.array([[coder.code(record[coder.name])] for coder in recipe.coders], np.uint64),
        values=numbers[1:, None],
        labels=np.array([UNLABELLED], np.int16),
    )


def _labels(raw: RawTable, recipe: Recipe) -> Array:
    names = (recipe.target, TARGET)
    given = [name for name in names if folded(name) in map(folded, map(str, raw.frame.columns))]
    if recipe.delay is None or not given:
        return np.full(len(raw.frame), UNLABELLED)
    try:
        return encode_labels(raw.cells(given[0]), recipe.classes)
    except InputError:
        raise InputError(
            f"The labels in {recipe.target!r} are history for later rows, so each must be one of "
            f"{listed(recipe.classes)}, or empty if it is not known yet."
        ) from None


def _timeless(recipe: Recipe, which: str, value: object) -> InputError:
    return InputError(
        f"A row's history depends on its time, but {which} has {as_text(value)!r} in "
        f"{recipe.clock.column.name!r}."
    )
