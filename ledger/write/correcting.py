"""Corrections. Each is a new event with a reason; nothing earlier is edited.

With `dry_run`, nothing is recorded, and the result says whose rank would move.
A correction that would change nothing is not recorded, so repeating one is harmless.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
from msgspec import UNSET, UnsetType, structs

from foreseal.intake import names
from foreseal.intake.given import checked_options
from foreseal.intake.numbers import Number, parse_weight
from foreseal.intake.quantities import ValueArg
from foreseal.intake.rules import RuleChanges, changed_rules
from foreseal.intake.times import TimeArg, parse_time
from foreseal.ledger.admission.clock import first_dated_after, recorded_times
from foreseal.ledger.evidence.attestations import EvidenceChecker, times_on_record
from foreseal.ledger.prepare.clock import Behind, require_plausible_reset, reset_notices
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.timing import tally_on
from foreseal.ledger.read.boards import moves_under
from foreseal.ledger.replay import replay
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen import changes
from foreseal.schemas.frozen.events import Correction, Entry, Event
from foreseal.schemas.frozen.fields import type_of
from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.frozen.stated import catch_all
from foreseal.schemas.frozen.times import EARLIEST, stamp
from foreseal.schemas.results.boards import Corrected
from foreseal.scoring.frozen.counting import apply_exclusion, exclusions
from foreseal.scoring.methods import LATEST_METHOD, method_numbered


def correct(
    ledger: LedgerArg,
    change_for: Callable[[Draft], changes.Change | None],
    reason: str,
    dry_run: bool,
    first: str | None = None,
    behind: Behind = "refuse",
) -> Corrected:
    """Records the change that `change_for` gives, which is None where all is already so.

    A dry run shows a board on which anyone moves: the one ranked by `first`, if that does.
    """
    why, ledger = names.checked_reason(reason), as_ledger(ledger)
    with ledger.writing(dry_run=dry_run, behind=behind) as draft:
        if (change := change_for(draft)) is None:
            return Corrected(None, changes_anything=False)
        draft.add([Correction(draft.recorded, change, why)])
        tally = None
        if isinstance(change, changes.ReplaceResolution | changes.AmendQuestion):
            tally = tally_on(draft, [change.question])
        notices = tuple(_consequences(draft, change))
        if not dry_run:
            return Corrected(draft.first, True, tally, notices=notices)
        history, state = replay(ledger.store), draft.state
    return Corrected(None, True, tally, **moves_under(history, state, notices, first))


def _consequences(draft: Draft, change: changes.Change) -> Iterator[str]:
    """What a correction means for the forecasts that are still to come."""
    if isinstance(change, changes.AddOption):
        yield f"Add {change.option!r} to any form, so that entrants can give it a share."
    closing = isinstance(change, changes.AmendQuestion) and change.closes is not UNSET
    if closing or isinstance(change, changes.Reopen):
        id, state = change.question, draft.state  # type: ignore[union-attr]
        if id in state.revealed and state.status(id, draft.recorded) == "open":
            yield (
                f"A seal has revealed {id!r}, so every later seal shows its new forecasts while it "
                "is open. To keep those hidden, void it and define another."
            )


def correct_resolution(
    ledger: LedgerArg,
    question: str,
    *,
    outcome: ValueArg | None = None,
    known: TimeArg | None = None,
    source: str | None = None,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Changes the outcome (or voids it, with "void"), when it became known, or its source."""
    if outcome is known is source is None:
        raise Refused("Say what to change: --outcome, --known or --source.")

    def change(draft: Draft) -> changes.Change | None:
        asked = names.find_question(draft.state, question)
        if not (old := draft.state.resolutions.get(asked.id)):
            raise Refused(f"{asked.id!r} is not resolved. `foreseal resolve` resolves it.")
        new = (
            old.outcome if outcome is None else names.find_outcome(asked, outcome),
            old.known if known is None else _time(draft, known, "known"),
            old.source if source is None else names.checked_text(source, "source"),
        )
        same = new == (old.outcome, old.known, old.source)
        return None if same else changes.ReplaceResolution(asked.id, *new)

    return correct(ledger, change, reason, dry_run)


def reopen(ledger: LedgerArg, question: str, *, reason: str, dry_run: bool = False) -> Corrected:
    """Takes back a resolution, and with it every score on the question."""

    def change(draft: Draft) -> changes.Change | None:
        asked = names.find_question(draft.state, question).id
        return changes.Reopen(asked) if asked in draft.state.resolutions else None

    return correct(ledger, change, reason, dry_run)


def correct_question(
    ledger: LedgerArg,
    question: str,
    *,
    title: str | UnsetType | None = UNSET,
    opens: TimeArg | UnsetType = UNSET,
    closes: TimeArg | UnsetType | None = UNSET,
    category: str | UnsetType | None = UNSET,
    weight: Number | UnsetType = UNSET,
    criteria: str | UnsetType | None = UNSET,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Changes the fields that are given. None clears a title, criteria, close or category."""
    if title is opens is closes is category is weight is criteria is UNSET:
        raise Refused(
            "Say what to change: --title, --criteria, --opens, --closes, --category or --weight."
        )

    def change(draft: Draft) -> changes.Change | None:
        asked = names.find_question(draft.state, question)
        new: dict[str, Any] = {}
        if title is not UNSET:
            new["title"] = names.checked_text(title, "title")
        if criteria is not UNSET:
            new["criteria"] = names.checked_text(criteria, "criteria")
        if opens is not UNSET:
            new["opens"] = _time(draft, opens, "opens")
        if closes is not UNSET:
            new["closes"] = _time(draft, closes, "closes") if closes else None
        if category is not UNSET:
            new["category"] = names.checked_id(category, "category") if category else None
        if weight is not UNSET:
            new["weight"] = parse_weight(weight)
        new = {field: value for field, value in new.items() if value != getattr(asked, field)}
        return changes.AmendQuestion(asked.id, **new) if new else None

    return correct(ledger, change, reason, dry_run)


def add_option(
    ledger: LedgerArg,
    question: str,
    option: str,
    *,
    out_of: str | None = None,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Adds a last option. If it occurs, earlier forecasts are scored as if `out_of` had.

    That is by default a catch-all such as Other. With none, or with "", they gave the option 0.
    """

    def change(draft: Draft) -> changes.Change | None:
        asked = names.find_question(draft.state, question)
        if asked.quantity:
            raise Refused(f"{asked.id!r} asks for a {asked.quantity.type}, and can gain no option.")
        if names.tidy(option) in asked.options:
            return None
        source = catch_all(asked.options) if out_of is None and not asked.ordered else None
        source = names.find_option(asked, out_of) if out_of else source
        name = checked_options([*asked.options, option])[-1]
        return changes.AddOption(asked.id, name, None if source is None else asked.options[source])

    return correct(ledger, change, reason, dry_run)


def respell_option(
    ledger: LedgerArg, question: str, option: str, *, to: str, reason: str, dry_run: bool = False
) -> Corrected:
    """Gives an option another name. No score changes."""

    def change(draft: Draft) -> changes.Change | None:
        asked = names.find_question(draft.state, question)
        if asked.quantity:
            raise Refused(
                f"{asked.id!r} asks for a {asked.quantity.type}, and has no names to change."
            )
        old, new = names.tidy(option), names.tidy(to)
        if new in asked.options and (old == new or old not in asked.options):
            return None
        at, options = names.find_option(asked, option), list(asked.options)
        options[at] = to
        return changes.RespellOption(asked.id, asked.options[at], checked_options(options)[at])

    return correct(ledger, change, reason, dry_run)


def correct_rules(
    ledger: LedgerArg, *, reason: str, dry_run: bool = False, **rules: Unpack[RuleChanges]
) -> Corrected:
    """Changes the rules. A new grace applies to later events only; the rest, to every score."""

    def change(draft: Draft) -> changes.Change | None:
        new = changed_rules(draft.state.rules, rules)
        return None if new == draft.state.rules else changes.ReplaceRules(new)

    return correct(ledger, change, reason, dry_run)


def adopt_method(ledger: LedgerArg, *, reason: str, dry_run: bool = False) -> Corrected:
    """Adopts the latest scoring method for later boards and seals. Earlier seals keep their own."""

    def change(draft: Draft) -> changes.Change | None:
        latest = method_numbered(draft.state.method).number == LATEST_METHOD
        return None if latest else changes.AdoptMethod(LATEST_METHOD)

    return correct(ledger, change, reason, dry_run)


def correct_clock(ledger: LedgerArg, *, reason: str, dry_run: bool = False) -> Corrected:
    """Records that the events dated after now were dated wrongly, and lets time resume from now.

    Their forecasts and answers take effect now, unless their dates had made them too late.
    """
    opened, notices = as_ledger(ledger), list[str]()

    def change(draft: Draft) -> changes.Change | None:
        log = replay(opened.store)
        times = recorded_times(log.state.size, log.entries, log.folded)
        if (first := first_dated_after(times, log.state.clock_resets, draft.now)) == draft.first:
            return None
        if not opened.confirm_clock:
            outside = (instant for _, instant, _ in times_on_record(log, EvidenceChecker()))
            require_plausible_reset(times, first, draft.now, max(outside, default=EARLIEST))
        notices.extend(reset_notices(log.state, log.entries, first, draft.now))
        return changes.ResetClock(first)

    corrected = correct(opened, change, reason, dry_run, behind="resume")
    return structs.replace(corrected, notices=tuple(notices))


def _time(draft: Draft, value: TimeArg, what: str) -> str:
    return stamp(parse_time(value, what, draft.state.rules, draft.now, closes=what == "closes"))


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
    return correct(ledger, partial(_exclusion, event, import_of, forecaster, True), reason, dry_run)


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
        ledger, partial(_exclusion, event, import_of, forecaster, False), reason, dry_run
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


def _exclusion(
    event: int | None, import_of: int | None, forecaster: str | None, out: bool, draft: Draft
) -> changes.Change | None:
    """The change that takes one thing `out` of the count or puts it back, if it is not so yet."""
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
    if event is None and getattr(found, "signature", None):
        raise Refused(
            f"Event {import_of} came through the server, and is no import: its commit may hold "
            "other people's entries. Name one entry with --event, or a person with --forecaster."
        )
    change = (changes.Exclude if out else changes.Reinstate)(first, last, event is None)
    before = exclusions(state, np.arange(first, last + 1))
    apply_exclusion(change, after := before.copy())
    return None if np.array_equal(before, after) else change


def _commit_of(draft: Draft, index: int) -> tuple[int, int]:
    """The first and last index of a commit, whose events alone share one `recorded`."""

    def recorded(at: int) -> str:
        return _event(draft, at).recorded

    # Times rise from one reset of the clock to the next.
    log, time = range(draft.first), recorded(index)
    resets = [0, *(reset.index for reset in draft.state.clock_resets), draft.first]
    span = resets[bisect_right(resets, index) - 1 :][:2]
    start, stop = (find(log, time, *span, key=recorded) for find in (bisect_left, bisect_right))
    return start, stop - 1


def _event(draft: Draft, index: int) -> Event:
    if not 0 <= index < draft.first:
        raise Refused(
            f"There is no event {index}: the log runs from 0 to {draft.first - 1}.",
            code="unknown-name",
        )
    if not (event := draft.stored.event(index)):
        raise Invalid(f"Event {index} is damaged. `foreseal verify` says how.")
    return event
