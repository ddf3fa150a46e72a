"""Corrections to who and what counts: exclusions and merges."""

from bisect import bisect_left, bisect_right

import numpy as np

from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.write.correcting import correct
from foreseal.ledger.writer import LedgerArg
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen import changes
from foreseal.schemas.frozen.events import Entry, Event
from foreseal.schemas.frozen.fields import type_of
from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.results.boards import Corrected
from foreseal.scoring.frozen.counting import apply_exclusion, exclusions


def exclude(
    ledger: LedgerArg,
    *,
    event: int | None = None,
    import_of: int | None = None,
    forecaster: str | None = None,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Stops one thing from counting. The forecast before an excluded one stands on.

    Name a forecast, withdrawal or answer by its index (`event`), a whole import by the index of
    any of its events (`import_of`), or a `forecaster`.
    """
    return correct(
        ledger, lambda d: _switch(d, event, import_of, forecaster, True), reason, dry_run
    )


def reinstate(
    ledger: LedgerArg,
    *,
    event: int | None = None,
    import_of: int | None = None,
    forecaster: str | None = None,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Undoes `exclude`."""
    return correct(
        ledger, lambda d: _switch(d, event, import_of, forecaster, False), reason, dry_run
    )


def merge(
    ledger: LedgerArg, forecaster: str, *, into: str, reason: str, dry_run: bool = False
) -> Corrected:
    """Scores two accounts as one stream of forecasts, under the name `into`."""

    def change(draft: Draft) -> changes.Change | None:
        name, target = map(draft.forecaster, (forecaster, into))
        return None if draft.state.merges.get(name) == target else changes.Merge(name, target)

    return correct(ledger, change, reason, dry_run)


def unmerge(ledger: LedgerArg, forecaster: str, *, reason: str, dry_run: bool = False) -> Corrected:
    """Scores a merged account by itself again."""

    def change(draft: Draft) -> changes.Change | None:
        name = draft.forecaster(forecaster)
        return changes.Unmerge(name) if name in draft.state.merges else None

    return correct(ledger, change, reason, dry_run)


def _switch(
    draft: Draft, event: int | None, import_of: int | None, forecaster: str | None, out: bool
) -> changes.Change | None:
    state = draft.state
    if [event, import_of, forecaster].count(None) != 2:
        raise Refused("Name exactly one thing: --event INDEX, --import INDEX or --forecaster ID.")
    if forecaster is not None:
        name = draft.forecaster(forecaster)
        if (name in state.excluded_forecasters) == out:
            return None
        return changes.ExcludeForecaster(name) if out else changes.ReinstateForecaster(name)

    first, last = (event, event) if event is not None else _commit_of(draft, import_of or 0)
    if not isinstance(found := _event(draft, last), Entry | Answer):
        what = f"Event {event} is" if import_of is None else "That import ends with"
        raise Refused(
            f"{what} a {type_of(found)}. Only forecasts, withdrawals and answers can be excluded; "
            "`foreseal log` shows their indexes, and `foreseal correct --help` the other ways."
        )
    change = (changes.Exclude if out else changes.Reinstate)(first, last, event is None)
    before = exclusions(state, np.arange(first, last + 1))
    apply_exclusion(change, after := before.copy())
    return None if np.array_equal(before, after) else change


def _commit_of(draft: Draft, index: int) -> tuple[int, int]:
    """The first and last index of a commit, whose events alone share one `recorded`."""

    def recorded(at: int) -> str:
        return _event(draft, at).recorded

    log, time = range(draft.first), recorded(index)
    return bisect_left(log, time, key=recorded), bisect_right(log, time, key=recorded) - 1


def _event(draft: Draft, index: int) -> Event:
    if not 0 <= index < draft.first:
        raise Refused(
            f"There is no event {index}: the log runs from 0 to {draft.first - 1}.",
            code="unknown-name",
        )
    if not (event := draft.stored.event(index)):
        raise Invalid(f"Event {index} is damaged. `foreseal verify` says how.")
    return event
