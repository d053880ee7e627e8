"""Treat whole numbers, leading parts and pairs as categories, where their levels prove telling."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.configuration import USE, Options
from rarefind.config.settings import Settings
from rarefind.config.space import Component
from rarefind.data.columns import CategoryColumn, DateColumn, NumberColumn, TimeColumn
from rarefind.data.table import Table
from rarefind.errors import plural
from rarefind.features.codes.leading_parts import LeadingParts, LeadingPartsEncoder
from rarefind.features.fitted import Feature, Inputs
from rarefind.features.level_rates import level_rates
from rarefind.features.residuals import Residuals, residuals_of
from rarefind.features.source import FeatureSource, FoldRows, optional

_FEWEST_ROWS = 500
_ROWS_TO_START_WITH_THEM = 3000  # On fewer, the rates are mostly noise.
_FEWEST_LEVELS_OF_A_NUMBER = 5
_MOST_PAIRED = 10
_SIGNIFICANT = 2.5  # Standard errors.
_MOST_LEVELS_STORED = 300_000
_MOST_FEATURES = 60
_ODD = np.uint64(0x9E3779B97F4A7C15)  # Spreads the bits of what it multiplies.


@dataclass(frozen=True)
class LevelStatistics:
    """A key is a column or a pair, from the table's columns followed by those of `blocks`."""

    blocks: list[str]
    keys: Array  # Keys by their two columns, which are the same for a single one.
    names: list[list[str]]  # For each key: its name, and then its raw columns.
    levels: Array  # The hashes of all keys' levels, sorted.
    statistics: Array  # Levels by the log of the count and each rare class's rate. Last: unknown.

    def apply(self, inputs: Inputs) -> Array:
        hashes = _hashes(_operands(inputs, self.blocks), self.keys)
        at = np.minimum(self.levels.searchsorted(hashes), len(self.levels) - 1)
        at[self.levels[at] != hashes] = len(self.levels)
        return self.statistics[at].reshape(len(inputs), -1).astype(float)

    def features(self) -> list[Feature]:
        kinds = ["how common", *["the rate of rare rows at"] * (self.statistics.shape[1] - 1)]
        return [
            Feature(f"{kind} {name}{' is' * (kind == kinds[0])}", (*columns,), is_looked_up=True)
            for name, *columns in self.names
            for kind in kinds
        ]

    def tell(self, place: int, inputs: Inputs) -> list[str]:
        key, kind = divmod(place, self.statistics.shape[1])
        name, found = self.names[key][0], self.apply(inputs)

        def said(count: float, rate: float) -> str:
            if not count:
                return f"{name} was not seen in training"
            rows = plural(int(float(f"{np.expm1(count).round():.2g}")), "training row")
            alerts = f", {'more' if rate > 0 else 'less'} often rare than most" if kind else ""
            return f"{name} was in {'about ' * (count > 4.6)}{rows}{alerts}"

        return list(map(said, found[:, place - kind].tolist(), found[:, place].tolist()))


class CodeSource(FeatureSource):
    name, title = "codes", "counts and rates of codes"
    stored = (LevelStatistics, LeadingParts, LeadingPartsEncoder)

    @classmethod
    def check(cls, given: Component) -> None:
        given.require_names(cls.name, {USE}, {USE: (False, True)})

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        if table.own_rows < _FEWEST_ROWS and not given.parameters:
            return None
        if not _code_columns(table, table.values[: table.own_rows]):
            return None
        is_promising = table.own_rows >= _ROWS_TO_START_WITH_THEM
        return optional(given, {USE: [is_promising, not is_promising]}, is_grid=is_grid)

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[LevelStatistics, Array] | None:
        table, labels = fold.table, fold.labels
        hierarchies = _hierarchies(table)
        blocks = [parts.block for parts in hierarchies]
        operands = _operands(fold.inputs, blocks)
        names = [(column.name, column.name) for column in table.columns]
        names += [(name, parts.column.name) for parts in hierarchies for name in parts.names()]
        keys = _telling_keys(fold, operands, [raw for _, raw in names])

        levels: list[Array] = []
        kept, statistics, own = [], [], []
        for key in keys:
            hashes, places = np.unique(_hashes(operands, np.array([key])), return_inverse=True)
            if sum(map(len, levels)) + len(hashes) > _MOST_LEVELS_STORED:
                continue
            counts, places = np.bincount(places.ravel()), places.ravel()
            rates, own_rates = level_rates(places, len(hashes), labels, fold.parts)
            kept.append(key)
            levels.append(hashes)
            statistics.append(np.column_stack([np.log1p(counts), rates[:-1]]))
            # A new row does not count itself, so a training row must not.
            own.append(np.column_stack([np.log(counts[places]), own_rates]))
            if len(own) * own[0].shape[1] >= _MOST_FEATURES:
                break
        if not kept:
            return None
        order = np.argsort(every_level := np.concatenate(levels))
        by_level = np.vstack([np.vstack(statistics)[order], np.zeros(own[0].shape[1])])
        described = [_described([names[at] for at in dict.fromkeys(key)]) for key in kept]
        transform = LevelStatistics(
            blocks, np.array(kept), described, every_level[order], by_level.astype(np.float16)
        )
        return transform, np.hstack(own).astype(np.float16)

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        table = self.context.table
        return {
            parts.block: partial(parts.encode, table.values, table.new_codes_in(parts.place))
            for parts in self._hierarchies
        }

    def width(self, options: Options) -> int:
        return min(2 * len(self.context.table.columns), _MOST_FEATURES // 3)

    def seconds(self, options: Options, rows: float) -> float:
        """A share only: most trials find a fold's features in the cache."""
        return 0.01 + 2e-6 * rows

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> LeadingPartsEncoder | None:
        return LeadingPartsEncoder(self._hierarchies) if self._hierarchies else None

    @cached_property
    def _hierarchies(self) -> list[LeadingParts]:
        return _hierarchies(self.context.table)


def _hierarchies(table: Table) -> list[LeadingParts]:
    columns = ((at, c) for at, c in enumerate(table.columns) if isinstance(c, CategoryColumn))
    return list(filter(None, itertools.starmap(LeadingParts.of, columns)))


def _code_columns(table: Table, values: Array) -> list[int]:
    """Categories, and whole numbers, times and dates whose values repeat."""
    found = []
    for at, column in enumerate(table.columns):
        own = values[:, at][~np.isnan(values[:, at])]
        may_be_code = (
            isinstance(column, TimeColumn)
            or (isinstance(column, DateColumn) and table.times is None)
            or (isinstance(column, NumberColumn) and (own == own.round()).all())
        )
        if isinstance(column, CategoryColumn) or (
            may_be_code and 2 <= len(pd.unique(own)) <= 0.6 * len(own)
        ):
            found.append(at)
    return found


def _telling_keys(fold: FoldRows, operands: Array, raw: list[str]) -> list[tuple[int, int]]:
    """Those whose levels explain residuals beyond chance, the most telling first."""
    table, residuals = fold.table, residuals_of(fold)
    columns = _code_columns(table, fold.inputs.values)
    columns += range(len(table.columns), operands.shape[1])
    places = {at: pd.factorize(operands[:, at], use_na_sentinel=False)[0] for at in columns}
    scores = {(at, at): _evidence(places[at], residuals, fold.parts) for at in columns}

    # A column may matter in a pair by its levels, or by what the booster made of it.
    importance = np.append(residuals.importance, np.zeros(operands.shape[1]))
    by_levels = sorted(columns, key=lambda at: -scores[at, at])
    by_booster = sorted(columns, key=lambda at: -importance[at])
    leading = dict.fromkeys(itertools.chain(*zip(by_levels, by_booster, strict=True)))
    for first, second in itertools.combinations(list(leading)[:_MOST_PAIRED], 2):
        if raw[first] != raw[second]:
            pair = pd.factorize(places[first] * len(operands) + places[second])[0]
            scores[first, second] = _evidence(pair, residuals, fold.parts)

    for at in columns:  # Preparation already gives learners a category's levels.
        is_category = at < len(table.columns) and isinstance(table.columns[at], CategoryColumn)
        if is_category or places[at].max() + 1 < _FEWEST_LEVELS_OF_A_NUMBER:
            del scores[at, at]
    telling = [key for key, score in scores.items() if score >= _SIGNIFICANT]
    return sorted(telling, key=lambda key: -scores[key])


def _evidence(places: Array, residuals: Residuals, parts: Array) -> float:
    """In standard errors, how well the errors of a level in the other parts predict each row's."""
    shape = places.max() + 1, parts.max() + 1
    cells, agreement, spread = places * shape[1] + parts, 0.0, 1e-12
    for errors, variances in zip(residuals.errors.T, residuals.variances.T, strict=True):
        own, weight = (
            np.bincount(cells, part, shape[0] * shape[1]).reshape(shape)
            for part in (errors - errors.mean(), variances)
        )
        others, their_weight = (part.sum(axis=1, keepdims=True) - part for part in (own, weight))
        steps = others / (their_weight + 1)
        agreement += (steps * own).sum()
        spread += 2 * (steps**2 * weight).sum()  # Each product of two rows comes twice.
    return float(agreement / np.sqrt(spread))


def _described(columns: list[tuple[str, str]]) -> list[str]:
    names, raw = zip(*columns, strict=True)
    return [" with ".join(f"this {name}".replace("this the ", "the ") for name in names), *raw]


def _operands(inputs: Inputs, blocks: list[str]) -> Array:
    return np.concatenate([inputs.values, *(inputs.blocks[name] for name in blocks)], axis=1)


def _hashes(operands: Array, keys: Array) -> Array:
    """Rows by keys. No two keys share a hash, but by a chance of about one in 2**64."""
    hashes = (keys @ [operands.shape[1], 1] + 1).astype(np.uint64)
    for side in keys.T:
        cells = np.fmin(operands[:, side], np.inf) + 0.0  # One NaN, one 0.
        hashes = hashes * _ODD + cells.view(np.uint64)
        hashes = (hashes ^ (hashes >> np.uint64(32))) * _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes
