"""Impute, scale and one-hot encode, with statistics from training rows only."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from rarefind.arrays import Array
from rarefind.features.level_rates import level_rates
from rarefind.features.level_table import MISSING_LEVEL, LevelTable
from rarefind.methods.one_hot import MOST_LEVELS

CHOICES = {"scale": ("standard", "power", "minmax", "robust"), "impute": ("median", "mean", "zero")}

_TINY = 2.0**-100
_POWERS = (1.0, 0.5, 0.25, 0.0, -0.5, 1.5)
_SAMPLE_ROWS = 1000
_CELLS_AT_A_TIME = 100_000  # So that the steps between stay in the cache.
_FAR = 10_000  # Of float32's seven digits, this leaves three.


@dataclass(frozen=True)
class Preparation:
    """Two steps, so that resamplers can work between them, where a category is still one code."""

    numeric: Array  # Source columns, then one statistic for each.
    fill: Array
    unit: Array
    power: Array
    centre: Array
    spread: Array
    flagged: Array  # Source columns that get an is-missing flag.
    categorical: Array  # Source columns, then their levels and the share of rows in each.
    levels: list[Array]
    shares: list[Array]
    nominal: Array  # The columns of `compact` that must never be interpolated.
    # For each category with too many levels to one-hot: how common the rare classes are at each
    # level, and last at an unknown one.
    rates: list[Array] = field(default_factory=list)
    native: bool = False  # For a learner that takes gaps and categories as they are.

    def compact(self, values: Array) -> Array:
        if len(values) <= (step := max(_CELLS_AT_A_TIME // max(values.shape[1], 1), 1)):
            return self._compact(values)
        return np.vstack(
            [self._compact(values[at : at + step]) for at in range(0, len(values), step)]
        )

    def _compact(self, values: Array) -> Array:
        numbers = values[:, self.numeric]
        numbers = np.where(np.isnan(numbers), self.fill, numbers) / self.unit
        numbers = (_transformed(numbers, self.power, self._bent) - self.centre) / self.spread
        blocks = [np.maximum(np.minimum(numbers, _FAR), -_FAR)]
        codes = np.fmax(values[:, self.categorical], MISSING_LEVEL)
        if self.rates:
            rated = self._rates.take(self._table.slots(codes)[:, self._is_large], axis=0)
            blocks.append(rated.reshape(len(values), rated.shape[1] * rated.shape[2]))
        if len(self.flagged):
            blocks.append(np.isnan(values[:, self.flagged]))
        return np.concatenate([*blocks, codes], axis=1, dtype=np.float32)

    def expand(self, compact: Array) -> Array:
        if self.native:
            return self.with_codes(compact)
        if not len(self.categorical):
            return np.array(compact, np.float32, order="C")
        start = compact.shape[1] - len(self.categorical)
        return self._table.beside_one_hot(compact[:, :start], compact[:, start:])

    def with_codes(self, compact: Array) -> Array:
        """Numbers with their gaps back, and then each category as its level's rank by size."""
        start = compact.shape[1] - len(self.categorical)
        blocks = [compact[:, : start - len(self.flagged)]]
        if len(self.flagged):
            flags, (has_number, gappy) = compact[:, start - len(self.flagged) : start], self._gaps
            numbers = blocks[0].copy()
            numbers[:, gappy] = np.where(flags[:, has_number] > 0.5, np.nan, numbers[:, gappy])
            blocks = [numbers, flags[:, ~has_number]]
        if len(self.categorical):
            blocks.append(self._table.ranks.take(self._table.slots(compact[:, start:])))
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def native_columns(self) -> list[tuple[int, str]]:
        """The source of each column of the native form, and what it holds if not the same."""
        rated = zip(self.categorical[self._is_large], self.rates, strict=True)
        return [
            *((source, "") for source in self.numeric),
            *((source, "rate") for source, rates in rated for _ in rates.T),
            *((source, "missing") for source in np.setdiff1d(self.flagged, self.numeric)),
            *((source, "") for source in self.categorical),
        ]

    def looked_up(self, sources: Array) -> Array:
        """The columns of `compact` that hold these sources or a category's rates."""
        rated = len(self.numeric) + np.arange(sum(rates.shape[1] for rates in self.rates))
        return np.concatenate([np.flatnonzero(np.isin(self.numeric, sources)), rated])

    def ranked_levels(self) -> list[Array]:
        """For each category, the source's code behind each native one. Below 0 is a gap."""
        both = zip(self.levels, self.shares, strict=True)
        return [levels[np.argsort(-shares, kind="stable")] for levels, shares in both]

    def transform(self, values: Array) -> Array:
        return self.expand(self.compact(values))

    def with_rates(self, values: Array, labels: Array) -> tuple[Preparation, Array]:
        """This preparation with rates, and the training rows as `compact` would give them.

        A training row's rates come from other rows, or a learner would read its label in them.
        """
        compact, start = self.compact(values), len(self.numeric)
        if not self._is_large.any():
            return self, compact
        slots = self._table.slots(compact[:, compact.shape[1] - len(self.categorical) :])
        each = (
            level_rates(self._table.places[slots[:, at]], len(self.levels[at]), labels)
            for at in np.flatnonzero(self._is_large)
        )
        rates, own = zip(*each, strict=True)
        added = sum(block.shape[1] for block in own)
        nominal = self.nominal + added * (self.nominal >= start)
        compact = np.hstack([compact[:, :start], *own, compact[:, start:]], dtype=np.float32)
        return replace(self, rates=list(rates), nominal=nominal), compact

    @cached_property
    def _table(self) -> LevelTable:
        return LevelTable(self.levels, self.shares)

    @cached_property
    def _is_large(self) -> Array:
        return np.array([len(levels) > MOST_LEVELS for levels in self.levels], bool)

    @cached_property
    def _rates(self) -> Array:
        return self._table.by_slot(
            dict(zip(np.flatnonzero(self._is_large), self.rates, strict=True))
        )

    @cached_property
    def _bent(self) -> Array:
        return np.flatnonzero(self.power != 1)

    @cached_property
    def _gaps(self) -> tuple[Array, Array]:
        """Which flags belong to a number, and those numbers' places."""
        has_number = np.isin(self.flagged, self.numeric)
        return has_number, np.searchsorted(self.numeric, self.flagged[has_number])

    def __getstate__(self) -> dict[str, object]:
        """A copy leaves behind the tables that are made on first use."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def fit_preparation(
    values: Array, is_category: Array, *, scale: str = "standard", impute: str = "median"
) -> Preparation:
    missing = np.isnan(values)
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    is_number = ~np.array(is_category)
    numeric = np.flatnonzero(is_number & (lowest < highest))
    flagged = np.flatnonzero(is_number & missing.any(axis=0) & ~missing.all(axis=0))
    categorical = np.flatnonzero(is_category)
    if not len(numeric) + len(flagged) + len(categorical):
        flagged = np.array([0])  # Learners need a column, even one that says nothing.

    numbers, gaps = values[:, numeric], missing[:, numeric]
    fill = (
        np.nanmean(numbers, axis=0)
        if impute == "mean"
        else _medians(numbers) * (impute == "median")
    )
    two_valued = ((numbers == lowest[numeric]) | (numbers == highest[numeric]) | gaps).all(axis=0)
    numbers = np.where(gaps, fill, numbers)
    unit = _medians(np.where(numbers == 0, np.nan, np.abs(numbers)))
    numbers /= unit
    power = _best_powers(numbers) if scale == "power" else np.ones(len(numeric))
    numbers = _transformed(numbers, power, np.flatnonzero(power != 1))
    centre, spread = _scaling(numbers, scale)
    centre = _near_the_bulk(centre, numbers)
    codes = np.nan_to_num(values[:, categorical], nan=MISSING_LEVEL)
    counted = [np.unique(column, return_counts=True) for column in codes.T]
    return Preparation(
        numeric=numeric,
        fill=fill,
        unit=unit,
        power=power,
        centre=centre,
        spread=np.maximum(spread, 1e-300),
        flagged=flagged,
        categorical=categorical,
        levels=[levels for levels, _ in counted],
        shares=[counts / len(values) for _, counts in counted],
        nominal=np.flatnonzero([*two_valued, *np.ones(len(flagged) + len(categorical), bool)]),
    )


def _scaling(numbers: Array, scale: str) -> tuple[Array, Array]:
    if scale == "minmax":
        return numbers.min(axis=0), np.ptp(numbers, axis=0)
    if scale == "robust" and numbers.size:
        low, middle, high = np.quantile(numbers, [0.25, 0.5, 0.75], axis=0)
        return middle, np.where(high > low, high - low, numbers.std(axis=0))
    return numbers.mean(axis=0), numbers.std(axis=0)


def _near_the_bulk(centre: Array, numbers: Array) -> Array:
    """A few huge values pull a centre so far off that float32 rounds the others into one."""
    sample = numbers[:: max(1, len(numbers) // _SAMPLE_ROWS)]
    middle = _medians(sample)
    usual_distance = _medians(np.where(sample == middle, np.nan, np.abs(sample - middle)))
    # Where most rows hold the huge value, the others are those near zero.
    is_dwarfed = (np.abs(sample) * _FAR < np.abs(centre)) & (sample != 0)
    centre = np.where(is_dwarfed.mean(axis=0) > 0.1, 0, centre)
    return np.where(np.abs(centre - middle) > _FAR * usual_distance, middle, centre)


def _medians(numbers: Array) -> Array:
    """The lower median, which is a value that the column really has."""
    ordered = np.sort(np.ascontiguousarray(numbers.T), axis=1).T
    middle = (np.count_nonzero(~np.isnan(numbers), axis=0) - 1) // 2
    return np.nan_to_num(ordered[middle, np.arange(numbers.shape[1])], nan=1.0)


def _transformed(numbers: Array, power: Array, bent: Array) -> Array:
    """In place, for the columns whose power is not 1."""
    if len(bent):
        numbers[:, bent] = _modulus(numbers[:, bent], power[bent])
    return numbers


def _modulus(numbers: Array, power: Array | float) -> Array:
    """The modulus transform (John and Draper, 1980): Box-Cox of 1 + |x|, keeping the sign."""
    power = power + _TINY  # So that a power of 0 gives its limit, the logarithm.
    return np.copysign(np.expm1(power * np.log1p(np.abs(numbers))) / power, numbers)


def _best_powers(numbers: Array) -> Array:
    """For each column, the power under which it is most likely to be normal."""
    sample = numbers[:: max(1, len(numbers) // _SAMPLE_ROWS)]
    stretch = np.log1p(np.abs(sample)).mean(axis=0)
    likelihoods = [
        (power - 1) * stretch - np.log(_modulus(sample, power).std(axis=0) + 1e-300)
        for power in _POWERS
    ]
    return np.array(_POWERS)[np.argmax(likelihoods, axis=0)]
