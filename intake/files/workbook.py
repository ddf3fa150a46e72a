"""Reads one sheet of an Excel or OpenDocument workbook."""

import io
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import reduce
from typing import TYPE_CHECKING, Literal, cast
from zipfile import BadZipFile, ZipFile

import polars as pl

from foreseal.intake.files import sheet
from foreseal.intake.files.mapping import Mapping
from foreseal.intake.names import loose, unknown
from foreseal.schemas.errors import Refused

if TYPE_CHECKING:
    from fastexcel import ExcelReader

MAX_UNPACKED = 1 << 30
_PLACED = r"<(\w+:)?c [^<>]*\br="


def read_workbook(
    file: str, data: bytes, kind: str, mapping: Mapping, wanted: Collection[str]
) -> sheet.Sheet:
    """Reads the sheet that was named, or the only one that has the columns."""
    import fastexcel

    _check_extent(file, data)
    try:
        book = fastexcel.read_excel(data)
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
    return sheet.Sheet(sheet.RowLabels(place, at + 2), header, cells[at + 1 :], workbook=True)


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


def _check_extent(file: str, data: bytes) -> None:
    """Refuses a workbook that the reader, which holds each sheet as a full grid, would die on."""
    # The reader has better words for a file that is no archive, or a broken one.
    broken = BadZipFile, zlib.error, NotImplementedError, RuntimeError, EOFError
    with suppress(*broken), ZipFile(io.BytesIO(data)) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED:
            raise Refused(
                f"{file} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED:,}. Save the "
                "sheet as CSV.",
                code="too-large",
            )
        for name in (name for name in archive.namelist() if name.endswith(".xml")):
            extent = (_open_extent if name == "content.xml" else _extent)(archive.read(name))
            if sheet.is_too_sparse(*extent):
                remedy = "Ctrl+End finds a stray cell, on each sheet. Delete its row and column."
                raise sheet.too_sparse(file, *extent[:2], remedy)


def _extent(xml: bytes) -> tuple[int, int, int]:
    """The rows and columns out to a sheet's furthest cell that has a value, and how many have."""
    text = pl.Series([xml]).cast(pl.String, strict=False)
    cells = text.str.extract_all(
        r"""\br=["'][A-Za-z]{1,7}[0-9]{1,10}["'][^<>/]*>\s*<[^/]"""
    ).explode()
    parts = cells.drop_nulls().str.extract_groups(r"""["']([A-Za-z]+)([0-9]+)""").struct.unnest()
    letters = parts["1"].str.to_uppercase().unique()
    width = max((reduce(lambda n, c: 26 * n + ord(c) - 64, name, 0) for name in letters), default=0)
    height, given = cast(int, parts["2"].cast(pl.Int64).max() or 0), len(parts)
    # A cell need not name its place. It then follows the one before it, in the row that is open.
    if text.str.count_matches(r"<(\w+:)?c[ />]").item() != text.str.count_matches(_PLACED).item():
        rows = re.split(rb"[<:]row\b", xml)
        numbered = map(int, re.findall(rb"""[<:]row\b[^<>]*\br=["'](\d{1,10})""", xml))
        height = max(numbered, default=0) + len(rows)
        width += max(len(re.findall(rb"<(?:\w+:)?c\b", row)) for row in rows)
        given = xml.count(b"v>") // 2 + xml.count(b"is>") // 2
    return height, width, given


def _open_extent(xml: bytes) -> tuple[int, int, int]:
    """`_extent` for OpenDocument, which places a cell by how often those before it are repeated."""
    rows = columns = given = row = column = 0
    for kind, attributes in re.findall(
        rb"<table:(?:covered-)?table(|-row|-cell)\b(?!-)([^>]*)", xml
    ):
        repeated = re.search(rb"number-(?:rows|columns)-repeated=.(\d{1,18})", attributes)
        times = int(repeated[1]) if repeated else 1
        if kind != b"-cell":
            row, column = row + times if kind else 0, 0
            continue
        column += times
        if b"value-type" in attributes:
            rows, columns, given = max(rows, row), max(columns, column), given + 1
    return rows, columns, given
