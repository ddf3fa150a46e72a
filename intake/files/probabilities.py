"""Reads a column of probabilities."""

import numpy as np
import polars as pl

from foreseal.intake.files.rows import Rows
from foreseal.intake.files.sheet import is_nothing
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.frozen.fields import CERTAIN

_NAME = "probability"


def read_probabilities(rows: Rows, needed: Mask, *, percent: bool) -> Ints:
    """Parts per billion, and 0 in the rows that are rejected or not `needed`."""
    cells = rows.cells(_NAME)
    needed = needed.copy()
    numbers = cells.cast(pl.Float64, strict=False)
    marked = np.zeros(len(cells), bool)
    if numbers.has_nulls():
        cells = cells.str.strip_chars()
        bare = cells.str.strip_suffix("%").str.strip_prefix("%")
        marked = (bare != cells).fill_null(False).to_numpy()
        bare = bare.str.strip_chars().str.replace(",", ".", literal=True)
        numbers = bare.cast(pl.Float64, strict=False)
    values = numbers.fill_null(np.nan).to_numpy()

    if (unread := needed & ~np.isfinite(values)).any():
        empty = is_nothing(cells).to_numpy()
        rows.reject(_NAME, unread & empty, "is not a number; to withdraw, set withdrawn to true")
        rows.reject(_NAME, unread, "is not a number")
    needed &= ~unread
    scaled = np.where(needed, values, 0)
    scaled.clip(-1, 1000, out=scaled)
    scaled *= CERTAIN
    np.divide(scaled, 100, out=scaled, where=marked | percent)
    # The first rounding removes binary noise, so that a tie goes as it does in decimal.
    np.rint(scaled.round(3, out=scaled), out=scaled)
    ppb = scaled.clip(-1, CERTAIN + 1, out=scaled).astype(np.int32)

    # A ragged row's number may belong to another column, and says nothing of this one.
    needed[list(rows.review.causes)] = False
    _check_scale(rows, ppb, needed & ~marked, marked=bool(marked.any()), percent=percent)
    outside = (ppb < 0) | (ppb > CERTAIN)
    rows.reject(_NAME, outside, f"is outside 0 to {'100%' if percent or marked.any() else 1}")
    ppb[outside] = 0
    return ppb


def _check_scale(rows: Rows, ppb: Ints, bare: Mask, *, marked: bool, percent: bool) -> None:
    """Where the scale is in doubt, so is every number, and --rejects may not let the rest in."""
    if not percent:
        cause = "is above 1; if the column is in percent, add --percent, and if not, mend it"
        rows.reject(_NAME, bare & (ppb > CERTAIN), cause, halt=True)
        if marked:
            cause = "could be 1% or 100% among these percentages; write it with %"
            rows.reject(_NAME, bare & (ppb == CERTAIN), cause)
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
            rows.reject(_NAME, own, cause, halt=True)
