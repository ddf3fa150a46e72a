"""Records what entrants send, many at a time, and gives each its receipt once it is durable."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from foreseal.ledger.evidence.receipts import Issuer
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.entry_index import EntryIndex
from foreseal.ledger.prepare.submissions import add_submissions
from foreseal.ledger.prepare.timing import statuses_of
from foreseal.ledger.storage.store import Store
from foreseal.ledger.write.inviting import check_application, enrol, name_of
from foreseal.ledger.writer import Ledger
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.events import Entry
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.messages import Application, Enrolled, EntryStatus, Recorded, Submission
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import Status

Sending = Application | Submission
Result = Enrolled | Recorded | Refused


class Latest(NamedTuple):
    """A ledger as the server's latest commit left it. Any thread may read it during the next."""

    store: Store
    note: bytes
    state: State
    sent: EntryIndex

    def receipts(self, indexes: Sequence[int]) -> dict[int, str]:
        """The receipt of each of these events, checked."""
        issuer, found = Issuer(self.note, self.store), {}
        for index in sorted(indexes):
            if (proof := issuer.proof(index)) is None:
                raise Invalid(f"{self.store.path} is damaged. `foreseal verify` says how.")
            found[index] = bytes(proof).decode()
        return found

    def statuses(self, entries: Sequence[tuple[int, int, int, int]]) -> dict[int, EntryStatus]:
        """By index, whether entries count. Each is its index, question, forecaster and effect."""
        if not entries:
            return {}
        columns = np.array(sorted(entries)).T
        found = zip(columns[0].tolist(), statuses_of(self.state, *columns).tolist(), strict=True)
        return {index: cast(EntryStatus, Status(status).name) for index, status in found}


class Reception:
    """The one writer behind a server. Commands may write to the ledger between its commits."""

    def __init__(self, ledger: Ledger, spend: Callable[[str], None]) -> None:
        """`spend` is told whose entry is about to be taken, and may refuse it."""
        self._ledger, self._spend = ledger, spend
        with ledger.writing() as draft:
            known = EntryIndex(ledger.store, draft.state)
        self.latest = Latest(ledger.store, ledger.head.note, ledger.head.state, known)

    def take(self, sendings: Sequence[Sending]) -> list[Result]:
        """Commits all that is sound together. If it raises, nothing may be acknowledged."""
        store = self._ledger.store
        applications = {at: s for at, s in enumerate(sendings) if isinstance(s, Application)}
        submissions = {at: s for at, s in enumerate(sendings) if isinstance(s, Submission)}
        with self._ledger.writing() as draft:
            known = self._index_for(draft.state)
            indexes = {at: _enrolled(draft, store, each) for at, each in applications.items()}
            indexes |= add_submissions(draft, submissions, known, self._spend)
        state = self._ledger.head.state

        entries, new = [], set()
        for at, submission in submissions.items():
            if isinstance(index := indexes[at], int):
                question = state.question_ids.numbers[submission.question]
                who = state.forecaster_ids.numbers[submission.forecaster]
                stream = known.by(who).setdefault(question, [])
                if (place := bisect_left(stream, (index,))) == len(stream):
                    stream.append(EntryIndex.Row(index, micros(submission.made), draft.now))
                    new.add(at)
                entries.append((index, question, who, stream[place].effective))
        self.latest = latest = Latest(store, self._ledger.head.note, state, known)

        receipts = latest.receipts([index for index in indexes.values() if isinstance(index, int)])
        statuses = latest.statuses(entries)

        def result(at: int, sending: Sending) -> Result:
            if isinstance(index := indexes[at], Refused):
                return index
            if isinstance(sending, Submission):
                return Recorded(index, at in new, statuses[index], receipts[index])
            id = state.key_owners[sending.key]
            return Enrolled(id, name_of(store, state, id), receipts[index])

        return [result(at, sending) for at, sending in enumerate(sendings)]

    def _index_for(self, state: State) -> EntryIndex:
        """The entries in memory, read again only if another writer has added or moved some."""
        store, _, before, known = self.latest
        added = store.events(range(before.size, state.size))
        moved = len(state.clock_resets) != len(before.clock_resets)
        if moved or state.size < before.size or any(isinstance(e, Entry | None) for e in added):
            return EntryIndex(store, state)
        return known


def _enrolled(draft: Draft, store: Store, application: Application) -> int | Refused:
    """The index of an application's enrolment, or why it has none."""
    try:
        check_application(draft, store, application)
    except Refused as refusal:
        return refusal
    return enrol(draft, store, application)
