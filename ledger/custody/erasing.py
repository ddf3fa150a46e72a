"""Erases texts and aliases. The log keeps its hashes, so every proof and score stands."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from msgspec import Struct

from foreseal.intake.names import checked_text, email_in, without_address
from foreseal.ledger.history import History
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.replay import replay
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Erasure, Forecaster, named_in
from foreseal.schemas.frozen.judging import Answer

# With the longest reason, this many hashes fit on an event's line.
_HASHES_PER_EVENT = 900
_MAX_REASON = 400


class Erased(Struct, frozen=True):
    """What this call erased. All is 0 or empty where it had been erased before."""

    texts: int
    aliases: int
    # The ids that were covered: the one named, and any merged with it. They stay public.
    forecasters: tuple[str, ...]
    # The seals whose snapshots were written with some of the texts.
    seals: tuple[str, ...]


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

    What was made from an answer goes with it, since quotes, prompts and replies repeat its words.
    Snapshots and backups that were made earlier keep their copies.
    """
    events, texts, reason = set(events), set(texts), _public_reason(reason)
    if forecaster is None and not events and not texts:
        raise Refused("Say what to erase: --forecaster, --event or --text.")
    ledger = as_ledger(ledger)
    store = ledger.store
    if (address := email_in(forecaster or "")) and store.pseudonym(address) is None:
        # This may repeat an erasure that committed, and was stopped before the steps that follow.
        if not dry_run:
            with ledger.writing():
                pass
            store.scrub()
        raise Refused(
            f"{ledger.path} has no alias for that address: it was erased already, or was never "
            "there. Check its spelling, or give the forecaster's public id.",
            code="unknown-name",
        )
    with ledger.writing(dry_run=dry_run) as draft:
        history = replay(store)
        accounts = [] if forecaster is None else _accounts(history, forecaster)
        hashes = _hashes(history, accounts, events, texts) - history.state.erased
        unrecorded = [name for name in accounts if name not in history.state.erased_forecasters]
        _record(draft, sorted(hashes), unrecorded, reason)
        aliases = sum(name in accounts for _, name in store.aliases())
        # Whatever the log calls erased goes too, in case something has put it back.
        store.erase(draft.state.erased, draft.state.erased_forecasters)
    if not dry_run:
        store.scrub()
    first = min((history.text_hashes[digest] for digest in hashes), default=history.state.size)
    seals = tuple(name for name, (index, _) in history.state.seals.items() if index > first)
    return Erased(len(hashes), aliases, tuple(accounts), seals)


def _public_reason(typed: str) -> str:
    reason = checked_text(typed, "reason")
    if reason is None or len(reason) > _MAX_REASON:
        raise Refused(f"An erasure needs a reason of 1 to {_MAX_REASON} characters.")
    return without_address(reason, "reason")


def _accounts(history: History, typed: str) -> list[str]:
    state = history.state
    person = state.account(history.forecaster(typed))
    return [name for name in state.forecasters if state.account(name) == person]


def _hashes(history: History, accounts: list[str], events: set[int], texts: set[str]) -> set[str]:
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
    answers = {
        index
        for index, answer in history.state.judging.answers.items()
        if index in whole or answer.text in texts
    }
    whole |= answers
    whole |= {index for index, event in history.folded if named_in(event, Answer) in answers}
    return texts | {digest for digest, index in holders.items() if index in whole}


def _record(draft: Draft, hashes: list[str], forecasters: list[str], reason: str) -> None:
    starts = range(0, len(hashes), _HASHES_PER_EVENT)
    parts = [tuple(hashes[start : start + _HASHES_PER_EVENT]) for start in starts]
    pairs = zip_longest(parts, forecasters)
    draft.add([Erasure(draft.recorded, part or (), reason, name) for part, name in pairs])
