"""Reads a column of quantiles: numbers, or dates as days since 1970."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from foreseal.intake.files.dates import TWO_DATES, read_times
from foreseal.intake.files.rows import Rows, by_question
from foreseal.intake.files.sheet import distinct
from foreseal.intake.quantities import TWO_WAYS, fault_of, read_value
from foreseal.intake.times import Form
from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.times import DAY, NOT_A_TIME

_POINT_OR_THOUSANDS = r"^\s*[-+−]?[1-9]\d{0,2}\.\d{3}\s*%?\s*$"


def read_values(
    rows: Rows, name: str, needed: Mask, question: Ints, quantities: Sequence[Quantity | None]
) -> Floats:
    """The values in a column, or 0 where a row is rejected or not `needed`."""
    dated = needed & by_question((bool(q and q.type == "date") for q in quantities), question)
    cells, counted = rows.cells(name), needed & ~dated
    plain = (
        cells.to_frame().lazy().select(pl.all().cast(pl.Float64, strict=False).fill_null(np.nan))
    )
    values = plain.collect(engine="streaming").to_series().to_numpy(writable=True)
    causes: dict[int, str] = {}
    if len(rest := np.flatnonzero(counted & ~np.isfinite(values))):
        codes, texts = distinct(cells[rest])
        numbers, notations = zip(*map(read_value, texts), strict=True)
        values[rest] = np.array(numbers)[codes]
        for at in np.flatnonzero(np.not_equal(notations, "plain")[codes]).tolist():
            quantity = quantities[question[rest[at]]]
            if cause := fault_of(notations[codes[at]], quantity and quantity.unit):
                causes[int(rest[at])] = cause
    causes |= dict.fromkeys(
        np.flatnonzero(counted & may_be_thousands(rows, cells, rest)).tolist(), TWO_WAYS
    )
    if dated.any():
        causes |= _read_dates(rows, cells, dated, values)
    what = "outcome" if name == "outcome" else "value"
    for row, text in zip(causes, cells[list(causes)].fill_null(""), strict=True):
        said = f"{what} ({text[:80]!r}) {causes[row]}" if text.strip() else f"{what} is empty"
        two_ways = causes[row] in (TWO_WAYS, TWO_DATES)
        rows.review.reject(row, said, "ambiguous" if two_ways else "bad-value")
    values[~needed] = values[list(causes)] = 0
    return values


def may_be_thousands(rows: Rows, cells: pl.Series, odd: Ints) -> Mask:
    """Which cells are like 1.500, in a file where the comma may be the decimal mark.

    That is one parted by semicolons, or with a decimal comma in its `odd` cells.
    """
    commas = odd[cells[odd].str.contains(r",\d*\s*%?\s*$").fill_null(False).to_numpy()]
    commas = commas[~cells[commas].str.contains(r"^[^.]*\d(,\d{3}){2,}\s*$").to_numpy()]
    files = np.array([sheet.separator == ";" for sheet in rows.places.sheets])
    files[rows.places.file_numbers(commas.tolist())] = True
    doubt = np.repeat(files, np.diff(rows.places.starts))
    if doubt.any():
        doubt &= cells.str.contains(_POINT_OR_THOUSANDS).fill_null(False).to_numpy()
    return doubt


def _read_dates(rows: Rows, cells: pl.Series, dated: Mask, values: Floats) -> dict[int, str]:
    """Fills in the days, and gives why any cannot be read."""
    causes: dict[int, str] = {}
    for start, stop in pairwise(rows.places.starts.tolist()):
        if len(own := np.flatnonzero(dated[start:stop]) + start):
            times, forms = read_times(cells[own], rows.mapping.date_format, "UTC", [cells[own]])
            values[own] = times / DAY
            causes |= dict.fromkeys(
                own[(forms > Form.date) | (times == NOT_A_TIME)].tolist(),
                "is not a date; write it as 2030-01-31, or see --date-format",
            )
            causes |= dict.fromkeys(own[forms == Form.two_ways].tolist(), TWO_DATES)
    return causes
