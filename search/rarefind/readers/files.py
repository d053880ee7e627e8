"""Choose the reader for a path, by its name and its first bytes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pyarrow as pa

from rarefind.config.settings import ReadSettings
from rarefind.config.text import existing
from rarefind.errors import InputError
from rarefind.readers.arff import is_arff, read_arff
from rarefind.readers.json_tables import read_json
from rarefind.readers.public import read_example, read_openml
from rarefind.readers.raw_table import RawTable
from rarefind.readers.unpacking import DAMAGE, data_file

_PUBLIC = {"example": read_example, "openml": read_openml}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_path(
    source: str, how: ReadSettings, expected: Collection[str], rows: int | None
) -> Iterator[RawTable]:
    """Pieces of `rows` rows where the form allows it. `expected` are names to look for.

    A reader whose library is slow to load is imported when its form turns up.
    """
    scheme, _, name = source.partition(":")
    if name and scheme in _PUBLIC:
        yield _PUBLIC[scheme](name)
        return
    with _refusing_damage(source):
        if (path := existing(source)).is_dir():
            from rarefind.readers.parquet import read_parquet_folder

            yield from map(RawTable, read_parquet_folder(path, rows))
            return
        file = data_file(path, whole=rows is None)
        if file.suffix in (".parquet", ".pq") or file.first_bytes.startswith(b"PAR1\x15"):
            from rarefind.readers.parquet import read_parquet

            yield from map(RawTable, read_parquet(file, rows))
        elif file.suffix in _WORKBOOKS:
            from rarefind.readers.workbooks import read_workbook

            yield read_workbook(file, how, expected)
        elif file.suffix in (".jsonl", ".ndjson", ".json"):
            yield read_json(file, how)
        elif is_arff(file):
            yield read_arff(file, how)
        else:
            from rarefind.readers.delimited import read_delimited

            yield from read_delimited(file, how, expected, rows)


@contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252 throughout. "
            "Name its code page with --encoding, such as cp1251 or gbk."
        ) from None
    except (*DAMAGE, pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"{source} cannot be read: {error}") from None
