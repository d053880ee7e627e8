"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import zipfile
from collections.abc import Collection
from functools import partial
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rarefind.config.settings import ReadSettings
from rarefind.errors import InputError, listed, unknown
from rarefind.readers.cells import as_text, folded
from rarefind.readers.conventions import Conventions
from rarefind.readers.layout import SAMPLE_ROWS, Layout, find_layout
from rarefind.readers.raw_table import RawTable
from rarefind.readers.size_limits import require_bytes, require_expansion, require_shape
from rarefind.readers.unpacking import DataFile


def read_workbook(file: DataFile, how: ReadSettings, expected: Collection[str]) -> RawTable:
    try:
        with CalamineWorkbook.from_filelike(_content(file)) as book:
            sheet = _chosen_sheet(file, book, how, expected)
            layout = _layout(file, sheet, how, expected)
            rows = _rows(sheet, layout.start)
    except CalamineError as error:
        raise InputError(f"{file} is not a readable workbook: {error}.") from None
    while rows and all(cell in (None, "") for cell in rows[-1]):
        rows.pop()
    frame = pd.DataFrame(rows, columns=layout.names)
    return RawTable(frame, Conventions("workbook"), layout.has_header)


def _rows(sheet: CalamineSheet, start: int) -> list[list[Any]]:
    """A value that is merged down over several rows, as pandas writes an index, is in each."""
    rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if top + start <= first < top + len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows[start:]


def _content(file: DataFile) -> io.BytesIO:
    require_bytes(file, file.size)
    with file.open() as stream:
        content = io.BytesIO(stream.read())
    if zipfile.is_zipfile(content):
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(content).infolist())
        require_expansion(file, file.size, unpacked)
        require_bytes(file, unpacked)
    content.seek(0)
    return content


def _chosen_sheet(
    file: DataFile, book: CalamineWorkbook, how: ReadSettings, expected: Collection[str]
) -> CalamineSheet:
    """The named sheet, the only one with cells, or the only one with the expected columns."""
    load = partial(book.get_sheet_by_name, load_merged_cells=file.suffix != ".ods")
    for name in book.sheet_names:
        if how.sheet and folded(name) == folded(how.sheet):
            return load(name)
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in map(load, shown) if sheet.height]
    if not filled:
        raise InputError(f"{file} is empty.")
    if len(filled) == 1:  # `sheet` may be meant for another of the study's files.
        return filled[0]
    if how.sheet:
        raise unknown("sheet", how.sheet, book.sheet_names)
    fitting = [sheet for sheet in filled if _has_expected(file, sheet, expected)]
    if len(fitting) != 1:
        names = listed(sheet.name for sheet in fitting or filled)
        raise InputError(f"{file} has the sheets {names}. Choose one with --sheet.")
    return fitting[0]


def _has_expected(file: DataFile, sheet: CalamineSheet, expected: Collection[str]) -> bool:
    return _layout(file, sheet, ReadSettings(header=True), expected).has_expected


def _layout(
    file: DataFile, sheet: CalamineSheet, how: ReadSettings, expected: Collection[str]
) -> Layout:
    require_shape(file, sheet.height, sheet.width)
    sample = [list(map(as_text, row)) for row in sheet.to_python(nrows=SAMPLE_ROWS)]
    return find_layout(f"{file}, sheet {sheet.name!r},", sample, how.header, expected)
