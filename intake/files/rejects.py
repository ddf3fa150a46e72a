"""Gives back the rows that were left out, as they were, so that they can be mended and imported."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl
from msgspec import structs

from foreseal.intake.files.mapping import REJECTED, Mapping
from foreseal.intake.files.rows import Places
from foreseal.intake.files.sheet import ROW, Sheet, header_key
from foreseal.schemas.errors import Refused
from foreseal.schemas.results.tabular import FORMULA, csv_text


def check_rejects_path(path: Path, tables: Iterable[object], mapping: Mapping) -> None:
    """Refuses to replace any file but one of rejected rows that is not being imported."""
    if not path.exists():
        return
    inputs = [Path(table) for table in tables if isinstance(table, str | os.PathLike)]
    if any(file.exists() and file.samefile(path) for file in inputs):
        raise Refused(f"{path} is being imported. Give --rejects another name.", code="exists")
    start = ""
    with (
        suppress(OSError, UnicodeError),
        path.open(encoding=mapping.encoding or "utf-8", errors="replace") as file,
    ):
        start = file.read(50)
    if REJECTED[0] not in start:
        raise Refused(
            f"{path} exists, and is not a file of rejected rows. Give another name.", code="exists"
        )


def rejects_file(causes: dict[int, str], places: Places, mapping: Mapping) -> bytes:
    """The rows that were left out, as CSV that the same mapping reads."""
    rows = sorted(causes)
    reasons: dict[tuple[int, int], list[str]] = {}
    for row, file in zip(rows, places.file_numbers(rows), strict=True):
        header = places.sheets[file].header
        column = "" if places.column is None else f"{header[places.column[row]]}: "
        reasons.setdefault((file, int(places.position[row])), []).append(column + causes[row])

    # The reasons come first, so that a ragged row is as ragged here, and is refused until mended.
    names = {(header_key(name), 0): name for name in REJECTED}
    slots = []
    for sheet in places.sheets:
        seen = Counter[str]()
        own = []
        for name in [*sheet.from_name, *sheet.header]:
            key = header_key(name), seen[header_key(name)]
            seen[key[0]] += 1
            names.setdefault(key, name)
            own.append(list(names).index(key))
        slots.append(own)

    table = [list(names.values())]
    for (file, position), why in reasons.items():
        sheet = places.sheets[file]
        own_cells = sheet.ragged.get(position) or sheet.cells.row(position)
        number = {ROW: str(sheet.labels.first + position)} if ROW in sheet.from_name else {}
        cells = [*(sheet.from_name | number).values(), *own_cells]
        line = [""] * len(names)
        for slot, cell in zip(slots[file], cells, strict=False):
            line[slot] = cell or ""
        line[:2] = sheet.labels.place(position), " | ".join(dict.fromkeys(why))
        spare = len(cells) - len(slots[file])
        table.append(line[:spare] if spare < 0 else line + cells[len(cells) - spare :])
    # Excel needs the byte-order mark to take a file for UTF-8.
    text = csv_text(table, mapping.delimiter or ",", "\r\n")
    return text.encode(mapping.encoding or "utf-8-sig", "backslashreplace")


def unguarded(sheet: Sheet) -> Sheet:
    """A file of rejected rows without the apostrophes that were put in. Any other, as it is."""
    if REJECTED[0] not in sheet.header:
        return sheet
    return structs.replace(
        sheet,
        header=[re.sub(f"^'({FORMULA})", r"\1", name) for name in sheet.header],
        cells=sheet.cells.select(pl.all().str.replace(f"^'({FORMULA})", "$1")),
    )
