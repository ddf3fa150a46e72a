"""Results for other programs: JSON and CSV, always in UTF-8."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec

from foreseal.report.words.text import harmless
from foreseal.schemas.results.tabular import Tabular, csv_text

# JSON lets DEL and the C1 controls through as they are, and terminals obey some of them.
_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def as_json(result: Tabular) -> bytes:
    text = msgspec.json.format(msgspec.json.encode(result.to_dict()), indent=2) + b"\n"
    if text.isascii() and b"\x7f" not in text:
        return text
    return _CONTROLS.sub(lambda found: b"\\u%04x" % found[0][-1], text)


def as_csv(rows: Sequence[dict[str, Any]], if_empty: Sequence[str] = ()) -> bytes:
    columns = list(dict.fromkeys(name for row in rows for name in row)) or if_empty
    body = ([_cell(row.get(name)) for name in columns] for row in rows)
    return csv_text(chain([map(_cell, columns)] if columns else [], body)).encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return harmless(value, keep="\n\t")
    if isinstance(value, bool | list | tuple | dict):
        return msgspec.json.encode(value).decode()
    return value
