"""What the server tells: to anyone the contest and its open questions, to an entrant their own."""

from bisect import bisect_left
from itertools import groupby

from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.log.keys import entrant_point
from foreseal.ledger.log.signing import is_signed, read_message
from foreseal.ledger.prepare.questions import status_for_entry
from foreseal.ledger.prepare.submissions import terms_in
from foreseal.ledger.storage.source import opening_lines
from foreseal.ledger.write.inviting import holder_of, name_of
from foreseal.ledger.write.receiving import Latest
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.codec import line_of
from foreseal.schemas.frozen.events import Entry
from foreseal.schemas.frozen.times import SECOND, micros, stamp
from foreseal.schemas.messages import (
    Contest,
    KeyEvent,
    OwnEntries,
    OwnEntry,
    Posed,
    Questions,
    Selection,
)
from foreseal.schemas.state import State

ENTRIES_AT_ONCE = 500
# How far from the server's time a read may have been signed.
_FRESH = 60 * SECOND


def contest(latest: Latest, now: int, title: str | None, seal: str | None) -> Contest:
    """The log's checkpoint and keys, and the server's time."""
    state, later = latest.state, latest.state.keys_since[1:]
    events = [(0, state.genesis), *zip(later, latest.store.events(later), strict=True)]
    keys = tuple(KeyEvent(index, line_of(event).decode()) for index, event in events if event)
    origin, hides = state.genesis.origin, bool(state.rules.reveal)
    return Contest(origin, title or origin, stamp(now), latest.note.decode(), keys, hides, seal)


def open_questions(state: State, now: int) -> Questions:
    """The questions that take a forecast, soonest to close first."""
    time = stamp(now)
    found = [q for q in state.questions.values() if status_for_entry(state, q.id, time) == "open"]
    found.sort(key=lambda question: (question.closes is None, question.closes))
    return Questions(
        tuple(_posed(state, question.id, time) for question in found if question.width)
    )


def _posed(state: State, id: str, time: str) -> Posed:
    resolution = state.resolutions.get(id)
    return Posed(
        tuple(line_of(event).decode() for _, event in state.versions[id]),
        state.questions[id],
        terms_in(state, id),
        state.status(id, time),
        resolution.outcome if resolution else None,
        "close" if state.rules.reveal and id not in state.revealed else "now",
    )


def signer_of(state: State, authorization: str, host: str, target: str, now: int) -> str:
    """The forecaster whose key signed a read: of this contest, at this address, this minute."""
    try:
        scheme, key, time, signature = authorization.split(" ")
        message = read_message(terms_in(state), time, host, target)
        signed = scheme == "Foreseal" and is_signed(entrant_point(key), signature, message)
    except (ValueError, Invalid):
        signed = False
    if not signed:
        raise Refused(
            f"Only a request that an entrant's key has signed for {host} can read their entries. "
            "Send `Authorization: Foreseal KEY TIME SIGNATURE`.",
            code="bad-signature",
        )
    if abs(micros(time) - now) > _FRESH:
        raise Refused(
            f"The request was not signed within a minute of the server's time, {stamp(now)}. "
            "Sign it again.",
            code="clock",
        )
    return holder_of(state, key)


def own_entries(latest: Latest, forecaster: str, chosen: Selection, now: int) -> OwnEntries:
    """Some of one forecaster's entries, with their openings and rationales."""
    state, store, time = latest.state, latest.store, stamp(now)
    found = _selected(latest, forecaster, chosen, time)
    rows = found[:ENTRIES_AT_ONCE]
    indexes, statuses = [row[0] for row in rows], latest.statuses(rows)
    receipts, openings = latest.receipts(indexes if chosen.receipts else []), dict[int, bytes]()
    for _, near in groupby(indexes, lambda index: index // PAGE):
        openings |= opening_lines(store, list(near))

    entries, asked = [], dict[str, None]()
    for index, event in zip(indexes, store.events(indexes), strict=True):
        # The index is not signed, so it is not trusted with whose entry is whose.
        if not (isinstance(event, Entry) and event.forecaster == forecaster):
            raise Invalid(f"{store.path} is damaged at event {index}. `foreseal verify` says how.")
        opening = openings[index].decode().rstrip("\n") if index in openings else None
        rationale = store.text(event.rationale) if event.rationale else None
        line, status = line_of(event).decode(), statuses[index]
        entries.append(OwnEntry(index, line, opening, rationale, status, receipts.get(index)))
        asked[event.question] = None
    questions = tuple(_posed(state, id, time) for id in asked)
    name = name_of(store, state, forecaster)
    return OwnEntries(forecaster, name, tuple(entries), questions, len(found) > len(rows))


def _selected(
    latest: Latest, forecaster: str, chosen: Selection, time: str
) -> list[tuple[int, int, int, int]]:
    """The chosen entries as `statuses` takes them, at least to one past what a reply holds."""
    state, ids, found = latest.state, list(latest.state.questions), []
    who, streams = state.forecaster_ids.numbers[forecaster], []
    # The writer may be adding questions and entries to these meanwhile.
    for number, stream in list(latest.sent.by(who).items()):
        if number < len(ids) and chosen.question in ("", ids[number]):
            streams.append((number, stream, bisect_left(stream, (state.size,))))
    if not chosen.latest:
        for number, stream, stop in streams:
            start = bisect_left(stream, (chosen.after + 1,))
            some = stream[start : min(stop, start + ENTRIES_AT_ONCE + 1)]
            found += [(row.index, number, who, row.effective) for row in some]
        return sorted(found)
    rows = sorted(
        (row.effective, row.made, row.index, number)
        for number, stream, stop in streams
        if status_for_entry(state, ids[number], time) == "open"
        for row in stream[:stop]
    )
    found = [(index, number, who, effective) for effective, _, index, number in rows]
    statuses = latest.statuses(found)
    last = {row[1]: row for row in found if statuses[row[0]] == "counted"}
    return sorted(row for row in last.values() if row[0] > chosen.after)
