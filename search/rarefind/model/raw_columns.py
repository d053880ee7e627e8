"""Which raw column each cell of a model's inputs comes from, so that they change together."""

from collections.abc import Sequence

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import Column
from rarefind.features.fitted import Encoder, Inputs


class RawColumns:
    def __init__(self, columns: Sequence[Column], encoders: Sequence[Encoder]) -> None:
        owners = {block: own for encoder in encoders for block, own in encoder.owners().items()}
        others = (name for own in owners.values() for name in own)
        self.names = list(dict.fromkeys([*(column.name for column in columns), *others]))
        self.places = {name: place for place, name in enumerate(self.names)}
        # Of each block: one place for all of it, or one for each of its features.
        self.owners = {b: np.array([self.places[n] for n in own]) for b, own in owners.items()}

    def mixed(self, inputs: Inputs, rows: Array, donors: Array, is_given: Array) -> Inputs:
        """`rows`, with their donors' cells wherever `is_given`, which is rows by raw columns."""
        values, blocks = inputs.values, {}
        values = np.where(is_given[:, : values.shape[1]], values[donors], values[rows])
        for name, block in inputs.blocks.items():
            given = is_given[:, self.owners[name]]
            if given.shape[1] == 1:
                blocks[name] = block[np.where(given[:, 0], donors, rows)]
            else:
                blocks[name] = np.where(given, block[donors], block[rows])
        return Inputs(values, blocks)

    def only(self, places: Array) -> Array:
        """An `is_given` with one column in each row, or none for a place of -1."""
        return places[:, None] == np.arange(len(self.names))
