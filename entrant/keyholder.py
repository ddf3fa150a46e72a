"""All that an entrant's key signs: joining, entries and reads. It checks and saves each receipt."""

import secrets
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from msgspec import structs, to_builtins
from nacl.signing import SigningKey

from foreseal.entrant import keys
from foreseal.entrant.connection import Connection
from foreseal.entrant.entries import Said, questions_from
from foreseal.entrant.receipts import SavedReceipts
from foreseal.ledger.evidence.receipts import Receipt, with_opening
from foreseal.ledger.log.keys import to_base64
from foreseal.ledger.log.signing import join_message, read_message, terms_of
from foreseal.ledger.prepare.submissions import signed_entry, terms_in
from foreseal.schemas import messages
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.codec import line_of
from foreseal.schemas.frozen.events import Enrolment, Entry, Question
from foreseal.schemas.frozen.fields import SALT_BYTES
from foreseal.schemas.frozen.openings import encode_openings, opened
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.state import State

# Seconds between tries, while the allowance for reading is used up.
_PAUSE = 5
_NO_ENTRIES = messages.Selection(after=1 << 40)


class Entered(NamedTuple):
    """One of the entrant's entries that the log has, with its values."""

    at: int
    entry: Entry
    rationale: str | None
    status: messages.EntryStatus
    question: Question
    receipt: Receipt | None
    # Where its receipt is saved.
    path: Path

    @property
    def said(self) -> Said:
        """All that it says."""
        entry = self.entry
        return Said(entry.question, entry.ppb, entry.quantiles, entry.decimals, self.rationale)


class Keyholder:
    """An entrant's key at its contest's server: one kept for an address, or a personal link's."""

    def __init__(self, address: str, forecaster: str | None) -> None:
        links = keys.kept(address)
        self.server = Connection(next(iter(links)).base, (link.log for link in links))
        own = {link: name for link, name in links.items() if self.server.has_had(link.log)}
        self.link = keys.chosen(own, forecaster)
        self._key = SigningKey(bytes.fromhex(self.link.key or ""))
        self._public = to_base64(bytes(self._key.verify_key))
        self._terms = terms_of(self.server.genesis)
        self.saved = SavedReceipts(keys.folder_of(self.link.base, self._terms) / "receipts")
        self._id = ""
        self._name: str | None = None

    @property
    def forecaster(self) -> str:
        """The id under which the key is enrolled."""
        return self._id or self._read(_NO_ENTRIES).forecaster

    @property
    def name(self) -> str | None:
        """The entrant's display name, as the server last gave it."""
        return self._name if self._id else self._read(_NO_ENTRIES).name

    def enrol(self, secret: str, name: str | None) -> None:
        """Takes up an invitation."""
        signature = self._sign(join_message(self._terms, secret))
        application = messages.Application(secret, self._public, signature, name)
        enrolled = self.server.ask("v1/enrolments", messages.Enrolled, application)
        held = self.server.receipt(enrolled.receipt)
        if not (isinstance(held.event, Enrolment) and held.event.key == self._public):
            raise self._wrong_receipt()
        self._id, self._name = held.event.forecaster, enrolled.name
        self.saved.save(self._id, held)

    def keep_key(self) -> Path:
        """Saves the key on this machine, if it is the one in force."""
        return keys.keep(self.link, self._terms, self.forecaster)

    def open_questions(self) -> State:
        """The open questions, by the lines that a signature will be tied to."""
        return self._state_of(self.server.ask("v1/questions", messages.ServedQuestions).questions)

    def send(self, said: Said, state: State) -> Entered:
        """Signs an entry on its question as `state` has it, and sends it."""
        withdraw, why = not (said.ppb or said.quantiles), said.rationale
        about = said.question, self.forecaster, stamp(self.server.now())
        hide = self.server.contest.hides and not withdraw
        sent = messages.Submission(
            *about,
            terms=terms_in(state, said.question),
            signature="",
            ppb=said.ppb,
            quantiles=said.quantiles,
            decimals=said.decimals,
            salt=secrets.token_hex(SALT_BYTES) if hide else None,
            rationale=messages.Rationale(secrets.token_hex(SALT_BYTES), why) if why else None,
            withdraw=withdraw,
        )
        sent = structs.replace(
            sent, signature=self._sign(signed_entry(sent, sent.made).message(sent.terms))
        )
        recorded = self.server.ask("v1/entries", messages.Recorded, sent)
        held = self.server.receipt(recorded.receipt)
        entry, opening, _ = signed_entry(sent, held.event.recorded)
        if held.event != entry:
            raise self._wrong_receipt()
        line = encode_openings([structs.replace(opening, index=held.index)]) if opening else None
        self.saved.save(self.forecaster, held := with_opening(held, line))
        assert isinstance(held.event, Entry)
        path = self.saved.path(self.forecaster, held.index, line_of(entry))
        asked = state.questions[said.question]
        return Entered(held.index, held.event, why, recorded.status, asked, held, path)

    def entries(self, chosen: messages.Selection) -> Iterator[Entered]:
        """Some of the entrant's entries, in log order."""
        while True:
            own = self._read_patiently(chosen)
            asked = self._state_of(own.questions).questions
            for each in own.entries:
                event, held = self.server.event(each.line), None
                line = f"{each.opening}\n".encode() if each.opening else None
                if each.receipt:
                    held = self.server.receipt(each.receipt)
                    if (held.index, held.event) != (each.index, event):
                        raise self._wrong_receipt()
                    self.saved.save(self.forecaster, held := with_opening(held, line))
                elif chosen.receipts:
                    raise self._wrong_receipt()
                entry = opened(event, line) if line else event
                if not (isinstance(entry, Entry) and entry.question in asked):
                    raise Invalid(f"{self.server.base} sent an entry that cannot be read.")
                path = self.saved.path(self.forecaster, each.index, each.line.encode())
                yield Entered(
                    each.index,
                    entry,
                    each.rationale,
                    each.status,
                    asked[entry.question],
                    held,
                    path,
                )
            if not (own.more and own.entries):
                return
            chosen = structs.replace(chosen, after=own.entries[-1].index)

    def _sign(self, message: bytes) -> str:
        return to_base64(self._key.sign(message).signature)

    def _state_of(self, questions: Sequence[messages.ServedQuestion]) -> State:
        versions = ([*map(self.server.event, posed.lines)] for posed in questions)
        return questions_from(self.server.genesis, versions)

    def _read_patiently(self, chosen: messages.Selection) -> messages.OwnEntries:
        """Waits for the next minute's allowance, since a long history takes more than one."""
        for _ in range(60 // _PAUSE + 1):
            try:
                return self._read(chosen)
            except Refused as refusal:
                if refusal.code != "too-many":
                    raise
            time.sleep(_PAUSE)
        return self._read(chosen)

    def _read(self, chosen: messages.Selection) -> messages.OwnEntries:
        query = {
            name: "true" if value is True else value for name, value in to_builtins(chosen).items()
        }
        target, now = f"v1/entries?{urlencode(query)}".rstrip("?"), stamp(self.server.now())
        signature = self._sign(read_message(self._terms, now, self.server.host, target))
        header = f"Foreseal {self._public} {now} {signature}"
        own = self.server.ask(target, messages.OwnEntries, signed=header)
        self._id, self._name = self._id or own.forecaster, own.name
        return own

    def _wrong_receipt(self) -> Invalid:
        return Invalid(
            f"{self.server.base} gave a receipt for something other than what was sent, so nothing "
            "shows that it was recorded. Tell the organiser.",
            code="wrong-log",
        )
