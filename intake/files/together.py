"""Reads many small CSV or Parquet files as a few large ones. A hub's season is over a thousand."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
from msgspec import structs

from foreseal.intake.files.delimited import as_utf8, read_delimited
from foreseal.intake.files.mapping import REJECTED, Mapping
from foreseal.intake.files.sheet import RowLabels, Sheet
from foreseal.schemas.errors import Refused

_Table = TypeVar("_Table")
_BATCH_BYTES = 1 << 24
_HEADER_BYTES = 1 << 12
# Stands for the first line of every Parquet file. No line can be this.
_PARQUET = b"\nParquet\n"
# About how many times larger a Parquet file's rows are as text.
_UNPACKED = 16


def batches(tables: Sequence[_Table], mapping: Mapping) -> list[list[_Table]]:
    """The tables in order. Parquet files go side by side, as do CSV files with one first line."""
    found: list[list[_Table]] = []
    last, size = b"", 0
    for table in tables:
        header, length = b"", 0
        # Each column of a wide file is judged by its own cells.
        if isinstance(table, str | os.PathLike) and not (mapping.across or mapping.encoding):
            with suppress(OSError):
                if (path := Path(table)).suffix.lower() == ".csv" and path.is_file():
                    with path.open("rb") as file:
                        header, length = file.readline(_HEADER_BYTES), path.stat().st_size
                elif path.suffix.lower() == ".parquet" and path.is_file():
                    header, length = _PARQUET, _UNPACKED * path.stat().st_size
        if header.endswith(b"\n") and header == last and (size := size + length) < _BATCH_BYTES:
            found[-1].append(table)
        else:
            found.append([table])
            last, size = header, length
    return found


def read_together(paths: list[str], mapping: Mapping, wanted: Collection[str]) -> Sheet | None:
    """One sheet of a batch's rows, if each is one whole line. Others must be read one by one."""
    if paths[0].lower().endswith(".parquet"):
        return None
    pieces: list[bytes | memoryview] = []
    counts = []
    with suppress(OSError, Refused):
        for path in paths:
            data = Path(path).read_bytes()
            data += b"" if data.endswith(b"\n") else b"\n"
            pieces.append(memoryview(data)[data.index(b"\n") + 1 if pieces else 0 :])
            counts.append(int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) - 1)
        sheet = read_delimited(paths[0], as_utf8(paths[0], b"".join(pieces), None), mapping, wanted)
        labels, lines = sheet.labels, sum(counts)
        if (
            labels.first != 2
            or len(sheet.cells) != lines
            or sheet.ragged
            or REJECTED[0] in sheet.header
        ):
            return None
        files, start = [], 0
        for path, count in zip(paths, counts, strict=True):
            cells, start = sheet.cells.slice(start, count), start + count
            files.append(
                structs.replace(
                    sheet, labels=RowLabels(path, 2), cells=cells, path=path, from_name={}
                )
            )
        return structs.replace(sheet, parts=files)
    return None


def end_to_end(sheets: list[Sheet]) -> Iterator[Sheet]:
    """Sheets that were read one by one, with each run that has one header as one, to map once."""

    def form(sheet: Sheet) -> object:
        odd = sheet.ragged or sheet.outer or sheet.unread or REJECTED[0] in sheet.header
        return object() if odd else (sheet.header, sheet.labels.first)

    for _, run in groupby(sheets, form):
        first, *others = files = list(run)
        if others:
            first = structs.replace(first, cells=pl.concat([f.cells for f in files]), parts=files)
        yield first
