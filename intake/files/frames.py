"""Reads typed values, from frames and JSON, as the text that a CSV file would have for them.

So one set of rules reads every format. JSON's numbers keep the digits that they were written with.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from foreseal.intake.files.sheet import (
    RowLabels,
    Sheet,
    header_key,
    is_too_sparse,
    text_frame,
    too_sparse,
)
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.codec import UNREADABLE

# From here on, a float no longer holds every digit of a whole number.
_EXACT = 1e15
# However short it is, a column costs as much time as this many rows.
_ROWS_PER_COLUMN = 1000
_DECODER = msgspec.json.Decoder(float_hook=str)
_SECOND_OBJECT = re.compile(rb"\s*\{[^\r\n]*\}\s*[\r\n]\s*\{")


def from_frame(labels: RowLabels, frame: pl.DataFrame) -> Sheet:
    """Reads a polars frame."""
    columns = [part for column in frame for part in _flattened(column)]
    return Sheet(labels, [c.name for c in columns], text_frame(list(map(_as_text, columns))))


def from_pandas(labels: RowLabels, frame: Any) -> Sheet:
    """Reads a pandas frame column by column, since one may mix types, and names may repeat."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for _, column in frame.items():
        # Polars would need pyarrow for any column that numpy does not hold.
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
            values = column.to_numpy("M8[us]" if column.dtype.kind == "M" else None)
            columns.append(_as_text(pl.Series(values)))
        else:
            columns.append(_texts_of(column.astype(object).where(column.notna(), None).tolist()))
    return Sheet(labels, list(map(str, frame.columns)), text_frame(columns))


def _texts_of(values: Sequence[Any]) -> pl.Series:
    """Python values of any types as a text column."""
    if not set(map(type, values)) <= {str, type(None)}:
        values = list(map(_text_of, values))
    return pl.Series(values=values, dtype=pl.String).replace("", None)


def _text_of(value: Any) -> str | None:
    if isinstance(value, list | tuple | dict):
        return msgspec.json.encode(value, enc_hook=str).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float):
        return f"{value:.16e}" if abs(value) >= _EXACT else str(value).removesuffix(".0")
    return None if value is None else str(value)


def _flattened(column: pl.Series) -> list[pl.Series]:
    if column.dtype != pl.Struct:
        return [column]
    fields = (field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest())
    return [part for field in fields for part in _flattened(field)]


def _as_text(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone:
            return column.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    if dtype.is_float() and not (column.abs() >= _EXACT).any():
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype.is_float() or dtype.is_nested() or dtype in (pl.Object, pl.Duration, pl.Binary):
        return _texts_of(column.to_list())
    return column.cast(pl.String).replace("", None)


def read_json(file: str, data: bytes, kind: str, wanted: Collection[str] | None) -> Sheet:
    """Reads a JSON document, or JSON lines. With `wanted` None, any key may be a column to use."""
    named_lines = file.lower().endswith((".jsonl", ".ndjson")) and not re.match(rb"\s*\[", data)
    if named_lines or _SECOND_OBJECT.match(data):
        labels, records, around = RowLabels(file, unit="line"), _lines(file, data), dict[str, Any]()
    else:
        labels, (records, around) = RowLabels(file, unit="record"), _document(file, data, kind)
    if set(map(type, records)) - {dict}:
        at = next(at for at, record in enumerate(records) if not isinstance(record, dict))
        raise Refused(
            f'{labels.place(at)}: a row must be an object, as in {{"question": "q1"}}.',
            code="bad-file",
        )
    columns = dict(_columns(range(len(records)), records))
    given, unread = sum(len(having) for having, _ in columns.values()), list[str]()
    rows = max(len(records), _ROWS_PER_COLUMN)
    if is_too_sparse(rows, len(columns), given) and wanted is not None:
        unread = [name for name in columns if header_key(name) not in wanted]
        columns = {name: cells for name, cells in columns.items() if header_key(name) in wanted}
    if is_too_sparse(rows, len(columns), given):
        raise too_sparse(file, len(records), len(columns), "Give it a row for each forecast.")
    frame = text_frame([_in_place(len(records), *cells) for cells in columns.values()])
    outer = {
        header_key(key): _text_of(value) or "" for key, (_, (value,)) in _columns([0], [around])
    }
    return Sheet(labels, list(columns), frame, outer=outer, unread=tuple(unread))


def _lines(file: str, data: bytes) -> list[Any]:
    records = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            records.append(_DECODER.decode(line.strip() or b"{}"))
        except UNREADABLE as error:
            raise Refused(
                f"{file}, line {number}: {error}. Mend or remove the line.", code="bad-file"
            ) from None
    return records


def _document(file: str, data: bytes, kind: str) -> tuple[list[Any], dict[str, Any]]:
    """A list of rows, alone or in an object, or one row; and the fields beside the list."""
    try:
        document = _DECODER.decode(data)
    except UNREADABLE as error:
        byte = re.search(r"byte (\d+)", str(error))
        line = data.count(b"\n", 0, int(byte[1]) if byte else len(data)) + 1
        raise Refused(f"{file}, line {line}: {error}. Mend the JSON.", code="bad-file") from None
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document], {}
    if isinstance(document.get(kind), list):
        return document.pop(kind), document
    lists = {k: v for k, v in document.items() if v and isinstance(v, list) and type(v[0]) is dict}
    if len(lists) > 1:
        raise Refused(
            f"{file} has several lists ({', '.join(lists)}). Name the right one {kind!r}.",
            code="ambiguous",
        )
    return (document.pop(*lists), document) if lists else ([document], {})


def _columns(
    rows: Sequence[int], records: list[dict[str, Any]], prefix: str = ""
) -> Iterator[tuple[str, tuple[Sequence[int], list[Any]]]]:
    """Each key's rows and values. An object inside a row gives dotted names, such as user.id."""
    keys = dict.fromkeys(chain.from_iterable(records))
    columns: dict[str, tuple[Any, list[Any]]]
    if len(keys) * len(records) <= 2 * sum(map(len, records)):
        columns = {key: (rows, [record.get(key) for record in records]) for key in keys}
    else:
        # Most records lack most keys, so each is asked only for its own.
        columns = {key: ([], []) for key in keys}
        for row, record in zip(rows, records, strict=True):
            for key, value in record.items():
                columns[key][0].append(row)
                columns[key][1].append(value)
    for key, (having, values) in columns.items():
        if prefix.count(".") < 5 and set(map(type, values)) - {type(None)} == {dict}:
            yield from _columns(having, [value or {} for value in values], f"{prefix}{key}.")
        else:
            yield prefix + key, (having, values)


def _in_place(length: int, rows: Sequence[int], values: list[Any]) -> pl.Series:
    if len(rows) == length:
        return _texts_of(values)
    return pl.repeat(None, length, dtype=pl.String, eager=True).scatter(rows, _texts_of(values))
