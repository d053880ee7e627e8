"""A file's content, whether it is plain, compressed or in a zip archive."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from rarefind.config.text import encoding_of
from rarefind.errors import InputError, listed
from rarefind.readers.size_limits import require_bytes, require_expansion

# zipfile raises RuntimeError for a password, and for a method that it lacks.
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK = 1 << 18
_NOTES = re.compile(r"(?i)readme|licen[cs]e|names\b|\.(md|pdf|html?|docx?)$")
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|[\xa1-\xff]{6}")  # Runs that no Western word has.


@dataclass(frozen=True)
class DataFile:
    path: Path
    suffix: str  # Of the content: `.csv` for `rows.CSV.gz`.
    open: Callable[[], IO[bytes]]
    size: int
    first_bytes: bytes
    telling_bytes: bytes  # The first block that is not ASCII, which shows the encoding.

    def __str__(self) -> str:
        return str(self.path)

    def open_text(self, code_page: str | None) -> io.TextIOWrapper:
        encoding = encoding_of(self.telling_bytes, code_page)
        if encoding is None:
            raise InputError(
                f"{self} is not a table in CSV, Excel, Parquet, JSON Lines or ARFF form, or its "
                "name has the wrong ending."
            )
        if not code_page and encoding == "cp1252" and _NOT_WESTERN.search(self.telling_bytes):
            raise UnicodeError
        return io.TextIOWrapper(self.open(), encoding)

    def lines(self, code_page: str | None) -> list[str]:
        require_bytes(self, self.size)
        with self.open_text(code_page) as text:
            return [line.strip() for line in text]


def data_file(path: Path, *, whole: bool) -> DataFile:
    """Look through a file without keeping it. `whole` says that all of it is to be in memory."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    opener: Callable[[], Any] = partial(path.open, "rb")
    if not path.is_file():  # A pipe can be read only once.
        content = path.read_bytes()
        opener, size = partial(io.BytesIO, content), len(content)
    unpack, inner = _UNPACKERS.get(suffix), path.stem
    if suffix == ".zip":
        inner = _only_table(path)
        unpack = partial(_open_member, inner)

    with opener() as packed, (unpack or nullcontext)(packed) as stream:
        first = telling = block = stream.read(_BLOCK)
        while block and (unpack or telling.isascii()):
            if unpack:
                require_expansion(path, packed.tell(), size := stream.tell())
            if whole:
                require_bytes(path, size)
            block = stream.read(_BLOCK)
            if not block.isascii() and telling.isascii():
                telling = block
    if not first:
        raise InputError(f"{path} is empty.")
    if unpack:
        suffix, opener = PurePath(inner).suffix.lower(), partial(unpack, path)
    return DataFile(path, suffix, opener, size, first, telling)


def _only_table(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    visible = [name for name in names if not PurePath(name).name.startswith(".")]
    tables = [name for name in visible if not _NOTES.search(PurePath(name).name)] or visible
    if not tables:
        raise InputError(f"{path} is empty.")
    if len(tables) > 1:
        raise InputError(f"{path} holds several files: {listed(tables)}. Unpack it and name one.")
    return tables[0]


def _open_member(member: str, packed: Path | IO[bytes]) -> IO[bytes]:
    with zipfile.ZipFile(packed) as archive:
        return archive.open(member)
