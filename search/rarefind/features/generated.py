"""Generated columns: arithmetic on pairs of numbers, and a number against its category's usual one.

Trees can only approach a ratio or a difference in small steps. Thousands of candidates are screened
by how much of the residuals each explains, and a quick booster picks among the best.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.chance import generator
from rarefind.config.configuration import USE, Options
from rarefind.config.settings import Settings
from rarefind.config.space import Component
from rarefind.data.columns import CategoryColumn, DurationColumn, NumberColumn
from rarefind.data.table import Table
from rarefind.features.fitted import Feature, Inputs, figure
from rarefind.features.residuals import Residuals, quick_booster, rare_hits, residuals_of
from rarefind.features.source import FeatureSource, FoldRows, optional

_OPERATIONS = {"/": np.divide, "-": np.subtract, "*": np.multiply, "+": np.add}
_FEWEST_VALUES = 6  # Of a number worth doing arithmetic on.
_FEWEST_ROWS = 300
_MOST_NUMBERS, _NUMBERS_BY_CATEGORY, _MOST_CATEGORIES = 64, 8, 6
_FEWEST_ROWS_IN_A_LEVEL = 5
_SCREENED_ROWS, _BINS = 1000, 12
_SHORTLIST = 150
_CANDIDATES_AT_A_TIME = 500


@dataclass(frozen=True)
class Usual:
    """The median of a number at each level of a category, and last NaN for any other level."""

    number: int
    category: int
    medians: Array

    def of(self, values: Array) -> Array:
        levels = values[:, self.category]
        return self.medians[np.where(levels >= 0, levels, -1).astype(int)]


@dataclass(frozen=True)
class Arithmetic:
    """An operand is a column of the table or, counting on from those, one of `usuals`."""

    names: list[str]  # Of the table's columns.
    usuals: list[Usual]
    formulas: Array  # Features by operation, left operand and right operand.
    centre: Array
    spread: Array

    def apply(self, inputs: Inputs) -> Array:
        # A ratio has wild tails, which would rule a linear model and blur the rest in float32.
        found = _evaluated(self.formulas, _operands(inputs.values, self.usuals))
        return np.arcsinh((found - self.centre) / self.spread)

    def features(self) -> list[Feature]:
        features = []
        for operation, left, right in self.formulas.tolist():
            name, sign = self.names[left], list(_OPERATIONS)[operation]
            if right < len(self.names):
                other = said = self.names[right]
            else:
                other = self.names[self.usuals[right - len(self.names)].category]
                said = f"its usual value for this {other}"
            features.append(Feature(f"{name} {sign} {said}", (name, other)))
        return features

    def tell(self, place: int, inputs: Inputs) -> list[str]:
        (found,) = _evaluated(self.formulas[[place]], _operands(inputs.values, self.usuals)).T
        digits = 3 + int(np.log10(max(abs(self.centre[place]) / self.spread[place], 1)))
        name, usual = self.features()[place].name, figure(self.centre[place], digits)
        return [f"{name} is {figure(x, digits)} (typically {usual})" for x in found.tolist()]


class GeneratedSource(FeatureSource):
    name, title = "generated", "generated columns"
    stored = (Arithmetic, Usual)

    @classmethod
    def check(cls, given: Component) -> None:
        given.require_names(cls.name, {USE, "most"}, {USE: (False, True)})
        given.require_numbers(
            cls.name, "most", lambda n: isinstance(n, int) and n > 0, "a whole number above 0"
        )

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        numbers = len(_numbers(table, table.values[: table.own_rows]))
        if not numbers or numbers + len(_categories(table)) < 2:
            return None
        if table.own_rows < _FEWEST_ROWS and not given.parameters:
            return None
        return optional(given, {USE: [False, True], "most": 24}, is_grid=is_grid)

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[Arithmetic, Array] | None:
        values, residuals = fold.inputs.values, residuals_of(fold)
        formulas, usuals = _candidates(fold.table, values, residuals.importance)
        if not len(formulas) or not residuals.errors.size:
            return None
        rows, weights = _telling_rows(residuals, fold.seed)
        operands = _operands(values[rows], usuals)
        gains = _gains(formulas, operands, residuals, rows, weights)
        formulas = formulas[np.argsort(-gains, kind="stable")[:_SHORTLIST]]

        # The shortlist is full of near copies, of which a booster uses only the best.
        both = np.hstack([values[rows], _evaluated(formulas, operands)])
        gains = np.zeros(both.shape[1])
        for hit in rare_hits(fold.labels)[rows].T:
            gains += quick_booster(both, hit, 40, fold.seed).feature_importance("gain")
        gains = gains[values.shape[1] :]
        best = np.argsort(-gains, kind="stable")[: min(options["most"], np.count_nonzero(gains))]
        if not len(best):
            return None
        transform = _scaled(fold.table, formulas[best], usuals, values)
        return transform, transform.apply(fold.inputs)

    def width(self, options: Options) -> int:
        return int(options["most"])

    def seconds(self, options: Options, rows: float) -> float:
        """A share only: most trials find a fold's features in the cache."""
        return 0.02 + 1e-6 * rows


def _numbers(table: Table, values: Array) -> list[int]:
    sample = values[:: max(len(values) // 2000, 1)]
    return [
        at
        for at, column in enumerate(table.columns)
        if isinstance(column, NumberColumn | DurationColumn)
        and len(pd.unique(sample[:, at])) >= _FEWEST_VALUES
    ]


def _categories(table: Table) -> list[int]:
    return [at for at, column in enumerate(table.columns) if isinstance(column, CategoryColumn)]


def _candidates(table: Table, values: Array, importance: Array) -> tuple[Array, list[Usual]]:
    numbers, categories = (
        sorted(columns, key=lambda at: -importance[at])
        for columns in (_numbers(table, values), _categories(table))
    )
    pairs = itertools.combinations(numbers[:_MOST_NUMBERS], 2)
    formulas = [(operation, *pair) for pair in pairs for operation in range(len(_OPERATIONS))]
    usuals: list[Usual] = []
    for category in categories[:_MOST_CATEGORIES]:
        leading, levels = numbers[:_NUMBERS_BY_CATEGORY], values[:, category]
        by_level = pd.DataFrame(values[:, leading], columns=leading).groupby(levels)
        medians = by_level.median().where(by_level.count() >= _FEWEST_ROWS_IN_A_LEVEL)
        medians = medians.reindex(np.arange(len(table.columns[category].levels) + 1))  # type: ignore[attr-defined]
        for number in leading:
            operation = list(_OPERATIONS).index("/" if medians[number].min() > 0 else "-")
            formulas.append((operation, number, values.shape[1] + len(usuals)))
            usuals.append(Usual(number, category, medians[number].to_numpy()))
    return np.array(formulas, int).reshape(-1, 3), usuals


def _telling_rows(residuals: Residuals, seed: int) -> tuple[Array, Array]:
    """A sample that favours large errors, and the weights that make up for it."""
    sizes = np.abs(residuals.errors).sum(axis=1)
    chances = np.minimum(_SCREENED_ROWS * (0.3 / len(sizes) + 0.7 * sizes / sizes.sum()), 1)
    rows = np.flatnonzero(generator(seed, 1).random(len(sizes)) < chances)
    return rows, 1 / chances[rows]


def _gains(
    formulas: Array, operands: Array, residuals: Residuals, rows: Array, weights: Array
) -> Array:
    """How much the loss would fall with one Newton step in each quantile bin of a candidate."""
    errors, variances = (
        (part[rows].T * weights).astype(np.float32)
        for part in (residuals.errors, residuals.variances)
    )
    starts = np.unique(np.arange(_BINS) * len(rows) // _BINS)
    shuffled = generator(0).permutation(len(rows))  # Or ties would fall by label.
    gains = []
    for some in np.array_split(formulas, len(formulas) // _CANDIDATES_AT_A_TIME + 1):
        found = _evaluated(some, operands[shuffled]).T
        with np.errstate(over="ignore"):
            order = shuffled[np.argsort(np.nan_to_num(found, nan=np.inf).astype(np.float32))]
        summed, spread = (np.add.reduceat(p[:, order], starts, 2) for p in (errors, variances))
        gains.append((summed**2 / (spread + 1)).sum(axis=(0, 2)))
    return np.concatenate(gains)


def _scaled(table: Table, formulas: Array, usuals: list[Usual], values: Array) -> Arithmetic:
    """The transform for these formulas, with only the usual values that they need."""
    width, formulas = values.shape[1], formulas.copy()
    is_usual = formulas[:, 2] >= width
    needed = [usuals[at - width] for at in formulas[is_usual, 2]]
    formulas[is_usual, 2] = width + np.arange(len(needed))
    sample = values[:: max(len(values) // 2000, 1)]
    found = pd.DataFrame(_evaluated(formulas, _operands(sample, needed)))
    centre = found.median().fillna(0)
    spread = (found - centre).abs().replace(0, np.nan).median().fillna(1)
    names = [column.name for column in table.columns]
    return Arithmetic(names, needed, formulas, centre.to_numpy(), spread.to_numpy())


def _operands(values: Array, usuals: list[Usual]) -> Array:
    return np.column_stack([values, *(usual.of(values) for usual in usuals)]) if usuals else values


def _evaluated(formulas: Array, operands: Array) -> Array:
    """Rows by formulas. What is not finite is missing."""
    columns, found = operands.T, np.empty((len(formulas), len(operands)))
    with np.errstate(all="ignore"):
        for at, operation in enumerate(_OPERATIONS.values()):
            own = formulas[:, 0] == at
            found[own] = operation(columns[formulas[own, 1]], columns[formulas[own, 2]])
    found[np.isinf(found)] = np.nan
    return found.T
