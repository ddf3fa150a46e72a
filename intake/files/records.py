"""Reads JSON and JSON Lines. Numbers keep the digits that they were written with."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from foreseal.intake.files.frames import texts_of
from foreseal.intake.files.sheet import RowLabels, Sheet, text_frame
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.codec import UNREADABLE

_DECODER = msgspec.json.Decoder(float_hook=str)
_SECOND_OBJECT = re.compile(rb"\s*\{[^\r\n]*\}\s*[\r\n]\s*\{")


def read_json(file: str, data: bytes, kind: str) -> Sheet:
    named_lines = file.lower().endswith((".jsonl", ".ndjson")) and not re.match(rb"\s*\[", data)
    if named_lines or _SECOND_OBJECT.match(data):
        labels, records = RowLabels(file, unit="line"), _lines(file, data)
    else:
        labels, records = RowLabels(file, unit="record"), _document(file, data, kind)
    if set(map(type, records)) - {dict}:
        at = next(at for at, record in enumerate(records) if not isinstance(record, dict))
        raise Refused(
            f'{labels.place(at)}: a row must be an object, as in {{"question": "q1"}}.',
            code="bad-file",
        )
    columns = dict(_columns(records))
    return Sheet(labels, list(columns), text_frame(list(columns.values())))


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


def _document(file: str, data: bytes, kind: str) -> list[Any]:
    """A list of rows, alone or in an object; or one row."""
    try:
        document = _DECODER.decode(data)
    except UNREADABLE as error:
        byte = re.search(r"byte (\d+)", str(error))
        line = data.count(b"\n", 0, int(byte[1]) if byte else len(data)) + 1
        raise Refused(f"{file}, line {line}: {error}. Mend the JSON.", code="bad-file") from None
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get(kind), list):
        return list(document[kind])
    lists = {k: v for k, v in document.items() if v and isinstance(v, list) and type(v[0]) is dict}
    if len(lists) > 1:
        raise Refused(
            f"{file} has several lists ({', '.join(lists)}). Name the right one {kind!r}.",
            code="ambiguous",
        )
    return next(iter(lists.values()), [document])


def _columns(records: list[dict[str, Any]], prefix: str = "") -> Iterator[tuple[str, pl.Series]]:
    """An object inside a row gives columns with dotted names, such as user.id."""
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(key) for record in records]
        if prefix.count(".") < 5 and set(map(type, values)) - {type(None)} == {dict}:
            yield from _columns([value or {} for value in values], f"{prefix}{key}.")
        else:
            yield prefix + key, texts_of(values)
