"""Reads a column of probabilities."""

import numpy as np
import polars as pl

from foreseal.intake.files.rows import Rows
from foreseal.intake.files.sheet import distinct, is_nothing
from foreseal.intake.numbers import read_number, to_ppb
from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.frozen.fields import CERTAIN

_NAME = "probability"


def read_probabilities(rows: Rows, needed: Mask, *, percent: bool) -> Ints:
    """Parts per billion, and 0 in the rows that are rejected or not `needed`."""
    cells = rows.cells(_NAME)
    numbers, marked = _numbers(cells, needed)
    if (unread := needed & np.isnan(numbers)).any():
        empty = is_nothing(cells).to_numpy()
        rows.reject(_NAME, unread & empty, "is not a number; to withdraw, set withdrawn to true")
        rows.reject(_NAME, unread, "is not a number")
    needed = needed & ~unread
    numbers[~needed] = 0
    ppb = to_ppb(numbers, marked | percent)
    # A ragged row's number may belong to another column, and says nothing of this one.
    needed[list(rows.review.rejected)] = False
    _check_scale(rows, ppb, needed & ~marked, marked=bool(marked.any()), percent=percent)
    outside = (ppb < 0) | (ppb > CERTAIN)
    rows.reject(_NAME, outside, f"is outside 0 to {'100%' if percent or marked.any() else 1}")
    ppb[outside] = 0
    return ppb


def _numbers(cells: pl.Series, needed: Mask) -> tuple[Floats, Mask]:
    """`read_number` for a column. Plain numbers, with 0. or 0, in front, take a short cut."""
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() > cells.null_count():
        plain = cells.str.replace("0,", "0.", literal=True).cast(pl.Float64, strict=False)
    numbers, marked = plain.fill_null(np.nan).to_numpy(writable=True), np.zeros(len(cells), bool)
    if len(rest := np.flatnonzero(needed & ~np.isfinite(numbers))):
        codes, texts = distinct(cells[rest])
        numbers[rest], marked[rest] = np.array(list(map(read_number, texts)))[codes].T
    return numbers, marked


def _check_scale(rows: Rows, ppb: Ints, bare: Mask, *, marked: bool, percent: bool) -> None:
    """Where the scale is in doubt, so is every number, and --rejects may not let the rest in."""
    if not percent:
        cause = "is above 1; if the column is in percent, add --percent, and if not, mend it"
        rows.reject(_NAME, bare & (ppb > CERTAIN), cause, "ambiguous", halt=True)
        if marked:
            cause = "could be 1% or 100% among these percentages; write it with %"
            rows.reject(_NAME, bare & (ppb == CERTAIN), cause, "ambiguous")
        return
    places = rows.places
    for file, start, stop in zip(places.files, places.starts, places.starts[1:], strict=False):
        if file.workbook and not (bare & (ppb > CERTAIN // 100))[start:stop].any():
            own = np.zeros(len(ppb), bool)
            own[start:stop] = (bare & (ppb > 0))[start:stop]
            cause = (
                "and the rest are at most 1, and a workbook stores a cell that shows 70% as 0.7; "
                "leave out --percent, or if they are all 1% or less, save the sheet as CSV"
            )
            rows.reject(_NAME, own, cause, "ambiguous", halt=True)
