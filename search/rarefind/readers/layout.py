"""Find the table in the first rows of a sheet or a CSV file: its header, and its first data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rarefind.errors import InputError
from rarefind.readers.cells import MISSING_WORDS, folded
from rarefind.readers.size_limits import require_shape

SAMPLE_ROWS = 200
UNNAMED = "Unnamed: "

_MOST_ROWS_ABOVE = 30
_COLUMNS_JUDGED = 100
_NUMBER_OR_DATE = re.compile(r"\W*+\d[\d\W]*?(?:[eET][\d\W]++)?Z?(?: \w{1,8})?")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]  # Positions from "0", where there is no header.
    start: int  # The first row of data.
    has_expected: bool = False
    has_header: bool = True


@dataclass(frozen=True)
class _Likeness:
    """How many of a row's cells are like those further down their columns, and how many are not."""

    alike: int
    unlike: int
    words_over_numbers: int
    gaps: int

    @property
    def is_data(self) -> bool:
        return self.alike > self.unlike

    @property
    def is_caption(self) -> bool:
        """Names or units, of which a row may have just one."""
        return not self.alike and self.words_over_numbers > (0 if self.gaps > 1 else 1)


def find_layout(
    source: object, sample: Sequence[Row], header: bool | None, expected: Collection[str]
) -> Layout:
    """Pass over titles above the header and units below it. `expected` are names to look for."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(sample)}
    rows = {at: row for at, row in rows.items() if any(row)}
    if not rows:
        raise InputError(f"{source} is empty.")
    body = _Body(list(rows.values()), expected)
    require_shape(source, len(rows), body.width)
    top = next((at for at, row in rows.items() if body.is_wide(row)), min(rows))
    below = [at for at in rows if at > top][:_MOST_ROWS_ABOVE]

    named = [at for at in below if body.is_named(rows[at]) and not body.likeness(rows[at]).is_data]
    if header is None:
        header = bool(named) or _is_header(source, rows[top], body, expected)
    if not header:
        sparse = [at for at in rows if at < top and body.could_hold(rows[at])]
        names = [str(at) for at in range(body.width)]
        return Layout(names, min(sparse, default=top), has_header=False)

    captions = [at for at in below[:1] if body.likeness(rows[at]).is_caption]
    head = max(
        [top, *captions, *named],
        key=lambda at: (body.is_named(rows[at]), len(set(rows[at]) - {""})),
    )
    units = [at for at in below if at > head][:1]
    last = units[0] if units and body.likeness(rows[units[0]]).is_caption else head
    names = _names(rows[head], [row for at, row in rows.items() if at > last], body.width)
    return Layout(names, last + 1, body.is_named(rows[head]))


def _is_header(source: object, row: Row, body: _Body, expected: Collection[str]) -> bool:
    if body.is_named(row):
        return True
    digits = [cell for cell in row if cell.isdigit()]
    counting = [[str(first + at) for at in range(len(digits))] for first in (0, 1)]
    likeness = body.likeness(row)
    only_digits_fit = len(digits) > 1 and likeness.alike <= len(digits)
    if only_digits_fit and sorted(digits) in [*map(sorted, counting), sorted(expected)]:
        # pandas writes such a header for an array, but a few small whole numbers may be data.
        if len(digits) >= 10 or body.whole_number_columns < len(digits) / 2:
            return True
        raise InputError(
            f"The first row of {source}, {','.join(row)}, could be names or data. "
            "Give --header yes or --header no."
        )
    if likeness.alike == likeness.unlike and not likeness.words_over_numbers:
        return not expected or any(folded(cell) in body.expected for cell in row)
    return not likeness.is_data


def _names(header: Row, data: list[Row], width: int) -> list[str]:
    names = list(header)
    data = [row for row in data if len(row) == width]
    if data and not any(names[width:]):
        names = names[:width]
    if data and len(names) == width - 1:
        if not any(row[-1] for row in data):  # A separator ends each row of data.
            names = [*names, ""]
        elif len({row[0] for row in data}) == len(data) > 1:  # R gives row names no heading.
            names = ["", *names]
    return [name or f"{UNNAMED}{at}" for at, name in enumerate(names)]


class _Body:
    """What the sampled rows show of each column."""

    def __init__(self, rows: list[list[str]], expected: Collection[str]) -> None:
        self.width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
        self.expected = {folded(name) for name in expected if not name.isdigit()}
        self._rows = [row for row in rows if len(row) == self.width]
        late = self._rows[len(self._rows) // 2 :][-20:]
        self._most_filled = max(sum(map(bool, row)) for row in late)
        self._counts: list[Counter[str]] = []
        self._is_numeric: list[bool] = []
        self.whole_number_columns = 0
        for at in range(min(self.width, _COLUMNS_JUDGED)):
            cells = [row[at] for row in late if row[at].lower() not in MISSING_WORDS]
            numbers = sum(bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in cells)
            self._is_numeric.append(numbers > len(cells) / 2)
            self._counts.append(Counter(row[at] for row in self._rows))
            self.whole_number_columns += all(cell.lstrip("-").isdigit() for cell in cells)

    def is_wide(self, row: Row) -> bool:
        return len(row) > self.width / 2 and sum(map(bool, row)) > self._most_filled / 2

    def could_hold(self, row: Row) -> bool:
        return len(row) == self.width and self.likeness(row).is_data

    def is_named(self, row: Row) -> bool:
        """Most expected names are in the row, and not as values that a column happens to have."""
        found = {at: cell for at, cell in enumerate(row) if folded(cell) in self.expected}
        return (
            len(set(found.values())) > len(self.expected) / 2
            and self.is_wide(row)
            and not (self.could_hold(row) and all(map(self._recurs, found, found.values())))
        )

    def likeness(self, row: Row) -> _Likeness:
        alike = strangers = words = gaps = 0
        for at, cell in enumerate(row[: len(self._counts)]):
            if cell.lower() in MISSING_WORDS:
                gaps += not cell
            elif self._is_numeric[at] and not _NUMBER_OR_DATE.fullmatch(cell):
                words += 1
            elif self._is_numeric[at] or self._recurs(at, cell):
                alike += 1
            elif len(self._counts[at]) < len(self._rows) / 10:
                strangers += 1
        return _Likeness(alike, strangers + words, words, gaps)

    def _recurs(self, at: int, cell: str) -> bool:
        return at < len(self._counts) and self._counts[at][cell] > 1
