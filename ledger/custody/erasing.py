"""Erases texts and aliases. The log keeps its hashes, so every proof and score stands."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from msgspec import Struct

from foreseal.intake.names import addresses_in, checked_text, tidy, without_address
from foreseal.ledger.history import History
from foreseal.ledger.prepare.draft import Draft, erasure_mark
from foreseal.ledger.replay import replay
from foreseal.ledger.storage.store import Store
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.changes import AmendForecaster
from foreseal.schemas.frozen.events import Erasure, Forecaster, named_in, subject_of
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.judging import Answer, Attempt
from foreseal.schemas.state import State

# With the longest reason, this many hashes fit on an event's line.
_HASHES_PER_EVENT = 900
_MAX_REASON = 400


class Erased(Struct, frozen=True):
    """What this call erased. All is 0 or empty where it had been erased before."""

    texts: int
    aliases: int
    # The ids that were covered: the one named, and any that shared its address or is merged with
    # it. They stay public.
    forecasters: tuple[str, ...]
    # The seals whose snapshots were written with some of the texts.
    seals: tuple[str, ...]
    # The events that held the texts: those named, and any with a copy of the same words.
    events: tuple[int, ...]


def erase(
    ledger: LedgerArg,
    *,
    reason: str,
    forecaster: str | None = None,
    events: Iterable[int] = (),
    texts: Iterable[str] = (),
    dry_run: bool = False,
) -> Erased:
    """Erases all of a forecaster's texts and their alias, the texts of events, or texts by hash.

    Every copy in the ledger goes too: the author's same words in other events, what was made from
    an answer, and the address in any spelling or text. An import then leaves them out. Snapshots
    and backups that were made earlier keep theirs.
    """
    events, texts, reason = set(events), set(texts), _public_reason(reason)
    if forecaster is None and not events and not texts:
        raise Refused("Say what to erase: --forecaster, --event or --text.")
    ledger = as_ledger(ledger)
    store = ledger.store
    with ledger.writing(dry_run=dry_run, behind="keep the log's time") as draft:
        history = replay(store)
        accounts, addresses = (
            ([], set()) if forecaster is None else _person(history, draft, forecaster)
        )
        hashes = _hashes(history, accounts, addresses, events, texts) - history.state.erased
        unrecorded = [name for name in accounts if name not in history.state.erased_forecasters]
        _record(draft, sorted(hashes), unrecorded, reason)
        aliases = sum(name in accounts for _, name in store.aliases())
        store.add_erased_marks(erasure_mark(draft.state, address) for address in addresses)
        remove_erased(store, draft.state, history)
        store.end_invitations(accounts)
    if not dry_run:
        store.scrub()
    first = min((history.text_hashes[digest] for digest in hashes), default=history.state.size)
    seals = tuple(name for name, (index, _) in history.state.seals.items() if index > first)
    holders = sorted({history.text_hashes[digest] for digest in hashes})
    return Erased(len(hashes), aliases, tuple(accounts), seals, tuple(holders))


def _public_reason(typed: str) -> str:
    reason = checked_text(typed, "reason")
    if reason is None or len(reason) > _MAX_REASON:
        raise Refused(f"An erasure needs a reason of 1 to {_MAX_REASON} characters.")
    return without_address(reason, "reason")


def remove_erased(store: Store, state: State, *logs: History) -> None:
    """Deletes all that a state calls erased, and keeps marks of what these logs' files had."""
    for log in logs:
        # An alias with several addresses is nobody's own.
        own = {
            name: found
            for alias, name in log.source.aliases()
            if len(found := addresses_in(alias)) == 1
        }
        gone = own.keys() & state.erased_forecasters
        marks = [erasure_mark(state, words) for name in gone for words in (name, *own[name])]
        if texts := {h: text for h, text in _words(log).items() if h in state.erased}:
            for digest, author in _authors(log).items():
                names = (author, *own.get(author, ())) if digest in texts else ()
                marks += [erasure_mark(state, texts[digest], name) for name in names]
        store.add_erased_marks([*marks, *log.source.erased_marks()])
    store.erase(state.erased, state.erased_forecasters)


def _person(history: History, draft: Draft, typed: str) -> tuple[list[str], set[str]]:
    """A person's accounts and addresses: all that merges, or spellings of an address, join."""
    state, addresses = history.state, addresses_in(typed)
    table = [(addresses_in(alias), name) for alias, name in history.source.aliases()]
    people = set() if addresses else {state.account(history.forecaster(typed))}
    while joined := [r for r in table if r[0] & addresses or state.account(r[1]) in people]:
        addresses = addresses.union(*(found for found, _ in joined if len(found) == 1))
        people |= {state.account(name) for _, name in joined}
        table = [row for row in table if row not in joined]
    if not people and not any(map(draft.was_erased, addresses)):
        raise Refused(
            f"{history.source.path} has no alias for that address. Check its spelling, or give the "
            "forecaster's public id.",
            code="unknown-name",
        )
    return [name for name in state.forecasters if state.account(name) in people], addresses


def _words(history: History) -> dict[str, str]:
    """The texts of a log that its file still has, by hash, even if they are erased."""
    texts = (text for _, text in history.source.texts() if isinstance(text, Text))
    return {text.hash: text.text for text in texts if text.hash in history.text_hashes}


def _authors(history: History) -> dict[str, str]:
    """Who wrote each rationale, answer, thought and name, by its hash."""
    entries, names = history.entries, list(history.state.forecasters)
    rows = np.flatnonzero(np.isin(entries.index, list(history.text_hashes.values())))
    by = dict(zip(entries.index[rows].tolist(), entries.forecaster[rows].tolist(), strict=True))
    rationales = {h: names[by[at]] for h, at in history.text_hashes.items() if at in by}
    answers = {
        digest: answer.forecaster
        for answer in history.state.judging.answers.values()
        for digest in filter(None, (answer.text, answer.thought))
    }
    named = {
        digest: str(named_in(event, Forecaster))
        for _, event in history.folded
        if isinstance(subject_of(event), Forecaster | AmendForecaster)
        for digest in event.text_hashes()
    }
    return rationales | answers | named


def _hashes(
    history: History, accounts: list[str], addresses: set[str], events: set[int], texts: set[str]
) -> set[str]:
    holders, entries = history.text_hashes, history.entries
    for digest in texts - holders.keys():
        raise Refused(
            f"No event holds the text {digest[:64]!r}. Give all 64 digits of its hash.",
            code="unknown-name",
        )
    for index in events - set(holders.values()):
        raise Refused(f"Event {index} holds no text. `foreseal log` lists the events.")
    numbers = [history.state.forecaster_ids.numbers[name] for name in accounts]
    whole = events | set(entries.index[np.isin(entries.forecaster, numbers)].tolist())
    whole |= {index for index, event in history.folded if named_in(event, Forecaster) in accounts}
    # The same words may stand in several events, as a wide row's rationale does.
    words, authors = _words(history), _authors(history)
    account = {h: history.state.account(name) for h, name in authors.items()}
    own = {h: (account[h], tidy(text)) for h, text in words.items() if h in account}
    gone = {own[h] for h in own if h in texts or holders[h] in whole}
    texts = texts | {h for h in own if own[h] in gone}
    if addresses:
        texts |= {h for h, text in words.items() if addresses & addresses_in(text)}
    answers = {
        index
        for index, answer in history.state.judging.answers.items()
        if index in whole or answer.text in texts
    }
    whole |= answers
    whole |= {index for index, event in history.folded if named_in(event, Answer) in answers}
    texts |= {digest for digest, index in holders.items() if index in whole}
    return texts | _sent_and_received(history, words, texts)


def _sent_and_received(history: History, words: dict[str, str], gone: set[str]) -> set[str]:
    """The copies that asking made: of a context or template, and of an answer or thought."""
    judging = history.state.judging
    contexts = [h for terms in judging.rounds.values() for h in terms.contexts.values() if h]
    said = {words[h] for h in contexts if h in gone and h in words}
    found = {h for h in contexts if h in gone or words.get(h) in said}
    calls: list[Answer | Attempt] = [*judging.answers.values(), *judging.attempts]
    for call in calls:
        if not call.asked:
            continue
        terms = judging.rounds[call.round].contestants[call.forecaster] if call.round else None
        if judging.context(call) in found or (terms and gone.intersection(terms.text_hashes())):
            found.update(call.asked.text_hashes())
        answer = judging.answers.get(
            judging.answered.get((call.question, call.forecaster, call.round), -1)
        )
        if isinstance(call, Attempt) and answer and gone & {answer.text, answer.thought}:
            found.update(call.text_hashes())
    return found


def _record(draft: Draft, hashes: list[str], forecasters: list[str], reason: str) -> None:
    starts = range(0, len(hashes), _HASHES_PER_EVENT)
    parts = [tuple(hashes[start : start + _HASHES_PER_EVENT]) for start in starts]
    pairs = zip_longest(parts, forecasters)
    draft.add([Erasure(draft.recorded, part or (), reason, name) for part, name in pairs])
