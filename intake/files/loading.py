"""From the files or frames of an import, in any format, to one table of its rows."""

import io
import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from msgspec import Struct, structs

from foreseal.intake.files.columns import apply_mapping, check_names, wanted_names
from foreseal.intake.files.delimited import as_utf8, read_delimited
from foreseal.intake.files.frames import from_frame, from_pandas, read_json
from foreseal.intake.files.mapping import ImportKind, Mapping
from foreseal.intake.files.rejects import Original, unguarded
from foreseal.intake.files.rows import Places, Rows, SourceFile, question_numbers
from foreseal.intake.files.sheet import RowLabels, Sheet, distinct
from foreseal.intake.files.workbook import read_workbook
from foreseal.intake.review import Review
from foreseal.schemas.arrays import offsets_of
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.state import State

if TYPE_CHECKING:
    import pandas

# "-" is standard input.
Table: TypeAlias = "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pandas.DataFrame"

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv")


def read_table(table: Any, name: str, mapping: Mapping, wanted: Collection[str]) -> Sheet:
    """`wanted` has the keys of the column names to expect, by which the header is found."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return from_frame(RowLabels("the frame", 0), table.lazy().collect())
    if hasattr(table, "iloc"):
        return from_pandas(RowLabels("the frame", 0), table)
    if not isinstance(table, str | os.PathLike):
        raise Refused(f"Give a file's path, or a polars or pandas frame, not {type(table)}.")
    path = os.fspath(table)
    if path == "-":
        return _read_bytes("standard input", sys.stdin.buffer.read(), name, mapping, wanted)
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.", code="not-found") from None
    return structs.replace(_read_bytes(path, data, name, mapping, wanted), path=path)


def _read_bytes(
    file: str, data: bytes, name: str, mapping: Mapping, wanted: Collection[str]
) -> Sheet:
    if data.startswith(_WORKBOOKS):
        return read_workbook(file, data, name, mapping, wanted)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _read_parquet(file, data)
    data = as_utf8(file, data, mapping.encoding)
    bracket = data[:1000].lstrip().startswith((b"{", b"["))
    if file.lower().endswith(_JSON) or (bracket and not file.lower().endswith(_DELIMITED)):
        return read_json(file, data, name)
    return read_delimited(file, data, mapping, wanted)


def _read_parquet(file: str, data: bytes) -> Sheet:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise Refused(
            f"{file} is a damaged Parquet file ({error}). Write it again.", code="bad-file"
        ) from None
    return from_frame(RowLabels(file), frame)


class Loaded(Struct):
    """All the files as one table. It needs no ledger, so no writer waits while they are read."""

    kind: ImportKind
    mapping: Mapping
    frame: pl.DataFrame
    places: Places
    # Row → why it cannot be trusted.
    ragged: dict[int, str]
    read: int
    filtered: int
    unused: tuple[str, ...]
    # Kept only to write rejected rows from.
    originals: list[Original]

    def rows(self, state: State, *, skip_bad: bool) -> Rows:
        """Hands the table over, so that whoever frees it holds the last reference."""
        frame, self.frame = self.frame, pl.DataFrame()
        ragged = self.ragged
        if self.mapping.skip_unknown and self.kind.name != "questions":
            codes, texts = distinct(frame["question"])
            keep = (question_numbers(state, texts) >= 0)[codes]
            keep[list(ragged)] = True
            renumbered = np.cumsum(keep) - 1
            ragged = {int(renumbered[row]): cause for row, cause in ragged.items()}
            frame, self.places = frame.filter(keep), self.places.only(keep)
            self.filtered += int(np.count_nonzero(~keep))
        review = Review(self.places.of, skip_bad=skip_bad)
        review.reject_all(ragged, "bad-file")
        return Rows(state, frame, self.places, self.kind, self.mapping, review)


def read_tables(
    tables: Sequence[Table], kind: ImportKind, mapping: Mapping, *, keep_originals: bool
) -> Loaded:
    check_names(kind, mapping)
    if not tables:
        raise Refused("There is no file to import.")
    wanted = wanted_names(kind, mapping)
    parts, files, originals, ragged, start = [], [], [], {}, 0
    for table in tables:
        sheet = unguarded(read_table(table, kind.name, mapping, wanted))
        part = apply_mapping(sheet, kind, mapping)
        for row in np.flatnonzero(np.isin(part.position, list(sheet.ragged))).tolist():
            cells = len(sheet.ragged[part.position[row]])
            ragged[start + row] = _ragged(cells, len(sheet.header))
        start += len(part.position)
        parts.append(part)
        files.append(SourceFile(sheet.labels, sheet.header, sheet.workbook, sheet.separator))
        if keep_originals:
            originals.append(Original(sheet, part.from_name))
    columns = [part.column for part in parts if part.column is not None]
    places = Places(
        files,
        offsets_of(np.array([len(part.position) for part in parts])),
        np.concatenate([part.position for part in parts]),
        np.concatenate(columns) if columns else None,
    )
    return Loaded(
        kind,
        mapping,
        pl.concat([part.frame for part in parts], how="diagonal"),
        places,
        ragged,
        read=sum(part.read for part in parts),
        filtered=sum(part.filtered for part in parts),
        unused=tuple(dict.fromkeys(name for part in parts for name in part.unused if name)),
        originals=originals,
    )


def _ragged(cells: int, columns: int) -> str:
    remedy = (
        "it may be cut short; give it a separator for each column"
        if cells < columns
        else "put quotation marks round a cell that holds the separator, such as a decimal comma"
    )
    return f"the row has {plural(cells, 'cell')} and the header has {columns:,}; {remedy}"
