"""Reads many small CSV files as a few large ones. A hub's season is over a thousand."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec import structs

from foreseal.intake.files.delimited import as_utf8, read_delimited
from foreseal.intake.files.mapping import REJECTED, Mapping
from foreseal.intake.files.sheet import RowLabels, Sheet
from foreseal.schemas.errors import Refused

_Table = TypeVar("_Table")
_BATCH_BYTES = 1 << 24
_HEADER_BYTES = 1 << 12


def batches(tables: Sequence[_Table], mapping: Mapping) -> list[list[_Table]]:
    """The tables in order, with CSV files that have the same first line side by side."""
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
        if header.endswith(b"\n") and header == last and (size := size + length) < _BATCH_BYTES:
            found[-1].append(table)
        else:
            found.append([table])
            last, size = header, length
    return found


def read_together(paths: list[str], mapping: Mapping, wanted: Collection[str]) -> Sheet | None:
    """One sheet of a batch's rows, if each is one whole line. Others must be read one by one."""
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
