"""Encode the rows to be scored: count odd cells, and name input that is unlike training."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    NumberColumn,
    TextColumn,
    TimeColumn,
    amount_column,
)
from rarefind.data.dates import month_of, year_of
from rarefind.data.identifiers import is_named_as_an_id
from rarefind.data.profile import Profile, size_deciles
from rarefind.errors import InputError, listed, plural
from rarefind.readers.cells import as_text
from rarefind.readers.conventions import Conventions
from rarefind.readers.raw_table import RawTable

_FEWEST_ROWS = 30  # Fewer say too little about their source.
_FEWEST_LATER_ROWS = 1000  # Nor is the short end of a long file judged alone.
_ROWS_SAMPLED = 2000
_MOST_NAMED = 8
_MOST_FIXED_LEVELS = 100
_HINTS = {"number": "see --decimal", "date": "see --date-order"}


class InputWarning(UserWarning):
    """Every row got a prediction, but some of the input was not what the model expects."""


@dataclass
class InputCheck:
    """One call's input, piece by piece. `report` follows the last piece.

    `allow_shift` True only warns of what is unlike training. False refuses even a small request
    in which nothing of a column can be read, for a caller who would not see the warning.
    """

    columns: Sequence[Column]
    profile: Profile | None  # A model from before format 4 has none.
    allow_shift: bool | None = None
    _rows: int = 0
    _odd_cells: Counter[str] = field(default_factory=Counter)  # By the note that describes them.
    _examples: dict[str, str] = field(default_factory=dict)
    _shifts: dict[str, str] = field(default_factory=dict)  # By column.

    def encode(self, raw: RawTable) -> Array:
        rows = len(raw.frame)
        values, odd = np.empty((rows, len(self.columns)), order="F"), []
        for at, cells in enumerate(raw.select([column.name for column in self.columns])):
            values[:, at], found = self.columns[at].read(cells, raw.conventions)
            odd.append(found)
            if found:
                self._count(_odd_cells_of(self.columns[at]), found.total(), next(iter(found)))
        if rows >= (_FEWEST_LATER_ROWS if self._rows else _FEWEST_ROWS):
            self._judge(dict(self._causes(values, odd)), raw)
        elif self.allow_shift is False and not self._rows:
            self._refuse_unreadable(values, odd)
        self._rows += rows
        return values

    def encode_one(self, record: Mapping[str, object], written: Conventions) -> Array:
        values = [column.read_one(record[column.name], written) for column in self.columns]
        while None in values:
            column = self.columns[at := values.index(None)]
            self._count(_odd_cells_of(column), 1, as_text(record[column.name]))
            values[at] = column.odd_value
        self._rows += 1
        return np.array([values], float)

    def amounts(self, raw: RawTable, name: str) -> Array:
        """What a miss costs. A negative amount counts by its size, and a gap as a usual one."""
        cells = raw.cells(name)
        amounts = amount_column(raw, name, self.columns).encode(cells, raw.conventions)
        if not (is_odd := ~(amounts >= 0)).any():
            return amounts
        usual = self._usual_amount(name, amounts)
        example = as_text(cells.iloc[int(is_odd.argmax())])
        if np.isnan(usual):
            raise InputError(f"The cost column {name!r} needs numbers, but has {example!r}.")
        note = (
            f"of the cost column {name!r}: negative, and counted by size, or not a number, and "
            f"counted as {usual:g}"
        )
        self._count(note, int(is_odd.sum()), example)
        return np.where(np.isnan(amounts), usual, np.abs(amounts))

    def report(self) -> None:
        notes = [f"Unlike the training data: {cause}." for cause in self._shifts.values()]
        notes += [
            f"{count:,} of {plural(self._rows, 'cell')} {note} (such as {self._examples[note]!r})."
            for note, count in self._odd_cells.most_common()
        ]
        for note in notes:
            warnings.warn(note, InputWarning, stacklevel=4)

    def _count(self, note: str, cells: int, example: str) -> None:
        self._odd_cells[note] += cells
        self._examples.setdefault(note, example[:40])

    def _usual_amount(self, name: str, amounts: Array) -> float:
        names = [column.name for column in self.columns]
        if self.profile and name in names:
            return float(np.median(self.profile.sizes[names.index(name)]))
        return float(np.median(size_deciles(amounts[:, None])))

    def _judge(self, causes: dict[int, str], raw: RawTable) -> None:
        named = {at: f"{self.columns[at].name!r} {cause}" for at, cause in causes.items()}
        grave = [named[at] for at in named if not self.profile or self.profile.is_leaned_on[at]]
        if grave and not self.allow_shift:
            place = f" from row {raw.frame.index[0] + 1:,} on" if self._rows else ""
            rest = f"; and {len(grave) - _MOST_NAMED} more" if len(grave) > _MOST_NAMED else ""
            raise InputError(
                f"The data{place} is not what the model was trained on: "
                f"{'; '.join(grave[:_MOST_NAMED])}{rest}. The model leans on this, so its answers "
                "would be wrong. Mend the data, or give --allow-shift (in Python, "
                "allow_shift=True) to predict anyway."
            )
        self._shifts = {self.columns[at].name: cause for at, cause in named.items()} | self._shifts

    def _refuse_unreadable(self, values: Array, odd: list[Counter[str]]) -> None:
        for column, own, words in zip(self.columns, values.T, odd, strict=True):
            if words and np.isnan(own).all():
                raise InputError(
                    f"Column {column.name!r} holds {column.kind}s, not {listed(words, 3)}."
                )

    def _causes(self, values: Array, odd: list[Counter[str]]) -> Iterator[tuple[int, str]]:
        sample = values[:: -(-len(values) // _ROWS_SAMPLED)]
        known, sizes = np.count_nonzero(~np.isnan(values), axis=0), size_deciles(sample)
        for at, column in enumerate(self.columns):
            if self.profile and known[at] + odd[at].total() <= len(values) // 200:
                cause = _wholly_empty(self.profile.missing[at], len(values), known[at])
            elif isinstance(column, CategoryColumn) and known[at]:
                is_open = not self.profile or self.profile.novelty[at] > 0.2
                cause = None if is_open else _new_levels(column, values[:, at], odd[at])
            elif odd[at].total() > max(known[at], _FEWEST_ROWS / 3):
                cause = f"should hold {column.kind}s, but mostly has {listed(odd[at], 3)}"
            elif not self.profile or not known[at]:
                continue
            elif isinstance(column, DateColumn) and known[at]:
                cause = _other_era(column, sample[:, at])
            else:
                cause = _other_sign(column, sample[:, at], self.profile, at)
                cause = cause or _other_unit(column, sample[:, at], sizes[at], self.profile, at)
            if cause:
                yield at, cause


def _odd_cells_of(column: Column) -> str:
    if isinstance(column, CategoryColumn):
        return f"of {column.name!r}: a level that training did not have, and scored as unknown"
    hint = f"; {_HINTS[column.kind]}" if column.kind in _HINTS else ""
    return (
        f"of {column.name!r}: not a {column.kind} like those of training, and read as missing{hint}"
    )


def _wholly_empty(missing: float, rows: int, known: int) -> str | None:
    """Gaps come in runs, so ten rows count as one in the chance that all of them have one."""
    if missing ** (rows / 10) > 0.001 or known > rows * (1 - missing) / 100:
        return None
    but = f" but for {plural(known, 'cell')}" if known else ""
    return f"is wholly empty{but}, where training had a value in {1 - missing:.0%} of rows"


def _other_era(column: DateColumn, days: Array) -> str | None:
    days = days[~np.isnan(days)]
    if len(days) < _FEWEST_ROWS / 2 or column.is_far(days).mean() < 0.9:
        return None
    return (
        f"has dates around {year_of(float(np.median(days)))}, where training had "
        f"{column.first_year} to {column.last_year}"
    )


def _other_sign(column: Column, values: Array, profile: Profile, at: int) -> str | None:
    """Debits written as credits, or a column that was filled with zeros."""
    values, low, high = values[~np.isnan(values)], profile.lowest[at], profile.highest[at]
    if not isinstance(column, NumberColumn) or len(values) < _FEWEST_ROWS or profile.grows[at]:
        return None
    if not len(others := values[values != 0]):
        return "is 0 throughout, which was rare in training" if profile.zeros[at] < 0.01 else None
    if low < 0 < high or len(np.unique(others)) < _FEWEST_ROWS / 3:
        return None
    share, sign = (
        (np.mean(others < 0), "negative") if low >= 0 else (np.mean(others > 0), "positive")
    )
    return f"is almost all {sign}, which it never was in training" if share > 0.95 else None


def _new_levels(column: CategoryColumn, values: Array, new: Counter[str]) -> str | None:
    known = values[values >= 0]
    share = new.total() / (new.total() + len(known))
    if share < 0.9 or new.total() < _FEWEST_ROWS / 3:
        return None
    commonest = [word for word, _ in new.most_common(200)]
    if _are_new_ids(column, commonest) or _are_next_periods(column, commonest):
        return None
    return (
        f"has new levels in {share:.0%} of its cells, such as {listed(commonest[:3])}, where "
        f"training had {listed(column.levels, 3)}"
    )


def _are_new_ids(column: CategoryColumn, new: list[str]) -> bool:
    """They are no surprise if they are written as the old ones were."""
    shapes = set(map(_shape, column.levels[:: len(column.levels) // 500 + 1]))
    are_numbered = len(shapes) == 1 and "9" in next(iter(shapes))
    are_many = len(column.levels) > (5 if are_numbered else _MOST_FIXED_LEVELS)
    are_alike = np.mean([_shape(word) in shapes for word in new]) > 0.5
    is_next = are_numbered and len(new) == 1  # Such as `Q4` or `v3`.
    return bool(are_alike and (are_many or is_next or is_named_as_an_id(column.name)))


def _are_next_periods(column: CategoryColumn, new: list[str]) -> bool:
    """`Jul` may follow `May` and `Jun`, but `June` is a level respelt."""
    old, later = ({month_of(word) for word in words} for words in (column.levels, new))
    return None not in old | later and not old & later


def _shape(code: str) -> str:
    """`AB-1234` is `a-9`. Letters and digits that mix freely, as in a hash, are `x9`."""
    shape = re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", code))
    return "x9" if shape.count("9") > 2 and shape.count("a") > 1 else shape


def _other_unit(
    column: Column, values: Array, sizes: Array, profile: Profile, at: int
) -> str | None:
    """A unit multiplies every decile alike, or moves all values well out of the trained range."""
    low, high, middle = profile.lowest[at], profile.highest[at], len(sizes) // 2
    if isinstance(column, TimeColumn | TextColumn) or not low < high:
        return None
    smallest, largest = profile.class_sizes[at]
    values = values[~np.isnan(values)]
    if np.count_nonzero(values) < _FEWEST_ROWS / 2 or np.ptp(values) == 0:
        return None
    if smallest / 1.4 <= sizes[middle] <= largest * 1.4:  # These may be the rows of one class.
        return None
    logs = np.log(sizes / profile.sizes[at])
    shift = float(np.median(logs))
    is_even = np.abs(logs - shift).max() < 0.3 * abs(shift)
    is_apart = sizes[0] > profile.sizes[at, -1] or sizes[-1] < profile.sizes[at, 0]
    is_far = np.mean((values > 2 * high - low) | (values < 2 * low - high)) > 0.9
    is_counter = profile.grows[at] or is_named_as_an_id(column.name)
    is_scaled = is_even and abs(shift) > np.log(5)
    if not is_scaled and (is_counter or not (is_far or (is_even and is_apart))):
        return None
    factor = f"{np.exp(abs(shift)):,.{0 if abs(shift) > 2.3 else 1}f}"
    return (
        f"looks to be in another unit: its values are about {factor} times "
        f"{'larger' if shift > 0 else 'smaller'} than in training (a median size of "
        f"{sizes[middle]:.4g} against {profile.sizes[at, middle]:.4g})"
    )
