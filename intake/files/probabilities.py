"""Reads a column of probabilities, and stops wherever some may be in another unit than the rest."""

import numpy as np
import polars as pl

from foreseal.intake.files.rows import Rows
from foreseal.intake.files.sheet import distinct, grouped, is_nothing
from foreseal.intake.numbers import read_number, to_ppb
from foreseal.schemas.arrays import Floats, Ints, Mask, sum_by
from foreseal.schemas.frozen.fields import CERTAIN

_ONE_PERCENT = CERTAIN // 100


def read_probabilities(rows: Rows, needed: Mask, who: Ints, *, percent: bool) -> Ints:
    """Parts per billion, or 0 where a row is rejected or not `needed`. `who` numbers its giver."""
    cells = rows.cells("probability")
    numbers, marked = _numbers(cells, needed)
    if (unread := needed & np.isnan(numbers)).any():
        empty = is_nothing(cells).to_numpy()
        rows.reject(
            "probability", unread & empty, "is not a number; to withdraw, set withdrawn to true"
        )
        rows.reject("probability", unread, "is not a number")
    needed = needed & ~unread
    numbers[~needed] = 0
    ppb = to_ppb(numbers, marked | percent)
    # A ragged row's number may belong to another column, and says nothing of this one.
    needed[list(rows.review.rejected)] = False
    if percent:
        _check_percent(rows, ppb, needed & ~marked, who)
    else:
        _check_fractions(rows, ppb, needed & ~marked, marked=bool(marked.any()))
    outside = (ppb < 0) | (ppb > CERTAIN)
    rows.reject(
        "probability", outside, f"is outside 0 to {'100%' if percent or marked.any() else 1}"
    )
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


def _check_fractions(rows: Rows, ppb: Ints, bare: Mask, *, marked: bool) -> None:
    """Where the scale is in doubt, so is every number, and --rejects may not let the rest in."""
    above, fractions = bare & (ppb > CERTAIN), bare & (ppb > 0) & (ppb < CERTAIN)
    if np.count_nonzero(fractions) > np.count_nonzero(above):
        cause = "is above 1, and most numbers here are below; write a percentage with %"
    else:
        cause = "is above 1; if the column is in percent, add --percent, and if not, mend it"
    rows.reject("probability", above, f"{cause}. Until then no row is safe", "ambiguous", halt=True)
    if marked:
        cause = "could be 1% or 100% among these percentages; write it with %"
        rows.reject("probability", bare & (ppb == CERTAIN), cause, "ambiguous")


def _check_percent(rows: Rows, ppb: Ints, bare: Mask, who: Ints) -> None:
    """A 0.5 is half a percent only if its file, column and giver each have larger numbers."""
    small, large = bare & (ppb > 0) & (ppb < _ONE_PERCENT), bare & (ppb > _ONE_PERCENT)
    places = rows.places
    file = places.files()
    hidden = np.array([sheet.hides_percent for sheet in places.sheets])[file]
    cause = "may be a cell that shows 70% and stores 0.7; save the sheet as CSV or .xlsx"
    rows.reject("probability", hidden & bare & (ppb > 0) & ~large, cause, "ambiguous", halt=True)
    if not small.any():
        return
    groups = {"this file": file, "this forecaster": grouped(file, who)[0]}
    if places.column is not None and not rows.mapping.options_in_header:
        groups["this column"] = grouped(file, places.column)[0]
    for whose, group in groups.items():
        # Among fractions, a 1 is as doubtful as they are.
        fractions = (sum_by(group, small) > 0) & (sum_by(group, large) == 0)
        alone = bare & (ppb > 0) & fractions[group]
        cause = (
            f"may not be in percent, since {whose} has no number above 1; write it with %, or say "
            "what it means as in --value probability:0.5=0.5%"
        )
        if whose == "this file":
            cause += ", or leave out --percent"
        rows.reject("probability", alone, cause, "ambiguous", halt=whose != "this forecaster")
