"""Turns rows into resolutions. They may be versions of a time series."""

import numpy as np
import polars as pl

from foreseal.intake.files.rows import SHOWN, Rows, by_question
from foreseal.intake.files.sheet import grouped
from foreseal.intake.files.values import read_values
from foreseal.intake.names import VOID, checked_text, find_outcome, former_spellings, loose
from foreseal.intake.quantities import value_text
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Resolution
from foreseal.schemas.frozen.quantities import ABOVE, BELOW
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.state import State


def resolutions_in(
    rows: Rows, state: State, recorded: str
) -> tuple[dict[int, Resolution], Review, dict[int, str]]:
    """The resolutions in some rows, a review that numbers them, and the `as_of` of those with one.

    Of the versions of an outcome, the last stands, and it was known from the first.
    """
    questions = list(state.questions.values())
    question, known = rows.questions(state), rows.times("known", state.rules)
    outcome, source = (rows.cells(name).fill_null("") for name in ("outcome", "source"))
    rows.reject("outcome", (outcome.str.strip_chars() == "").to_numpy(), "")
    quantities = [asked.quantity for asked in questions]
    worded = outcome.str.strip_chars().str.to_lowercase().is_in([VOID, BELOW, ABOVE]).to_numpy()
    valued = by_question(map(bool, quantities), question) & ~worded
    values = read_values(rows, "outcome", valued, question, quantities) if valued.any() else known
    as_of = rows.times("as_of", state.rules)
    taken, known = _versions(question, as_of, known)
    group, first = grouped(question, known, outcome[taken], source[taken])
    # A problem is laid at the version that stands.
    first = taken[first]
    review, offer = rows.review.by_group(group, first)
    offered: dict[int, Resolution] = {}
    dated: dict[int, str] = {}
    former = former_spellings(state)
    for at, row in enumerate(first[offer[first] >= 0].tolist()):
        asked = questions[question[row]]
        try:
            if asked.quantity and valued[row]:
                happened: str | None = value_text(values[row], asked.quantity.type)
            else:
                respelt = former.get(asked.id, {}).get(loose(outcome[row]))
                happened = find_outcome(asked, respelt or outcome[row])
        except Refused as refusal:
            review.reject(at, f"{refusal}; --value outcome:1=Yes translates a code", refusal.code)
            continue
        when, where = stamp(int(known[row])), checked_text(source[row], "source")
        offered[at] = Resolution(recorded, asked.id, happened, when, where)
        if as_of[row] != NOT_A_TIME:
            dated[at] = stamp(int(as_of[row]))
    rows.understood = [
        {"question": r.question, "outcome": r.outcome or "void", "known": brief(r.known)}
        for r in list(offered.values())[:SHOWN]
    ]
    review.reject_rivals(offered, [resolution.question for resolution in offered.values()])
    return offered, review, dated


def _versions(question: Ints, as_of: Ints, known: Ints) -> tuple[Ints, Ints]:
    """The row that stands for each, and when its outcome was known. No `as_of` is no version."""
    row, dated = np.arange(len(question)), as_of != NOT_A_TIME
    if not dated.any():
        return row, known
    key = np.where(dated, question, -2)
    versions = pl.DataFrame({"key": key, "as_of": as_of, "known": known, "row": row})
    last = pl.col("row").get(pl.col("as_of").arg_max()).over("key")
    earliest = pl.col("known").replace(NOT_A_TIME, None).min().over("key").fill_null(NOT_A_TIME)
    latest, first = (column.to_numpy() for column in versions.select(last, earliest))
    return np.where(as_of < as_of[latest], latest, row), np.where(dated, first, known)
