"""Reads one sheet of an Excel or OpenDocument workbook."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

import polars as pl

from foreseal.intake.files import archives, sheet
from foreseal.intake.files.mapping import Mapping
from foreseal.intake.names import loose, unknown
from foreseal.schemas.errors import Refused

if TYPE_CHECKING:
    from fastexcel import ExcelReader


# How the two kinds of workbook file start.
ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_workbook(
    file: str, data: bytes, kind: str, mapping: Mapping, wanted: Collection[str]
) -> sheet.Sheet:
    """Reads the sheet that was named, or the only one that has the columns."""
    import fastexcel

    shown = None
    if data.startswith(ZIP):
        with archives.opened(file, data) as archive:
            archives.check_extent(file, archive)
            shown = archives.with_percent_signs(archive) if mapping.percent else None
    try:
        book = fastexcel.read_excel(shown or data)
        name = _sheet_name(file, book, mapping.sheet, kind, wanted)
        cells = _cells(book, name)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise Refused(
            f"{file} is not a readable workbook ({cause}). Save it as CSV.", code="bad-file"
        ) from None
    at = sheet.find_header(file, cells.head(sheet.TOP_ROWS).rows(), wanted, mapping.header_row)
    place = f"{file}, sheet {name!r}" if len(book.sheet_names) > 1 else file
    header = [cell or "" for cell in cells.row(at)]
    return sheet.Sheet(
        sheet.RowLabels(place, at + 2), header, cells[at + 1 :], hides_percent=not shown
    )


def _sheet_name(
    file: str, book: "ExcelReader", typed: str | None, kind: str, wanted: Collection[str]
) -> str:
    names = book.sheet_names
    if named := [name for name in names if loose(name) == loose(typed or kind)]:
        return named[0]
    if typed:
        raise Refused(f"{file}: {unknown('sheet', typed, names)}", code="unknown-name")
    if len(names) > 1:
        # A sheet of notes has none of the columns, and an empty one has nothing at all.
        marks = {name: _likeness(book, name, wanted) for name in names}
        tables = [name for name in names if marks[name][0]]
        names = tables or [name for name in names if marks[name][1]] or names[:1]
    if len(names) > 1:
        listed = ", ".join(map(repr, names))
        raise Refused(
            f"{file} has several sheets: {listed}. Choose one with --sheet.", code="ambiguous"
        )
    return names[0]


def _likeness(book: "ExcelReader", name: str, wanted: Collection[str]) -> tuple[int, int]:
    top = pl.DataFrame(
        book.load_sheet(name, header_row=None, n_rows=sheet.TOP_ROWS, dtypes="string")
    )
    return max((sheet.likeness(row, wanted) for row in top.rows()), default=(0, 0))


def _cells(book: "ExcelReader", name: str) -> pl.DataFrame:
    def read_as(dtype: Literal["string", "boolean"]) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))

    columns = []
    for at, text in enumerate(read_as("string")):
        if text.null_count() == len(text):
            continue
        # A workbook keeps a date as its midnight. Among other times of day, a midnight is one too.
        dates = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        text = text if dates.str.contains(r"^\d{4}-\d\d-\d\d \d").any() else dates
        if (long := text.str.contains(r"^\d{16,}$").fill_null(False)).any():
            # A number cell keeps 15 digits. Spelt as Excel shows it, it is refused as an id.
            rounded = long & read_as("boolean")[:, at].is_not_null()
            shown = text.str.head(1) + "." + text.str.slice(1, 14) + "E+"
            text = (shown + (text.str.len_chars() - 1).cast(pl.String)).zip_with(rounded, text)
        columns.append(text.replace("", None))
    return sheet.text_frame(columns)
