"""A CSV file's delimiter and quoting, and where they let a row end."""

import csv
import io
import re
from bisect import bisect
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import accumulate, islice

from clevercsv import Detector

_DELIMITERS = ",;\t|"
_SPELT_OUT = {"tab": "\t", "space": " "}
_SNIFFED_LINES = 60
_SNIFFED_CHARACTERS = 10_000


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotechar: str
    escapechar: str | None

    def first_rows(self, text: str, count: int) -> tuple[list[list[str]], list[int]]:
        """The rows, and where each starts, with the end of the last."""
        lines, rows, starts = io.StringIO(text), [], [0]
        with suppress(csv.Error):  # A very long field ends the sample.
            for row in islice(csv.reader(lines, skipinitialspace=True, **asdict(self)), count):
                rows.append(row)
                starts.append(lines.tell())
        return rows, starts

    def open_quote(self, text: str, start: int) -> int | None:
        """Where a quoted field starts that the text does not close. None is open at `start`."""
        quote, escape = self.quotechar, re.escape(self.escapechar or "")
        if quote not in text:
            return None
        plain = f"[^{quote}{escape}]++" + (f"|{escape}." if escape else "")
        inside_a_cell = f"(?<=[^{self.delimiter}\n]){quote}"
        quoted = f"{quote}(?:{plain}|{quote}{quote})*+{quote}"
        closed = re.compile(f"(?:{plain}|{inside_a_cell}|{quoted})*+", re.S).match(text, start)
        return closed.end() if closed and closed.end() < len(text) else None


def sniff(head: str, delimiter: str | None, expected: Collection[str]) -> Dialect:
    """`expected` are names that the header is likely to have."""
    delimiter = _SPELT_OUT.get(delimiter or "", delimiter)
    lines = head.replace("\0", "").split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES]
    lines = lines[: 3 + bisect(list(accumulate(map(len, lines))), _SNIFFED_CHARACTERS)]
    # Lists inside cells can be more regular than the table, but the header has none.
    names = [name.casefold() for name in expected if not name.isdigit()][:3]
    headers = "".join(line for line in lines if any(name in line.casefold() for name in names))
    marks = delimiter or [mark for mark in _DELIMITERS if mark in headers] or _DELIMITERS
    found = Detector().detect("\n".join(lines).strip("\n"), delimiters=list(marks))
    return Dialect(
        delimiter=delimiter or (found and found.delimiter) or marks[0],
        quotechar="'" if found and found.quotechar == "'" else '"',
        escapechar="\\" if found and found.escapechar == "\\" else None,
    )
