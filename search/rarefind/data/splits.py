"""Divide rows into a holdout and folds, by class, by group and by time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.arrays import Array
from rarefind.chance import generator
from rarefind.config.settings import SplitSettings
from rarefind.data.dealing import deal
from rarefind.data.split_units import find_units, identical_rows
from rarefind.data.table import Table
from rarefind.errors import InputError, plural

TRAIN, VALIDATE = 1, 2
DEFAULT_FOLDS = 5
_FOLDS_PER_PART = 3
_FIRST_TRAINING_SHARE = 0.4  # In time order, the rows that come before the first fold.


@dataclass(frozen=True)
class Splits:
    roles: Array  # Folds by rows: TRAIN, VALIDATE or 0. Each round of folds follows the last.
    holdout: Array  # Row numbers.
    repeats: int = 1
    units: Array | None = None  # For each row, where rows come in sets that are not independent.

    def __len__(self) -> int:
        return len(self.roles)

    def train(self, fold: int) -> Array:
        return np.flatnonzero(self.roles[fold] == TRAIN)

    def validation(self, fold: int) -> Array:
        return np.flatnonzero(self.roles[fold] == VALIDATE)

    def inner_parts(self, table: Table, rows: Array, count: int = 5) -> Array:
        """Part some training rows as the folds do: by period, or with each set of rows whole."""
        if table.times is not None:
            ends = np.quantile(table.times[rows], np.arange(1, count) / count)
            return np.searchsorted(ends, table.times[rows])
        sets = table.groups if self.units is None else self.units
        units = rows if sets is None else sets[rows]
        return generator(0).integers(count, size=units.max() + 1)[units]

    def as_one_fit(self) -> Splits:
        """One fold that trains on every row of these, but for the one that any fold must score."""
        roles = np.where(self.roles.any(axis=0), TRAIN, 0).astype(np.int8)
        roles[self.scored[0]] = VALIDATE
        return Splits(roles[None], self.holdout[:0], 1, self.units)

    def training_counts(self, table: Table) -> Array:
        """Folds by classes."""
        labels = (table.labels[self.train(fold)] for fold in range(len(self)))
        return np.array([np.bincount(own, minlength=len(table.classes)) for own in labels])

    @cached_property
    def scored(self) -> Array:
        """The rows that get an out-of-fold score."""
        return np.flatnonzero((self.roles == VALIDATE).any(axis=0))

    @property
    def judged(self) -> Array:
        """The rows that the model's scores come from."""
        return self.holdout if len(self.holdout) else self.scored

    @cached_property
    def parts(self) -> Array:
        """The fold of each scored row in the first round."""
        return (self.roles[:, self.scored] == VALIDATE).argmax(axis=0)


def folds_by_id(table: Table, splits: Splits, ids: Array, share: float, seed: int) -> Splits:
    """Folds that validate at least a `share` of the searched rows, each on ids new to it.

    A model averages its folds, so each part of the ids is left out of several of the study's folds.
    """
    rows, rng = splits.scored, generator(seed)
    parts = deal(ids[rows], table.labels[rows], np.full(DEFAULT_FOLDS, 1 / DEFAULT_FOLDS), rng)
    folds = []
    for part in np.unique(parts)[: math.ceil(share * DEFAULT_FOLDS)]:
        roles = np.where(splits.roles[:_FOLDS_PER_PART] == TRAIN, TRAIN, 0).astype(np.int8)
        roles[:, rows[parts == part]] = VALIDATE
        folds.append(roles)
    return Splits(np.vstack(folds), rows[:0], len(folds[0]), splits.units)


class Splitter:
    def __init__(self, table: Table, settings: SplitSettings, seed: int) -> None:
        self._table, self._settings = table, settings
        self._folds = settings.folds or DEFAULT_FOLDS
        self._rng = generator(seed)
        # In time order, an earlier row with the same features is history and not a leak.
        self._keeps_twins = settings.duplicates == "together" and table.times is None
        units = find_units(table, folds=self._folds, keep_twins=self._keeps_twins)
        self._units, self._rows, self.notes = units.codes, units.rows, units.notes

    def positive(self) -> str | None:
        """The rare class of two, where rows that oversampling made, now left out, hid it."""
        table = self._table
        common = np.bincount(table.labels[self._rows]).argmax()
        is_hidden = len(table.classes) == 2 and common != table.counts.argmax()
        return str(table.classes[1 - common]) if is_hidden else None

    def main(self) -> Splits:
        splits, table = self._with_holdout(), self._table
        if table.times is not None and table.groups is not None:
            last = len(splits) - 1
            earlier = int(self._known_before(splits.validation(last), self._rows).sum())
            if (used := len(splits.train(last))) < 0.9 * earlier:
                self.notes.append(
                    "Groups recur over time, and none may be on both sides, so the last fold "
                    f"trains on only {used:,} of {earlier:,} earlier rows. If the model will "
                    "meet the same groups again, leave --group out."
                )
        return splits

    def _with_holdout(self) -> Splits:
        rows = self._rows
        if self._table.test_rows:
            return self._with_given_test(rows)
        if not (share := self._settings.holdout):
            return self._with_folds(rows, rows[:0])
        holdout = rows[self._deal(rows, [1 - share, share]) == 1]
        if len(np.unique(self._table.labels[holdout])) < 2:
            self.notes.append("A holdout would hold only one class, so there is none.")
            return self._with_folds(rows, rows[:0])
        return self._with_folds(self._training_for(holdout, rows), holdout)

    def outer(self, main: Splits, folds: int) -> list[Splits]:
        """Whole studies for nested cross-validation, within the rows that `main` searches on."""
        rows = np.flatnonzero(main.roles.any(axis=0))
        pairs = self._round(rows, folds)
        if any(len(np.unique(self._table.labels[test])) < 2 for _, test in pairs):
            raise InputError(
                f"One of {folds} outer folds would hold a single class. Lower `nested`."
            )
        return [self._with_folds(train, test) for train, test in pairs]

    def _with_given_test(self, rows: Array) -> Splits:
        table = self._table
        test = np.arange(table.own_rows, len(table.labels))
        usable = np.ones(len(rows), bool)
        if table.groups is not None:
            usable &= ~np.isin(table.groups[rows], table.groups[test])
        if table.label_delay:
            usable &= self._known_before(test, rows)
        elif table.times is not None:
            usable &= table.times[rows] <= table.times[test].min()
        if not usable.all():
            self.notes.append(
                f"{plural(int((~usable).sum()), 'row')} left out for sharing a group with the "
                f"test set or {'being labelled' if table.label_delay else 'coming'} after its "
                "start."
            )
        plain = table.groups is None and table.times is None
        twins = self._units if plain and self._keeps_twins else identical_rows(table)
        if repeated := int(np.isin(twins[test], twins[rows[usable]]).sum()):
            self.notes.append(
                f"{repeated:,} of {len(test):,} test rows have the same features as a training "
                "row, or nearly, which flatters the test scores."
            )
        return self._with_folds(rows[usable], test)

    def _with_folds(self, rows: Array, holdout: Array) -> Splits:
        small = 3 if len(rows) < 500 else 2 if len(rows) < 1500 else 1
        plain = self._settings.folds or self._table.times is not None
        repeats = self._settings.repeats or (1 if plain else small)
        pairs = [pair for _ in range(repeats) for pair in self._round(rows, self._folds)]
        roles = np.zeros((len(pairs), len(self._table.labels)), np.int8)
        for role, (train, validation) in zip(roles, pairs, strict=True):
            role[train], role[validation] = TRAIN, VALIDATE
        splits = Splits(roles, holdout, repeats, self._dependent_units())
        sizes = np.bincount(self._table.labels[splits.scored])
        if (sizes >= 2).sum() < 2:
            raise InputError(
                "Fewer than two classes have two or more rows to validate on. "
                "More labelled rows of the rare classes are needed."
            )
        return splits

    def _dependent_units(self) -> Array | None:
        """A few twins change no interval, and counting plain rows is faster."""
        fewest = np.bincount(self._table.labels[np.unique(self._units, return_index=True)[1]])
        rows = np.bincount(self._table.labels)[: len(fewest)]
        return self._units if (fewest < 0.8 * rows)[rows >= 20].any() else None

    def _round(self, rows: Array, folds: int) -> list[tuple[Array, Array]]:
        """Training and validation rows for one round of folds."""
        units = np.count_nonzero(np.bincount(self._units[rows]))
        if units >= folds:
            lead = self._share_before_folds(rows)
            parts = self._deal(rows, [lead, *[(1 - lead) / folds] * folds])
            tested = [rows[parts == fold + 1] for fold in range(folds)]
            pairs = [(self._training_for(test, rows), test) for test in tested]
            if all(len(train) and len(test) for train, test in pairs):
                return pairs
        if self._table.label_delay:
            clock = self._table.clock
            span = clock.words(int(np.ptp(self._ticks[: self._table.own_rows])))
            raise InputError(
                f"The rows span {span}, too little for {folds} folds and any holdout when each "
                f"must start {clock.words(self._table.label_delay)} after the rows that it trains "
                "on. Give more rows, or lower `folds`, `holdout` or `label_delay`."
            )
        if self._table.times is not None:
            raise InputError(
                f"Cannot make {folds} folds in time order: a fold is empty, or has no earlier rows "
                "from other groups to train on. Lower `folds`, or use one of `group` and "
                "`time_column`."
            )
        kind = "distinct row" if self._table.groups is None else "group"
        raise InputError(f"The search has {plural(units, kind)}, too few for {folds} folds.")

    def _training_for(self, tested: Array, rows: Array) -> Array:
        usable = ~np.isin(self._units[rows], self._units[tested])
        if self._table.times is not None and len(tested):
            usable &= self._known_before(tested, rows)
        return rows[usable]

    def _known_before(self, tested: Array, rows: Array) -> Array:
        """Whether each row's label has arrived when the first tested row comes."""
        times, delay = self._table.times, self._table.label_delay
        assert times is not None
        if not delay:
            return times[rows] < times[tested].min()
        return self._ticks[rows] + delay <= self._ticks[tested].min()

    def _share_before_folds(self, rows: Array) -> float:
        """The first fold trains on its usual share of the rows that the label delay leaves.

        Those are neither in the gap, nor so early that their history has no labels yet.
        """
        if self._table.times is None:
            return 0.0
        if not (delay := self._table.label_delay):
            return _FIRST_TRAINING_SHARE
        ticks = self._ticks[rows]
        known = ticks[ticks + delay <= ticks.max()]
        warm = known[known >= ticks.min() + delay] if self._table.events else known
        if not len(trained := warm if len(warm) else known):
            return 1.0
        return float(np.mean(ticks < np.quantile(trained, _FIRST_TRAINING_SHARE) + delay))

    @cached_property
    def _ticks(self) -> Array:
        assert self._table.times is not None
        return self._table.clock.ticks(self._table.times)

    def _deal(self, rows: Array, shares: Sequence[float]) -> Array:
        if self._table.times is None:
            return deal(self._units[rows], self._table.labels[rows], np.array(shares), self._rng)
        times = self._table.times[rows]
        _, index, sizes = np.unique(times, return_inverse=True, return_counts=True)
        middles = (np.cumsum(sizes) - sizes / 2) / len(rows)
        return np.searchsorted(np.cumsum(shares)[:-1], middles)[index]
