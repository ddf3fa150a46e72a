"""Decides, one by one, which of the entries that entrants sent a commit takes."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from foreseal.intake.numbers import SUM_TOLERANCE
from foreseal.ledger.admission.admit import admit
from foreseal.ledger.admission.hidden import Openings
from foreseal.ledger.log.keys import entrant_point
from foreseal.ledger.log.signing import entry_message, is_signed, terms_of
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.entry_index import EntryIndex
from foreseal.ledger.prepare.questions import status_for_entry
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.codec import line_of
from foreseal.schemas.frozen.events import Entry, Forecast, Withdrawal
from foreseal.schemas.frozen.fields import CERTAIN, Text, text_hash
from foreseal.schemas.frozen.openings import Opening, signed_commitments
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, micros
from foreseal.schemas.messages import Submission
from foreseal.schemas.state import State

_point = lru_cache(1 << 16)(entrant_point)


class SignedEntry(NamedTuple):
    """What a submission comes to: an entry, and what lies beside it. The opening has index 0."""

    entry: Entry
    opening: Opening | None
    text: Text | None

    def message(self, terms: str) -> bytes:
        """What its forecaster signs."""
        return entry_message(terms, line_of(self.entry))


def signed_entry(sent: Submission, recorded: str) -> SignedEntry:
    """The entry that a submission asks for. Its hashes are made here, so they cannot be wrong."""
    about, why = (recorded, sent.question, sent.forecaster, sent.made), sent.rationale
    if sent.withdraw:
        if sent.ppb or sent.quantiles or sent.decimals or sent.salt or why:
            raise Refused("A withdrawal has no values, salt or rationale. Leave them out.")
        return SignedEntry(Withdrawal(*about, signature=sent.signature), None, None)
    text = Text(text_hash(why.salt, why.text), why.salt, why.text) if why else None
    entry = Forecast(*about, rationale=text.hash if text else None, signature=sent.signature)
    if sent.salt is None:
        values = structs.replace(
            entry, ppb=sent.ppb, quantiles=sent.quantiles, decimals=sent.decimals
        )
        return SignedEntry(values, None, text)
    opening = Opening(0, sent.salt, *about[1:3], sent.ppb, sent.quantiles, sent.decimals)
    return SignedEntry(
        structs.replace(entry, commitment=signed_commitments([opening])[0]), opening, text
    )


_terms = lru_cache(1 << 14)(terms_of)


def terms_in(state: State, question: str | None = None) -> str:
    """What a signature is tied to: the log, and for an entry its question as it now stands."""
    return _terms(state.genesis, state.versions[question] if question else ())


def add_submissions(
    draft: Draft, offered: Mapping[int, Submission], known: EntryIndex, spend: Callable[[str], None]
) -> dict[int, int | Refused]:
    """Drafts each sound entry. Gives, under its own key, its index or why it was refused.

    One that the log has already gives that index. `spend` refuses a forecaster who sent too many.
    """
    screen, results = _Screen(draft, known, spend), dict[int, int | Refused]()
    taken, twins = dict[int, SignedEntry](), dict[int, int]()
    first_with: dict[Entry, int] = {}
    for at, submission in offered.items():
        try:
            found = signed_entry(submission, draft.recorded)
            if found.entry in first_with:
                twins[at] = first_with[found.entry]
            elif (index := screen.earlier(found.entry)) is not None:
                results[at] = index
            else:
                screen.check_alone(submission, found)
                taken[at], first_with[found.entry] = found, at
        except Refused as refusal:
            results[at] = refusal
    unfit = dict(_inadmissible(draft.state, taken))
    for at, found in list(taken.items()):
        try:
            if at in unfit:
                raise Refused(f"Nothing was recorded: {unfit[at]}. Mend that, and send it again.")
            screen.take(found)
        except Refused as refusal:
            results[at] = refusal
            del taken[at]
    first, kept = draft.state.size, taken.values()
    results |= {at: index for index, at in enumerate(taken, first)}
    draft.add_signed(
        [s.entry for s in kept], _openings(kept, first), [s.text for s in kept if s.text]
    )
    return results | {at: results[first] for at, first in twins.items()}


def _openings(entries: Iterable[SignedEntry], first: int) -> list[Opening]:
    """The openings of entries that lie in the log from an index on."""
    return [structs.replace(s.opening, index=i) for i, s in enumerate(entries, first) if s.opening]


def _inadmissible(state: State, taken: Mapping[int, SignedEntry]) -> Iterator[tuple[int, str]]:
    """Tries the entries on a spare state, since one that the draft refused would end it for all."""
    if taken:
        found = _openings(taken.values(), state.size)
        entries, keys = [s.entry for s in taken.values()], list(taken)
        tried = admit(structs.replace(state), entries, Openings(found, [""] * len(found)))
        for index, cause in (tried.faults | tried.wrong_openings).items():
            yield keys[index - state.size], cause


class _Screen:
    """The checks of one commit. Until the signature holds, none tells more than is public."""

    def __init__(self, draft: Draft, known: EntryIndex, spend: Callable[[str], None]) -> None:
        self._draft, self._state, self._known, self._spend = draft, draft.state, known, spend
        # Of the entries that have passed: each stream's last `made`, and the rationales' hashes.
        self._made: dict[tuple[str, str], int] = {}
        self._texts: set[str] = set()

    def earlier(self, entry: Entry) -> int | None:
        """The index of this very entry, if the log has it."""
        index = self._with_same_time(entry)
        found = None if index is None else self._draft.stored.event(index)
        same = found and structs.replace(found, recorded=entry.recorded) == entry
        return index if same else None

    def check_alone(self, sent: Submission, found: SignedEntry) -> None:
        """Refuses an entry that its forecaster did not sign, or that does not fit its question."""
        self._check_signed(sent, found)
        self._check_time(sent)
        if not sent.withdraw:
            self._check_values(sent)

    def take(self, found: SignedEntry) -> None:
        """Refuses an entry that cannot follow those before it, or else counts it among them."""
        entry, text = found.entry, found.text
        key, made = (entry.forecaster, entry.question), micros(entry.made)
        stream = self._stream(entry)
        last = self._made.get(key, stream[-1].made if stream else None)
        # A clock that was set back reaches its times again, and `verify` fails a repeated one.
        if last is not None and (made <= last or self._with_same_time(entry) is not None):
            raise Refused(
                "You have sent an entry on this question that was signed as late as this one, or "
                "later. If you still mean this one, sign it anew.",
                code="conflict",
            )
        if last is None and isinstance(entry, Withdrawal):
            raise Refused("You have no forecast on this question, so there is none to withdraw.")
        if text:
            used = text.hash in self._texts or text.hash in self._state.erased
            if used or self._draft.stored.text(text.hash) is not None:
                raise Refused("This rationale has been sent with this salt. Make a new salt.")
        self._spend(entry.forecaster)
        self._made[key] = made
        self._texts.update(entry.text_hashes())

    def _with_same_time(self, entry: Entry) -> int | None:
        """The index of the signed entry in this one's stream that has the same `made`, if any."""
        stream, keys = self._stream(entry), self._state.enrolments.get(entry.forecaster)
        if not (stream and keys):
            return None
        # `made` rises from the first enrolment on, and afresh from each correction of the clock.
        starts = [max(keys[0][0], reset.index) for reset in self._state.clock_resets]
        cuts = [bisect_left(stream, (index,)) for index in (keys[0][0], *starts)]
        made = micros(entry.made)
        for start, stop in pairwise([*cuts, len(stream)]):
            at = bisect_left(stream, made, start, stop, key=self._as_signed)
            if at < stop and self._as_signed(stream[at]) == made:
                return stream[at].index
        return None

    def _as_signed(self, row: EntryIndex.Row) -> int:
        """An entry's own `made`. A correction of the clock moves the one by which it is indexed."""
        moved = any(reset.first <= row.index < reset.index for reset in self._state.clock_resets)
        found = self._draft.stored.event(row.index) if moved else None
        return micros(found.made) if isinstance(found, Entry) else row.made

    def _stream(self, entry: Entry) -> list[EntryIndex.Row]:
        who = self._state.forecaster_ids.numbers.get(entry.forecaster)
        question = self._state.question_ids.numbers.get(entry.question, -1)
        return [] if who is None else self._known.by(who).get(question, [])

    def _check_signed(self, sent: Submission, found: SignedEntry) -> None:
        state, asked = self._state, self._state.questions.get(sent.question)
        if not asked or status_for_entry(state, asked.id, self._draft.recorded) == "upcoming":
            raise Refused(
                f"No question {sent.question!r} is open here. Fetch the questions again.",
                code="unknown-name",
            )
        if sent.terms != terms_in(state, asked.id):
            raise Refused(
                "This was signed for another wording of the question, or for another contest. "
                "Read the question again, then send your forecast anew.",
                code="changed",
            )
        keys = state.enrolments.get(sent.forecaster)
        if not (keys and is_signed(_point(keys[-1][1]), sent.signature, found.message(sent.terms))):
            raise Refused(
                "The signature is not that of this forecaster's key, on this entry. If you have "
                "joined again since, use your newer personal link, or else ask for an invitation.",
                code="bad-signature",
            )
        if not sent.withdraw and bool(sent.salt) != bool(state.rules.reveal):
            needs = "is hidden, and needs a salt" if state.rules.reveal else "takes no salt"
            raise Refused(
                f"By the rules as they now stand, a forecast {needs}. Send it anew.", code="changed"
            )

    def _check_time(self, sent: Submission) -> None:
        now = self._draft.recorded
        if (status := status_for_entry(self._state, sent.question, now)) != "open":
            closes = self._state.questions[sent.question].closes
            why = f"closed at {brief(closes)}" if closes and status == "closed" else "is decided"
            raise Refused(
                f"Too late to count, and not recorded: the question {why}, and it is now "
                f"{brief(now)}. What you sent before stands.",
                code="late",
            )
        if micros(sent.made) == NOT_A_TIME or sent.made > now:
            raise Refused(
                f"`made` must be a time no later than the server's, which is {now}. Take it from "
                "v1/contest, and sign again.",
                code="clock",
            )

    def _check_values(self, sent: Submission) -> None:
        asked = self._state.questions[sent.question]
        if not asked.width:
            raise Refused(f"{asked.id!r} is answered in words, which this server does not take.")
        name, given = ("ppb", sent.ppb) if asked.options else ("quantiles", sent.quantiles)
        if len(given) != asked.width:
            raise Refused(f"{asked.id!r} takes {asked.width} numbers as `{name}`. Give them all.")
        if asked.options and abs(sum(given) - CERTAIN) > SUM_TOLERANCE * len(given):
            raise Refused(f"The probabilities add up to {sum(given) / CERTAIN:g}. Make that 1.")
