"""Reads a file or a frame of any supported format into text cells."""

import io
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl
from msgspec import structs

from foreseal.intake.files.delimited import as_utf8, read_delimited
from foreseal.intake.files.frames import from_frame, from_pandas
from foreseal.intake.files.mapping import Mapping
from foreseal.intake.files.records import read_json
from foreseal.intake.files.sheet import Numbering, Sheet
from foreseal.intake.files.workbook import read_workbook
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Refused

if TYPE_CHECKING:
    import pandas

# "-" is standard input.
Table: TypeAlias = "PathArg | pl.DataFrame | pl.LazyFrame | pandas.DataFrame"

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv")


def read_table(table: Any, kind: str, mapping: Mapping, wanted: Collection[str]) -> Sheet:
    """`wanted` has the keys of the column names to expect, by which the header is found."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return from_frame(Numbering("the frame", 0), table.lazy().collect())
    if hasattr(table, "iloc"):
        return from_pandas(Numbering("the frame", 0), table)
    if not isinstance(table, str | os.PathLike):
        raise Refused(f"Give a file's path, or a polars or pandas frame, not {type(table)}.")
    path = os.fspath(table)
    if path == "-":
        return _read_bytes("standard input", sys.stdin.buffer.read(), kind, mapping, wanted)
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None
    return structs.replace(_read_bytes(path, data, kind, mapping, wanted), path=path)


def _read_bytes(
    file: str, data: bytes, kind: str, mapping: Mapping, wanted: Collection[str]
) -> Sheet:
    if data.startswith(_WORKBOOKS):
        return read_workbook(file, data, kind, mapping, wanted)
    if data.startswith(b"PAR1") and b"\0" in data:
        return _read_parquet(file, data)
    data = as_utf8(file, data, mapping.encoding)
    bracket = data[:1000].lstrip().startswith((b"{", b"["))
    if file.lower().endswith(_JSON) or (bracket and not file.lower().endswith(_DELIMITED)):
        return read_json(file, data, kind)
    return read_delimited(file, data, mapping, wanted)


def _read_parquet(file: str, data: bytes) -> Sheet:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise Refused(f"{file} is a damaged Parquet file ({error}). Write it again.") from None
    return from_frame(Numbering(file), frame)
