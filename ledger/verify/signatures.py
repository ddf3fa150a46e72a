"""Checks what entrants signed, and names every way in which a score could get round it."""

from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from operator import itemgetter

import numpy as np

from foreseal.ledger.history import History
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.log.keys import entrant_point
from foreseal.ledger.log.signing import entry_message, is_signed, terms_of
from foreseal.ledger.storage.decoding import MAX_FAULTS
from foreseal.schemas.arrays import Ints, starts_of_runs
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import plural, some
from foreseal.schemas.machine import CORES
from foreseal.schemas.progress import advance
from foreseal.schemas.results.verification import Finding, Signing
from foreseal.scoring.frozen.counting import Status
from foreseal.scoring.frozen.tournament import Tournament

_CHECK = "signatures"
_FORGED = "its forecaster's key did not sign this entry, on this question as it then stood"
_REPLAYED = "it repeats a signed entry, or was signed before one that precedes it in the log"


def check_signatures(history: History) -> Finding:
    """Every signature must hold, and each forecaster's must come once and in the order signed."""
    entries, state = history.entries, history.state
    rows = np.flatnonzero(state.enrolled(entries.forecaster, entries.index))
    unchecked = rows[entries.index[rows] >= history.reuse.passed(_CHECK)]
    if not (faults := [(index, _FORGED) for index in _forged(history, unchecked)]):
        history.reuse.mark_passed(_CHECK)
    faults += [(index, _REPLAYED) for index in _replayed(history, rows).tolist()]
    places = [(cause, history.source.place(at)) for at, cause in sorted(faults)[:MAX_FAULTS]]
    return Finding(plural(len(rows), "signature"), faults=places)


def _forged(history: History, rows: Ints) -> Iterator[int]:
    entries, state = history.entries, history.state
    versions, keys = list(state.versions.values()), [*map(state.enrolments.get, state.forecasters)]
    point, first = cache(entrant_point), itemgetter(0)

    @cache
    def terms(question: int, count: int) -> str:
        return terms_of(state.genesis, versions[question][:count])

    def check(page: Ints) -> list[int]:
        index, question, who = (
            c[page].tolist() for c in (entries.index, entries.question, entries.forecaster)
        )
        lines, forged = history.page(index[0] // PAGE), []
        for at, number, own in zip(index, question, map(keys.__getitem__, who), strict=True):
            assert own
            line, key = lines[at % PAGE], own[bisect_left(own, at, key=first) - 1][1]
            message = entry_message(
                terms(number, bisect_left(versions[number], at, key=first)), line
            )
            if not is_signed(point(key), line[-90:-2].decode(errors="replace"), message):
                forged.append(at)
        return forged

    pages = np.split(rows, np.flatnonzero(starts_of_runs(entries.index[rows] // PAGE)))[1:]
    # The library lets go of the interpreter's lock, so threads use every core.
    pool = ThreadPoolExecutor(CORES)
    try:
        for done, forged in enumerate(pool.map(check, pages), 1):
            yield from forged
            advance("Checking signatures", done, len(pages))
    finally:
        pool.shutdown(cancel_futures=True)


def _replayed(history: History, rows: Ints) -> Ints:
    """A `made` may fall only across a correction of the clock, and never come twice."""
    e, resets = history.entries, [reset.index for reset in history.state.clock_resets]
    index, made = e.index[rows], e.made[rows]
    stream = e.forecaster[rows].astype(np.int64) * len(history.state.questions) + e.question[rows]
    order = np.argsort(stream, kind="stable")
    same = np.diff(stream[order]) == 0
    falls = (np.diff(made[order]) <= 0) & (np.diff(np.searchsorted(resets, index[order])) == 0)
    found = index[order[1:][same & falls]]
    if resets:
        order = np.lexsort((made, stream))
        found = np.union1d(found, index[order[1:][same & (np.diff(made[order]) == 0)]])
    return np.asarray(found)


def signing_of(tournament: Tournament) -> Signing:
    """Counts the scored entries that their forecasters signed, and those that went another way."""
    state, counting = tournament.record.state, tournament.counting
    e, numbers = counting.entries, state.forecaster_ids.numbers
    resolved = tournament.questions.resolved[e.question]
    scored, read = counting.counts & resolved, np.isin(e.index, list(state.judging.answers))
    signed = state.enrolled(e.forecaster, e.index) & ~read
    joined = np.isin(e.forecaster, [numbers[id] for id in state.enrolments])
    # The accounts under which someone who has joined is scored.
    theirs = np.isin(counting.account, [numbers[state.account(id)] for id in state.enrolments])
    merged = theirs & ((counting.account != e.forecaster) | ~joined)
    replaced = {id: own[1][0] for id, own in state.enrolments.items() if len(own) > 1}
    since = np.full(len(numbers), state.size)
    since[[numbers[id] for id in replaced]] = list(replaced.values())
    corrected = np.array([own[-1][0] for own in state.versions.values()], np.int64)
    counts = {
        "signed": scored & signed & ~merged & (e.kind == EntryKind.forecast),
        "before_enrolment": scored & joined & ~signed & ~read & ~merged,
        "merged": scored & merged,
        "read": scored & joined & read & ~merged,
        "excluded": resolved & signed & (counting.status == Status.excluded),
        "late": resolved & signed & (counting.status >= Status.after_known),
        "under_later_keys": scored & signed & (e.index > since[e.forecaster]),
        "corrected_since": scored & signed & (e.index < corrected[e.question]),
    }
    return Signing(
        enrolled=len(state.enrolments),
        replaced_keys=tuple(replaced),
        **{name: int(np.count_nonzero(rows)) for name, rows in counts.items()},
    )


def signing_proved(signing: Signing, scored: int) -> str:
    """What the signatures prove."""
    return (
        f"{signing.signed:,} of {plural(scored, 'scored forecast')} are signed by the key "
        "enrolled for their forecaster, on the question as it then stood."
    )


def ways_round(signing: Signing) -> list[tuple[int, str]]:
    """How many entries went each way round a signature, and that way in words."""
    return [
        (signing.before_enrolment, "Unsigned, from before their forecaster enrolled"),
        (signing.merged, "Scored together with an entrant's, by a merge of accounts"),
        (signing.read, "Unsigned, and read from an entrant's answer"),
        (signing.excluded, "Signed, and excluded by a correction"),
        (signing.late, "Signed, and left out as late by the organiser's times"),
        (signing.corrected_since, "Signed before a correction to the question"),
    ]


def signing_unproved(signing: Signing) -> Iterator[str]:
    """What they leave to the organiser's word."""
    yield (
        f"That each of {plural(signing.enrolled, 'entrant')} holds the key enrolled for them, and "
        "that all that they sent is here. An entrant can check both with their receipts."
    )
    for count, which in ways_round(signing):
        if count:
            yield f"{which}: {_entries(count)}."
    if signing.replaced_keys:
        yield (
            f"That new keys are their entrants' own: the organiser replaced those of "
            f"{some(signing.replaced_keys)}. They signed {_entries(signing.under_later_keys)}."
        )


def _entries(count: int) -> str:
    return f"{count:,} {'entry' if count == 1 else 'entries'}"
