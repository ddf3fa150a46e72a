"""Reads CSV and its relatives. Polars reads a regular file, and `csv` says what is irregular."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, takewhile

import numpy as np
import polars as pl

from foreseal.intake.files.mapping import Mapping
from foreseal.intake.files.sheet import (
    TOP_ROWS,
    RowLabels,
    Sheet,
    find_header,
    header_key,
    is_too_sparse,
    likeness,
    too_sparse,
)
from foreseal.schemas.arrays import offsets_of
from foreseal.schemas.errors import Refused

_SEPARATORS = ",;\t|"
_TOP_BYTES = 1 << 20
_BATCH = 50_000
# An unquoted decimal comma, which moves every later cell one place along.
_SPLIT_NUMBER = re.compile(r"(^|,)\d+,\d+%?,")


def as_utf8(file: str, data: bytes, encoding: str | None) -> bytes:
    """The file's text, without a byte-order mark."""
    try:
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").encode()
    except LookupError:
        raise Refused(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise Refused(
            f"{file}, line {line}: this is not {encoding or 'UTF-8'} text. Save the file as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16.",
            code="bad-file",
        ) from None
    if b"\0" in data[:8]:
        raise Refused(
            f"{file} is not a table in text. If it is UTF-16, add --encoding utf-16.",
            code="bad-file",
        )
    return data.removeprefix(codecs.BOM_UTF8)


def read_delimited(file: str, data: bytes, mapping: Mapping, wanted: Collection[str]) -> Sheet:
    """Reads a text table, and finds its separator and header."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(data), 2**31 - 1)))
    start = data[:_TOP_BYTES].decode(errors="ignore")
    tops = {each: _top(start, each) for each in mapping.delimiter or _SEPARATORS}
    separator = max(
        tops, key=lambda each: max((likeness(row, wanted) for row, _ in tops[each]), default=(0, 0))
    )
    top = tops[separator]
    at = find_header(file, [row for row, _ in top], wanted, mapping.header_row)
    header, above = top[at]
    if len(header) > TOP_ROWS:
        rows = max(data.count(b"\n"), data.count(b"\r"))
        # A cell that is there takes at least its separator.
        if is_too_sparse(rows, len(header), len(data)):
            raise too_sparse(
                file, rows, len(header), "Remove the empty rows, or the spare columns."
            )
    # "a, b, c": the space belongs to the separator, and a quote may follow it.
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    unread = set(map(header_key, mapping.ignore)).difference(wanted)
    last = list(takewhile(unread.__contains__, map(header_key, reversed(header))))
    # A row that stops before the first of them may have lost, or been cut in, a cell that is read.
    ignored = len(last[1:])
    if spaced:
        header = _top(start, separator, spaced=True)[at][0]
    elif sheet := _regular(RowLabels(file, at + 2), data, header, separator, above, ignored):
        return sheet
    return _irregular(RowLabels(file, at + 2), data, header, separator, spaced, ignored)


def _top(text: str, separator: str, *, spaced: bool = False) -> list[tuple[list[str], int]]:
    """The first rows, each with the line that it ends on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced)
    return [(row, reader.line_num) for row in islice(reader, TOP_ROWS)]


def _regular(
    labels: RowLabels, data: bytes, header: list[str], separator: str, above: int, ignored: int
) -> Sheet | None:
    """None unless every row is sure to have all its cells, or all but the last `ignored`."""
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    cells = None
    with suppress(pl.exceptions.PolarsError):
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=above,
            schema={str(at): pl.String for at in range(len(header))},
            null_values="",
            truncate_ragged_lines=False,
        )
    if cells is None:
        return None

    def within_cells(mark: str) -> pl.Series:
        return cells.select(pl.sum_horizontal(pl.all().str.count_matches(mark, literal=True)))[:, 0]

    quoted = b'"' in data
    # Polars pads a short row, so where a last cell is empty, the separators must be counted.
    if cells[:, -1].has_nulls():
        body = io.BytesIO(data)
        start = sum(len(body.readline()) for _ in range(above))
        separators = data.count(separator.encode(), start)
        separators -= int(within_cells(separator).sum()) if quoted else 0
        empty = cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        ending = data[max(len(data.rstrip(b"\r\n")), start) :].count(b"\n") if empty else 0
        full = len(cells) - max(ending - 1, 0)
        if cells[:, -1].null_count() > empty and separators != full * (len(header) - 1):
            # Some rows are short. With no quoted cell left, each line's separators say by how much.
            text = pl.Series([data[start:]]).cast(pl.String).str.replace_all('"[^"]*"', "")
            rows = text.str.split("\n").explode().str.strip_chars("\r")
            counts = rows.filter(rows != "").str.count_matches(separator, literal=True)
            if not ignored or (counts < len(header) - 1 - ignored).any():
                return None
    lines = None
    last_line = data.count(b"\n") + (not data.endswith(b"\n")) if quoted else above + len(cells)
    if last_line != labels.first - 1 + len(cells):
        lines = above + 1 + offsets_of(within_cells("\n").to_numpy().astype(np.int64) + 1)
    return Sheet(
        RowLabels(labels.file, labels.first, lines=lines), header, cells, separator=separator
    )


def _irregular(
    labels: RowLabels, data: bytes, header: list[str], separator: str, spaced: bool, ignored: int
) -> Sheet:
    """A row may lack its last `ignored` cells, which nothing reads."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=spaced)
    lines = [[reader.line_num for _ in islice(reader, labels.first - 1)][-1] + 1]
    above, width = lines[0], len(header)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=spaced, strict=True)
    ragged: dict[int, list[str]] = {}

    def even_rows() -> Iterator[list[str]]:
        for position, row in enumerate(reader):
            lines.append(above + reader.line_num)
            if len(row) != width:
                if not (width - ignored <= len(row) < width or _only_padded(row, width, separator)):
                    ragged[position] = row
                row = (row + [""] * width)[:width]
            yield row

    schema = {str(at): pl.String for at in range(width)}
    parts, rows = [pl.DataFrame(schema=schema)], even_rows()
    try:
        while batch := list(islice(rows, _BATCH)):
            parts.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    except csv.Error:
        raise Refused(
            f"{labels.file}, line {lines[-1]}: a quotation mark opens a cell and does not end "
            'it. The file may be cut short. Inside a quoted cell, write " as "".',
            code="bad-file",
        ) from None
    cells = pl.concat(parts).select(pl.all().replace("", None))
    labels = RowLabels(labels.file, labels.first, lines=np.array(lines))
    return Sheet(labels, header, cells, ragged, separator=separator)


def _only_padded(row: list[str], width: int, separator: str) -> bool:
    """Whether a row of the wrong length is empty, or only has spare separators at its end."""
    if len(row) < width:
        return not "".join(row).strip()
    shifted = separator == "," and _SPLIT_NUMBER.search(",".join(row))
    return not "".join(row[width:]).strip() and not shifted
