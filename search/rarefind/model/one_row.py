"""Read one record for a model, with the columns' own parsers and no pandas."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import Column, NumberColumn
from rarefind.data.columns.base import OPEN
from rarefind.data.numbers import is_number
from rarefind.errors import InputError
from rarefind.features.fitted import Encoder, Inputs
from rarefind.model.input_checks import InputCheck
from rarefind.readers.nested import flat_record


class Row(NamedTuple):
    inputs: Inputs
    amounts: Array | None  # Of the cost column.
    cells: Mapping[str, object]


class RowReader:
    def __init__(
        self,
        columns: Sequence[Column],
        encoders: Sequence[Encoder],
        names: Sequence[str],
        cost_column: str | None,
    ) -> None:
        self._columns, self._encoders, self._names = columns, encoders, names
        self._needed, self._cost_column = set(names), cost_column
        numbers = {column.name: column for column in columns if isinstance(column, NumberColumn)}
        self._cost_parser = numbers.get(cost_column or "", NumberColumn(cost_column or ""))
        self._knows_costs = cost_column in numbers  # How they are written.

    def read(self, given: Mapping[str, object]) -> Row | None:
        """None for a record that needs the table readers: to match a name, or to mend an amount."""
        if not hasattr(given, "items") or hasattr(given, "columns"):  # A Series will do.
            raise InputError(
                f"`predict_one` takes a dict of column names to values, not a "
                f"{type(given).__name__}. For a table, use `predict`."
            )
        record = {
            str(name): float(cell) if isinstance(cell, np.floating) else cell
            for name, cell in given.items()
        }
        if not record.keys() >= self._needed:
            record = flat_record(record, self._names)
            if not record.keys() >= self._needed:
                return None
        texts = {name: cell.strip() for name, cell in record.items() if isinstance(cell, str)}
        written, amounts = OPEN.shown_in(texts) if texts else OPEN, None
        if self._cost_column:
            cell = record[self._cost_column]
            is_clear = is_number(cell) or self._knows_costs
            amounts = np.array([self._cost_parser.read_one(cell, written)], float)
            if not (is_clear and amounts[0] >= 0):
                return None
        check = InputCheck(self._columns, None)
        values = check.encode_one(record, written)
        blocks: dict[str, Array] = {}
        for encoder in self._encoders:
            if (own := encoder.encode_one(record, values, written)) is None:
                return None
            blocks |= own
        check.report()
        return Row(Inputs(values, blocks), amounts, record)
