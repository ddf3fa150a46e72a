"""Looks inside zip files: for a table, and for what a workbook's reader does not tell."""

import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import PurePosixPath
from typing import cast
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import polars as pl

from foreseal.intake.files.sheet import is_too_sparse, too_sparse
from foreseal.intake.names import loose
from foreseal.schemas.errors import Refused, plural, some

MAX_UNPACKED = 1 << 30

TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods")
_PLACED = r"<(\w+:)?c [^<>]*\br="
_STYLES = "xl/styles.xml"
_DAMAGED = BadZipFile, zlib.error, lzma.LZMAError, OSError, RuntimeError, EOFError, UnicodeError


@contextmanager
def opened(file: str, data: bytes) -> Iterator[ZipFile]:
    """Opens a zip file that unpacks to no more than the limit."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED:
                raise Refused(
                    f"{file} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED:,}. Give "
                    "its table as a CSV file.",
                    code="too-large",
                )
            yield archive
    except (*_DAMAGED, ElementTree.ParseError) as error:
        cause = f"{file} is not a readable workbook or zip file ({error}). Save it as CSV."
        raise Refused(cause, code="bad-file") from None


def is_workbook(archive: ZipFile) -> bool:
    """Whether a zip file is an Excel or OpenDocument one."""
    return not {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}.isdisjoint(archive.namelist())


def table_in(file: str, archive: ZipFile, typed: str | None, kind: str) -> str:
    """The name of a zip file's table: the only one, or that named by the user or for the kind."""
    names = {PurePosixPath(name): name for name in archive.namelist() if not name.endswith("/")}
    if not (paths := [path for path in names if not path.name.startswith(".")]):
        raise Refused(f"{file} holds no file.", code="bad-file")
    paths = [path for path in paths if path.suffix.lower() in TABLES] or paths
    named = [
        p for p in paths if loose(typed or kind) in (loose(p.stem), loose(p.name), loose(str(p)))
    ]
    if len(found := named or paths) != 1:
        raise Refused(
            f"{file} has {plural(len(found), 'table')}, where one is needed: {some(found)}. Choose "
            "one with --sheet, or unpack it and give the files.",
            code="ambiguous",
        )
    return names[found[0]]


def check_extent(file: str, archive: ZipFile) -> None:
    """Refuses a workbook that the reader, which holds each sheet as a full grid, would die on."""
    for name in (name for name in archive.namelist() if name.endswith(".xml")):
        extent = (_open_extent if name == "content.xml" else _extent)(archive.read(name))
        if is_too_sparse(*extent):
            remedy = "Ctrl+End finds a stray cell, on each sheet. Delete its row and column."
            raise too_sparse(file, *extent[:2], remedy)


def with_percent_signs(archive: ZipFile) -> bytes | None:
    """An Excel workbook in which each cell that shows 70% says so. None if that cannot be told."""
    if _STYLES not in archive.namelist():
        return None
    styles = ElementTree.fromstring(archive.read(_STYLES))
    formats = {"9", "10"} | {
        found.get("numFmtId")
        for found in styles.iterfind("{*}numFmts/*")
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", found.get("formatCode", ""))
    }
    used = enumerate(styles.iterfind("{*}cellXfs/*"))
    numbers = "|".join(str(at) for at, style in used if style.get("numFmtId") in formats) or "none"
    styled = f' s="(?:{numbers})"'.encode()
    cell = re.compile(
        rb'<c (r="\w+")' + styled + rb'(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>([-+.\dE]{1,30})</v>'
    )
    text = b'<c %s t="inlineStr"><is><t>%.12g%%</t></is>'
    with ZipFile(copy := io.BytesIO(), "w") as book:
        for name in archive.namelist():
            part = archive.read(name)
            if name.startswith("xl/worksheets/"):
                part = cell.sub(lambda found: text % (found[1], 100 * float(found[2])), part)
                # What is left is spelt in a way that the pattern does not know.
                if re.search(styled + rb'(?![^<>]*(?:/>|t="(?!n")))', part):
                    return None
            book.writestr(name, part)
    return copy.getvalue()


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
