"""Turns the ends that a file gives its forecasts into withdrawals."""

import numpy as np
from msgspec import structs

from foreseal.intake.given import GivenForecasts
from foreseal.intake.review import Review
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.duplicates import (
    Offered,
    said_nearby,
    twins,
    untimed_since,
    without_excluded_imports,
)
from foreseal.schemas.arrays import Ints, starts_of_runs
from foreseal.schemas.entries import EntryKind, Streams, fingerprints
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.times import NEVER, NOT_A_TIME


def with_endings(
    draft: Draft, given: GivenForecasts, numbers: Ints, known: Streams, review: Review
) -> tuple[GivenForecasts, Review, list[str]]:
    """Adds a withdrawal at each `until` that has passed, unless another entry follows by then.

    `numbers` follows `given.names`. It also gives a review of all the rows, and notices.
    """
    if given.until is None:
        return given, review, []
    known = without_excluded_imports(draft.state, known)
    made = np.where(given.made == NOT_A_TIME, draft.now, given.made)
    ends = (given.until != NOT_A_TIME) & (given.kind == EntryKind.forecast)
    backwards = ends & (given.until <= made)
    if len(known):
        said = fingerprints(given.offsets, given.cells)
        offered = Offered(given.question, numbers[given.forecaster], made, said)
        # A row with no time was made when it was first imported.
        if len(rows := np.flatnonzero(ends & (given.made == NOT_A_TIME))):
            since = untimed_since(known, offered.take(rows))
            made[rows] = np.where(since == NOT_A_TIME, draft.now, since)
            backwards[rows] &= given.until[rows] <= made[rows]
        # A row whose time has lost its seconds is not followed by its own entry.
        rows = np.flatnonzero(ends & (given.made != NOT_A_TIME) & (twins(known, offered) < 0))
        if len(rows):
            had, moved = Offered.of(known)._replace(made=known["made"]), offered.take(rows)
            backwards[rows] &= (given.until[rows] < made[rows]) | ~said_nearby(moved, had)
            known = known[~said_nearby(had, moved)]
    for row in np.flatnonzero(backwards).tolist():
        review.reject(row, "until is not later than made")
    ends &= (given.until > made) & (given.until < _next(given, numbers, made, known))
    rows = np.flatnonzero(ends & (given.until <= draft.now))

    def longer(column: Ints, more: Ints | int) -> Ints:
        return np.append(column, np.broadcast_to(more, len(rows)).astype(column.dtype))

    ended = structs.replace(
        given,
        kind=longer(given.kind, EntryKind.withdrawal),
        question=longer(given.question, given.question[rows]),
        forecaster=longer(given.forecaster, given.forecaster[rows]),
        made=longer(given.made, given.until[rows]),
        offsets=longer(given.offsets, given.offsets[-1]),
        named=longer(given.named, 0),
        until=None,
        by_deadline=None
        if given.by_deadline is None
        else np.pad(given.by_deadline, (0, len(rows))),
    )
    notices = []
    if ahead := int(ends.sum()) - len(rows):
        notices.append(
            f"An `until` that is still to come is not recorded: {plural(ahead, 'forecast')}. "
            "Import the file again once it has passed: in a live ledger, within its grace."
        )
    return ended, review.with_copies(len(made), rows), notices


def _next(given: GivenForecasts, numbers: Ints, made: Ints, known: Streams) -> Ints:
    """For each row, when the next entry of its stream was made, in the file or in the ledger."""
    own = {"question": given.question, "forecaster": numbers[given.forecaster], "made": made}
    question, who, time = (np.append(column, known[name]) for name, column in own.items())
    order = np.lexsort((time, who, question))
    starts = starts_of_runs(question[order], who[order], time[order])
    first = order[starts]
    last_of_stream = np.roll(starts_of_runs(question[first], who[first]), -1)
    following = np.empty(len(order), np.int64)
    next_time = np.where(last_of_stream, NEVER, np.roll(time[first], -1))
    following[order] = next_time[starts.cumsum() - 1]
    return following[: len(made)]
