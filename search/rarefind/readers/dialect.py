"""A CSV file's delimiter and quoting, and where they let a row end."""

import csv
import io
import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import accumulate, islice

from clevercsv import Detector

_DELIMITERS = ",;\t|"
_SPELT_OUT = {"tab": "\t", "space": " "}
_SNIFFED_LINES = 60
_SNIFFED_CHARACTERS = 10_000
_NUMBER = re.compile(r"-?\d[\d.,e-]*")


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

    def usual_fields(self, text: str) -> int:
        lines = text.split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES]
        return Counter(len(self._cells(line)) for line in lines).most_common(1)[0][0]

    def without_stray_quotes(self, text: str, fields: int) -> str:
        """Escape each quote that opens a cell and would swallow the whole rows below it."""
        quote, mark = self.quotechar, re.escape(self.delimiter)
        if quote not in text or self.escapechar or fields < 2:
            return text
        on_one_line = f"{quote}(?:[^{quote}\n]++|{quote}{quote})*+{quote}"
        harmless = re.compile(f"(?:[^{quote}]++|(?<=[^{mark}\n]){quote}|{on_one_line})*+")
        quoted = re.compile(f"{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}?")
        cell = re.compile(f"[^{mark}\n]*")
        parts, done, at = [], 0, 0
        while (at := _end(harmless, text, at)) < len(text):
            end = _end(quoted, text, at)
            start, stop = text.rfind("\n", 0, at) + 1, text.find("\n", end)
            if self._are_rows(text[start : stop if stop > 0 else None], fields):
                end = _end(cell, text, at)
                parts += [text[done:at], quote, text[at:end].replace(quote, 2 * quote), quote]
                done = end
            at = end
        return "".join([*parts, text[done:]])

    def _are_rows(self, text: str, fields: int) -> bool:
        """Prose may have as many commas as a row, but not around a number in the same place."""
        lines = filter(None, text.split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES])
        rows = [self._cells(line) for line in lines]
        if any(len(row) != fields for row in rows):
            return False
        columns = zip(*rows, strict=True)
        has_numbers = any(all(map(_NUMBER.fullmatch, cells)) for cells in columns)
        return len(rows) > 1 and (self.delimiter == "\t" or has_numbers or len(rows) > 10)

    def _cells(self, line: str) -> list[str]:
        """Of a line taken alone, with each properly quoted cell left empty."""
        quote, mark = self.quotechar, re.escape(self.delimiter)
        whole = f"(?<![^{mark}]){quote}(?:[^{quote}]|{quote}{quote})*+{quote}(?![^{mark}])"
        return re.sub(whole, "", line).split(self.delimiter)


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start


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
