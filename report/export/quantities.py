"""The columns that numbers and dates add to an export. They have the names that import reads."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from foreseal.schemas.arrays import Floats, Mask
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.quantities import level_name

_ASKED = dict.fromkeys(("type", "levels", "edges", "range", "scale", "unit"), pl.String)
_DIGITS = 12


def what_is_asked(questions: Sequence[Question]) -> pl.DataFrame:
    """A row for each question. One that is answered in words has no type."""

    def cells(question: Question) -> tuple[str | None, ...]:
        if not (quantity := question.quantity):
            return "choice" if question.options else None, *[None] * (len(_ASKED) - 1)
        return (
            quantity.type,
            "|".join(map(level_name, quantity.levels)) or None,
            "|".join(quantity.edges) or None,
            "|".join(bound or "open" for bound in quantity.range or ()) or None,
            quantity.scale or "linear",
            quantity.unit,
        )

    return pl.DataFrame(list(map(cells, questions)), _ASKED, orient="row")


def as_text(values: Floats, is_date: Mask) -> pl.Series:
    """Numbers and ISO dates in one column. A date has a time of day unless that is midnight."""
    numbers = pl.Series(values, nan_to_null=True)
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    at = np.flatnonzero(is_date)
    times = ((numbers.gather(at) * 86_400).round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))
    return text.scatter(at, times.dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00"))


def rounded(figures: Floats) -> Floats:
    """Figures in any unit, to twelve digits as on the board, or to all those before the point."""
    short = pl.Series(figures).round_sig_figs(_DIGITS).to_numpy()
    return np.where(np.abs(figures) < 10**_DIGITS, short, figures.round())
