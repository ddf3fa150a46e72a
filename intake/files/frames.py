"""Spells typed columns as a CSV file would, so that one set of rules reads every format."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import msgspec
import numpy as np
import polars as pl

from foreseal.intake.files.sheet import RowLabels, Sheet, text_frame

# From here on, a float no longer holds every digit of a whole number.
_EXACT = 1e15


def from_frame(labels: RowLabels, frame: pl.DataFrame) -> Sheet:
    columns = [part for column in frame for part in _flattened(column)]
    return Sheet(labels, [c.name for c in columns], text_frame(list(map(_as_text, columns))))


def from_pandas(labels: RowLabels, frame: Any) -> Sheet:
    """Goes column by column, since a pandas column may mix types, and names may repeat."""
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for _, column in frame.items():
        # Polars would need pyarrow for any column that numpy does not hold.
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
            values = column.to_numpy("M8[us]" if column.dtype.kind == "M" else None)
            columns.append(_as_text(pl.Series(values)))
        else:
            columns.append(texts_of(column.astype(object).where(column.notna(), None).tolist()))
    return Sheet(labels, list(map(str, frame.columns)), text_frame(columns))


def texts_of(values: Sequence[Any]) -> pl.Series:
    """Python values of any types as a text column."""
    if not set(map(type, values)) <= {str, type(None)}:
        values = list(map(_spelt, values))
    return pl.Series(values=values, dtype=pl.String).replace("", None)


def _spelt(value: Any) -> str | None:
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
        return texts_of(column.to_list())
    return column.cast(pl.String).replace("", None)
