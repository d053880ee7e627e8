"""The reasons for alerts: which raw columns raised their log-odds above those of a typical row."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import Column
from rarefind.features.fitted import Encoder, Inputs
from rarefind.model.raw_columns import RawColumns
from rarefind.model.reasons import shapley
from rarefind.model.reasons.baseline import Baseline
from rarefind.model.reasons.details import Cases, against_typical, derived_details
from rarefind.model.scorer import Scorer

_CELLS_AT_A_TIME = 4_000_000
_DECIMALS = 4

# Takes a raw column's name and some rows. Gives their cells as text, with "" for a gap.
Cells = Callable[[str, Array], list[str]]


class Reason(NamedTuple):
    column: str
    value: str
    effect: float
    detail: str


class Explainer:
    def __init__(
        self,
        scorer: Scorer,
        columns: Sequence[Column],
        encoders: Sequence[Encoder],
        baseline: Baseline,
        cost_column: str | None = None,
    ) -> None:
        self._scorer, self._columns, self.baseline = scorer, columns, baseline
        self.raw = RawColumns(columns, encoders)
        self._cost_column = cost_column if baseline.amount else None
        self._names = list(dict.fromkeys([*self.raw.names, *filter(None, [self._cost_column])]))

    def log_odds(self, inputs: Inputs) -> Array:
        """Of each class against the common one, as the mean of the members' and folds' own."""
        logs = self._scorer.logarithms(inputs)
        return logs - logs[:, [self.baseline.common]]

    def reasons(
        self, alerts: Inputs, labels: Array, cells: Cells, most: int, amounts: Array | None = None
    ) -> list[list[Reason]]:
        """For each row, those that count towards its label, strongest first."""
        found: list[list[Reason]] = []
        for rows in self._batches(alerts):
            some, own = alerts.take(rows), labels[rows]
            effects = self._effects(some, own, None if amounts is None else amounts[rows])
            leading = np.argsort(-effects, axis=1, kind="stable")[:, :most]
            leading[np.take_along_axis(effects, leading, axis=1) <= 0] = -1
            told: dict[tuple[int, int], Reason] = {}
            for place in np.unique(leading[leading >= 0]).tolist():
                at, name = np.flatnonzero((leading == place).any(axis=1)), self._names[place]
                values = cells(name, rows[at])
                details = self.details(name, some.take(at), own[at], values)
                for row, value, detail in zip(at.tolist(), values, details, strict=True):
                    told[row, place] = Reason(name, value, float(effects[row, place]), detail)
            for row, places in enumerate(leading.tolist()):
                found.append([told[row, place] for place in places if place >= 0])
        return found

    def details(self, name: str, inputs: Inputs, labels: Array, cells: list[str]) -> list[str]:
        """What it is about this column that counts, in each row."""
        said = [[""] * len(inputs)]
        if (place := self.raw.places.get(name)) is not None:
            if place < len(self._columns):
                typical = self.baseline.values[0, place]
                said = [against_typical(self._columns[place], inputs.values[:, place], typical)]
            rows, is_given = np.arange(len(inputs)), self.raw.only(np.full(len(inputs), place))
            without = self.raw.mixed(self.baseline.after(inputs), rows, rows * 0 - 1, is_given)
            cases = Cases(name, place, inputs, without, labels, self.baseline.common, cells)
            said.append(derived_details(self._scorer.members, cases))
        if name == self._cost_column:
            said.append(["a miss costs more the larger it is"] * len(inputs))
        return ["; ".join(filter(None, parts)) for parts in zip(*said, strict=True)]

    def _batches(self, alerts: Inputs) -> Iterator[Array]:
        widths = (block.size // max(len(alerts), 1) for block in alerts.blocks.values())
        width = len(self._names) + sum(widths) + len(self._scorer.members[0].calibration.biases)
        step = max(_CELLS_AT_A_TIME // (shapley.MOST_TRIALS * width), 1)
        for start in range(0, len(alerts), step):
            yield np.arange(start, min(start + step, len(alerts)))

    def _effects(self, alerts: Inputs, labels: Array, amounts: Array | None) -> Array:
        effects, count = np.zeros((len(alerts), len(self._names))), len(self.raw.names)
        score = partial(self._score, self.baseline.after(alerts), labels)
        effects[:, :count] = shapley.shares(score, len(alerts), count)
        if self._cost_column and amounts is not None:  # The rule goes by odds times amount.
            times = np.maximum(amounts / self.baseline.amount, 1e-30)
            effects[:, self._names.index(self._cost_column)] += np.log(times)
        return effects.round(_DECIMALS)

    def _score(self, with_baseline: Inputs, labels: Array, is_own: Array) -> Array:
        alerts, trials, columns = is_own.shape
        rows = np.repeat(np.arange(alerts), trials)
        mixed = self.raw.mixed(with_baseline, rows * 0 - 1, rows, is_own.reshape(-1, columns))
        return self.log_odds(mixed)[np.arange(len(rows)), labels[rows]].reshape(alerts, trials)
