"""Find the subgroups that a study's own report shows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rarefind.config.settings import Settings
from rarefind.data.columns import encode
from rarefind.data.image_table import read_rows
from rarefind.data.splits import Splits
from rarefind.data.table import Table
from rarefind.errors import InputError, listed
from rarefind.monitoring.bands import Subgroups, subgroups_in, subgroups_of
from rarefind.monitoring.overlap import row_keys
from rarefind.readers.cells import folded


def find_subgroups(
    table: Table, splits: Splits, settings: Settings, by: Sequence[str], data: object
) -> dict[str, Subgroups]:
    """Among the rows that the model is judged on. Any other column than a feature needs `data`."""
    rows = splits.judged
    features = {folded(column.name): at for at, column in enumerate(table.columns)}
    others = [name for name in by if folded(name) not in features]
    found = {
        table.columns[at].name: subgroups_of(table.columns[at], table.values[rows, at])
        for at in (features[folded(name)] for name in by if name not in others)
    }
    if not others:
        return found
    if data is None:
        data = settings.test if table.test_rows else settings.data
        if not data or (Path(data).is_absolute() and not Path(data).exists()):
            raise InputError(
                f"The study holds only its features, and {listed(others)} is not one. Give "
                f"--data, the table that it was {'tested' if table.test_rows else 'made'} from."
            )
    raw, positions = read_rows(data, settings), table.positions[rows]
    is_same = positions.max() < len(raw.frame)
    if is_same:
        raw = raw.with_frame(raw.frame.iloc[positions])
    if is_same and table.columns:
        is_same = np.array_equal(row_keys(encode(raw, table.columns)), row_keys(table.values[rows]))
    if not is_same:
        raise InputError(
            "The data no longer has the study's rows in their places. Give --data the table as it "
            "was, with any columns added."
        )
    return found | subgroups_in(raw, others, table.columns)
