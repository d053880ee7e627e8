"""The typical row of the common class, which an alert is compared with."""

from dataclasses import dataclass, replace

import numpy as np

from rarefind.arrays import Array
from rarefind.features.fitted import Inputs


@dataclass(frozen=True)
class Baseline:
    common: int  # The class.
    values: Array  # This and each block have one row.
    block_names: list[str]
    blocks: list[Array]
    amount: float | None = None  # Of the cost column, if the rule weighs it.

    @classmethod
    def of(cls, common: int, row: Inputs) -> Baseline:
        return cls(common, row.values, list(row.blocks), list(row.blocks.values()))

    def weighing(self, amounts: Array | None) -> Baseline:
        """For a rule that weighs these amounts, or none."""
        sizes = np.empty(0) if amounts is None else amounts[amounts > 0]
        return replace(self, amount=float(np.median(sizes)) if len(sizes) else None)

    def after(self, inputs: Inputs) -> Inputs:
        """Those rows, and then this one."""
        both = zip(self.block_names, self.blocks, strict=True)
        blocks = {name: _stacked(inputs.blocks[name], own) for name, own in both}
        return Inputs(np.vstack([inputs.values, self.values]), blocks)


def _stacked(upper: Array, lower: Array) -> Array:
    if isinstance(upper, np.ndarray):
        return np.vstack([upper, lower])
    from scipy.sparse import vstack

    return vstack([upper, lower], format="csr")
