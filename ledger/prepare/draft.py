"""The events of one commit, while they are being prepared."""

import hashlib
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import pairwise
from typing import Protocol

from msgspec import Struct, structs

from foreseal.intake.names import addresses_in, find_forecaster, may_hold_address, tidy
from foreseal.ledger.admission.admit import Admitted, admit
from foreseal.ledger.log.hashing import PAGE, split_lines
from foreseal.ledger.log.keys import PrivateKey
from foreseal.ledger.prepare.hiding import as_blocks, hide_forecasts
from foreseal.schemas.entries import Streams
from foreseal.schemas.errors import Problem, Refused, some
from foreseal.schemas.frozen.codec import decode_line, decode_quickly, encode_lines
from foreseal.schemas.frozen.events import (
    Attestation,
    Entry,
    Event,
    Genesis,
    Question,
    Rotation,
    named_in,
)
from foreseal.schemas.frozen.fields import MAX_TEXT, SALT_BYTES, Text, text_hash, type_of
from foreseal.schemas.frozen.limits import MAX_EVENTS
from foreseal.schemas.frozen.openings import Opening
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.state import State


class Stored(Protocol):
    """All that preparing may ask of the ledger file. None of it writes."""

    def event(self, index: int) -> Event | None:
        """An event of an earlier commit, if it can be read."""

    def events(self, indexes: Iterable[int]) -> Iterator[Event | None]:
        """`event` for many indexes."""

    def text(self, digest: str) -> str | None:
        """A text, unless it is erased or withheld."""

    def streams(self, questions: Iterable[int]) -> Streams:
        """The entries of earlier commits on these question numbers, in log order."""

    def aliases(self) -> list[tuple[str, str]]:
        """Each address with its pseudonym."""

    def pseudonym(self, address: str) -> str | None:
        """The pseudonym of an address."""

    def erased_marks(self) -> set[bytes]:
        """The marks of the addresses and texts that were erased."""

    def folded(self) -> list[tuple[bytes, bytes]]:
        """The indexes and lines of every event but the entries."""


class Batch(Struct, frozen=True):
    """Events that are fit to sign, with the texts that they hold the hashes of."""

    admitted: Admitted
    # The first index, the number of lines and the lines, for each page that the events lie in.
    chunks: list[tuple[int, int, bytes]]
    texts: list[Text]
    # The first index and the lines, for each page's worth of the openings of its hidden forecasts.
    openings: list[tuple[int, bytes]]


class Draft:
    """A commit in the making. It has a state of its own, so giving it up costs nothing."""

    def __init__(self, state: State, key: PrivateKey, now: int, stored: Stored) -> None:
        self.state = structs.replace(state)
        self.stored = stored
        # The key that will sign. A rotation replaces it.
        self.key = key
        self.now = now
        # Every event of a commit has this time, and no event of another commit has it.
        self.recorded = stamp(now)
        self.first = state.size
        # Address → pseudonym, for those first met here.
        self.aliases: dict[str, str] = {}
        # Seal → the bytes of its scores.json, where the last event is a seal.
        self.scores: dict[str, bytes] = {}
        # The e-mail addresses that the organiser means to publish.
        self.public_addresses: Set[str] = frozenset()
        self._batches: list[Batch] = []
        self._entries: Iterable[Sequence[Entry]] = ()
        self._texts: list[Text] = []

    def add(self, events: Sequence[Event]) -> None:
        """Takes events into the draft and its state, or refuses them, which ends the draft."""
        if events:
            if self.state.size == self.first:
                self.state.detach()
            self._batches.append(self._checked(events))
            if any(may_hold_address(lines.decode()) for _, _, lines in self._batches[-1].chunks):
                self._require_confirmed(events)

    def add_signed(
        self, entries: Sequence[Entry], openings: Sequence[Opening], texts: Iterable[Text]
    ) -> None:
        """Takes entries as their forecasters signed them, with what lies beside them."""
        if entries:
            self._texts += texts
            self._batches.append(self._checked(entries, openings))

    def end_with(self, entries: Iterable[Sequence[Entry]]) -> None:
        """Takes the last entries. They are made as they are stored, so few are held at once."""
        self._entries = entries

    def keep_text(self, text: str) -> str:
        """Sets a text aside to be stored beside the log, and gives the hash for an event."""
        if len(text) > MAX_TEXT:
            raise Refused(
                f"A text has {len(text):,} characters, and the limit is {MAX_TEXT:,}.",
                code="too-large",
            )
        salt = secrets.token_hex(SALT_BYTES)
        self._texts.append(Text(text_hash(salt, text), salt, text))
        return self._texts[-1].hash

    def pseudonym(self, address: str) -> str | None:
        """The pseudonym of an address, in the ledger or in this draft."""
        return self.aliases.get(address) or self.stored.pseudonym(address)

    def addresses(self) -> dict[str, str]:
        """Each pseudonym's address, in the ledger or in this draft."""
        return {id: address for address, id in [*self.stored.aliases(), *self.aliases.items()]}

    def forecaster(self, typed: str) -> str:
        """The id that a user means. An e-mail address finds its pseudonym."""
        return find_forecaster(self.state, typed, self.pseudonym)

    def was_erased(self, words: str, by: str = "") -> bool:
        """Whether an erasure removed this address, or this text `by` a forecaster."""
        marks = self._erased_marks
        return bool(marks) and erasure_mark(self.state, words, by) in marks

    def brings_back(self, text: str, *authors: str) -> bool:
        """Whether a text has an erased address, or is erased words of an author, by any name."""
        names = [name for author in authors for name in (author, *addresses_in(author))]
        return any(self.was_erased(text, name) for name in names) or any(
            self.was_erased(address) and not self.pseudonym(address)
            for address in addresses_in(text)
        )

    @cached_property
    def _erased_marks(self) -> set[bytes]:
        return self.stored.erased_marks()

    def batches(self) -> Iterator[Batch]:
        """All that is to be appended, in order."""
        held = sum(lines for batch in self._batches for _, lines, _ in batch.chunks)
        assert self.first + held == self.state.size, "a draft that refused must be given up"
        yield from self._batches
        for run in self._entries:
            yield self._checked(run, hide=bool(self.state.rules.reveal))

    def _require_confirmed(self, events: Sequence[Event]) -> None:
        """Refuses an e-mail address that is not public yet, since no event can be erased."""
        named = {
            address: event
            for event in events
            if not isinstance(event, Genesis | Rotation | Attestation)
            for address in _addresses(encode_lines([event])) - self.public_addresses
        }
        known = _addresses(b"".join(lines for _, lines in self.stored.folded())) if named else ()
        if new := sorted(named.keys() - known):
            event = named[new[0]]
            about = named_in(event, Question)
            raise Refused(
                f"Nothing was recorded: the {type_of(event)}{f' {about!r}' if about else ''} holds "
                f"an e-mail address, and the log is public for ever. Take out {some(new)}, or if "
                "that is meant to be public, add --public-address ADDRESS for each.",
                code="private",
            )

    def _checked(
        self, events: Sequence[Event], brought: Sequence[Opening] = (), *, hide: bool = False
    ) -> Batch:
        """Makes the checks of a replay, so that nothing is signed that it would refuse."""
        first = self.state.size
        if first + len(events) > MAX_EVENTS:
            raise Refused(
                f"A ledger holds at most {MAX_EVENTS:,} events. Start a new one.", code="too-large"
            )
        chunks = []
        events, openings, kept = (
            hide_forecasts(events, first) if hide else (events, *as_blocks(brought))
        )
        page_starts = range(-first % PAGE or PAGE, len(events), PAGE)
        for start, stop in pairwise([0, *page_starts, len(events)]):
            lines = encode_lines(events[start:stop])
            chunks.append((first + start, stop - start, lines))
            if decode_quickly(lines) is None:
                raise _refusal(cause for _, cause in map(decode_line, split_lines(lines)) if cause)
        if (admitted := admit(self.state, events, openings)).faults:
            raise _refusal(cause for _, cause in sorted(admitted.faults.items()))
        assert not admitted.wrong_openings
        texts, self._texts = self._texts, []
        return Batch(admitted, chunks, texts, kept)


def _refusal(causes: Iterable[str]) -> Refused:
    return Refused.listing(Problem(cause, "", "inadmissible") for cause in causes)


def erasure_mark(state: State, words: str, by: str = "") -> bytes:
    """What a ledger file keeps of an erased address or text, so as to know it if it comes again."""
    return hashlib.sha256(f"{state.genesis.key}\n{by}\n{tidy(words)}".encode()).digest()


def _addresses(lines: bytes) -> set[str]:
    """JSON's escapes part words, as the line breaks and quotation marks that they stand for do."""
    return addresses_in(re.sub(r"\\(u....|.)", " ", lines.decode()))
