"""Time `predict_one` on this machine, with records written back from the study's table."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import key_of
from rarefind.data.columns import CategoryColumn, Column, DateColumn, TimeColumn
from rarefind.data.table import Table
from rarefind.features.feature_set import FeatureSet
from rarefind.features.fitted import Encoder
from rarefind.model.members import Member
from rarefind.model.model import Model

_RECORDS, _ROUNDS = 15, 3


class Timer:
    def __init__(self, model: Model, features: FeatureSet, table: Table, rows: Array) -> None:
        """`model` gives all but the members and their encoders."""
        self._model, self._features = model, features
        self._records = [_record(table, row) for row in rows[:: -(-len(rows) // _RECORDS)]]
        self._encoders: dict[str, list[Encoder]] = {}

    def seconds(self, members: Sequence[Member]) -> float:
        """For the median record, in the quietest of a few rounds."""
        configs = [member.config for member in members]
        used = key_of(sorted({key_of(*own) for c in configs for own in c.used_features.items()}))
        if used not in self._encoders:
            self._encoders[used] = self._features.encoders(configs, for_estimate=False)
        model = replace(self._model, members=list(members), encoders=self._encoders[used])
        # Ids and amounts that are no features are not kept as they were written.
        records = [dict.fromkeys(model.input_names, 1) | record for record in self._records]

        def timed(record: dict[str, object]) -> float:
            started = time.perf_counter()
            model.predict_one(record)
            return time.perf_counter() - started

        with warnings.catch_warnings(action="ignore"):
            return min(float(np.median(list(map(timed, records)))) for _ in range(_ROUNDS))


def _record(table: Table, row: int) -> dict[str, object]:
    """With its dates as text, and its time at the end of training."""
    cells = zip(table.columns, table.values[row].tolist(), strict=True)
    record = {column.name: _cell(column, value) for column, value in cells}
    if table.time_column and table.times is not None:
        record[table.time_column.name] = _cell(table.time_column, float(table.times.max()))
    return record | {name: texts[row] for name, texts in table.texts.items()}


def _cell(column: Column, value: float) -> object:
    if np.isnan(value):
        return None
    if isinstance(column, CategoryColumn):
        return column.levels[int(value)]
    if isinstance(column, DateColumn | TimeColumn):
        moment = datetime(1970, 1, 1) + timedelta(seconds=int(value * 86400))
        return (moment.time() if isinstance(column, TimeColumn) else moment).isoformat()
    return value
