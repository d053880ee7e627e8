"""The most that is read into memory. A size is checked before the memory is taken."""

from collections.abc import Iterator
from contextlib import contextmanager

from rarefind.errors import InputError

MOST_BYTES = 8 * 10**9
MOST_ROWS = 50_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 500_000_000
MOST_EXPANSION = 200
FREELY_UNPACKED_BYTES = 250 * 10**6

_WAY_OUT = "Use a sample of the rows, or fewer columns."


def require_shape(name: object, rows: int, columns: int) -> None:
    for count, most, what in (
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_CELLS, "cells, counting zeros and blanks"),
    ):
        if count > most:
            raise InputError(
                f"{name} is too large: about {rows:,} rows by {columns:,} columns, where the "
                f"limit is {most:,} {what}. {_WAY_OUT}"
            )


def require_bytes(name: object, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name} is too large: the limit is {MOST_BYTES / 1e9:g} GB. {_WAY_OUT}")


def require_expansion(name: object, packed: int, unpacked: int) -> None:
    if unpacked > max(FREELY_UNPACKED_BYTES, MOST_EXPANSION * packed):
        raise InputError(
            f"{name} is too large: it unpacks to over {MOST_EXPANSION} times its size. "
            "If it really is a table, unpack it first, or save it as CSV."
        )


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"The data is too large for the memory at hand. {_WAY_OUT}") from None
