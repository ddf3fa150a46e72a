"""Records what entrants send, many at a time, and gives each its receipt once it is durable."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from foreseal.ledger.evidence.receipts import Issuer
from foreseal.ledger.prepare.sent import Sent
from foreseal.ledger.prepare.submissions import add_submissions
from foreseal.ledger.prepare.timing import statuses_of
from foreseal.ledger.storage.store import Store
from foreseal.ledger.write.inviting import check_application, enrol, name_of
from foreseal.ledger.writer import Ledger
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.messages import Application, Enrolled, EntryStatus, Recorded, Submission
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import Status

Sending = Application | Submission
Outcome = Enrolled | Recorded | Refused


class Latest(NamedTuple):
    """A ledger as the server's latest commit left it. Any thread may read it during the next."""

    store: Store
    note: bytes
    state: State
    sent: Sent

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
        self._known: Latest | None = None
        self.take([])

    def take(self, sendings: Sequence[Sending]) -> list[Outcome]:
        """Commits all that is sound together. If it raises, nothing may be acknowledged."""
        store, known, self._known = self._ledger.store, self._known, None
        with self._ledger.writing() as draft:
            unchanged = known and known.note == store.note()
            sent = known.sent if known and unchanged else Sent(store, draft.state)
            indexes: dict[int, int | Refused] = {}
            for at, each in enumerate(sendings):
                if isinstance(each, Application):
                    try:
                        check_application(draft, store, each)
                    except Refused as refusal:
                        indexes[at] = refusal
                    else:
                        indexes[at] = enrol(draft, store, each)
            offered = {at: s for at, s in enumerate(sendings) if isinstance(s, Submission)}
            indexes |= add_submissions(draft, offered, sent, self._spend)
        head = self._ledger.head
        now, state = Latest(store, head.note, head.state, sent), head.state

        entries, new = [], set()
        for at, submission in offered.items():
            if isinstance(index := indexes[at], int):
                question = state.question_ids.numbers[submission.question]
                who = state.forecaster_ids.numbers[submission.forecaster]
                stream = sent.by(who).setdefault(question, [])
                if not stream or stream[-1].index < index:
                    stream.append(Sent.Row(index, micros(submission.made), draft.now))
                    new.add(at)
                row = next(row for row in reversed(stream) if row.index == index)
                entries.append((index, question, who, row.effective))
        self.latest = self._known = now

        receipts = now.receipts([index for index in indexes.values() if isinstance(index, int)])
        statuses = now.statuses(entries)

        def outcome(at: int, sending: Sending) -> Outcome:
            if isinstance(index := indexes[at], Refused):
                return index
            if isinstance(sending, Submission):
                return Recorded(index, at in new, statuses[index], receipts[index])
            id = state.key_owners[sending.key]
            return Enrolled(id, name_of(store, state, id), receipts[index])

        return [outcome(at, sending) for at, sending in enumerate(sendings)]
