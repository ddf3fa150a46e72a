"""`join` and `Entrant`: forecast in a contest from one's own machine, and sign what is sent."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import structs

from foreseal.entrant import keys
from foreseal.entrant.entries import Said, checked_entries
from foreseal.entrant.keyholder import Entered, Keyholder
from foreseal.intake import given
from foreseal.intake.links import parse_link
from foreseal.intake.names import find_question
from foreseal.intake.review import Review
from foreseal.ledger.evidence.receipts import write_receipt
from foreseal.ledger.prepare.screening import Policy
from foreseal.ledger.storage.source import PathArg
from foreseal.report.words.forecasts import said_words
from foreseal.schemas.errors import ForesealError, Invalid, Refused, plural, some
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.messages import Selection
from foreseal.schemas.progress import advance
from foreseal.schemas.results.entrants import OpenQuestion, OpenQuestions, SentEntries, SentEntry
from foreseal.schemas.state import State

if TYPE_CHECKING:
    from foreseal.intake.files.mapping import MappingArg
    from foreseal.ledger.write.importing import Tables

_AT_ONCE = 16


def join(link: str, *, name: str | None = None) -> "Entrant":
    """Takes up an invitation with a new key, or takes the key from a personal link, and keeps it.

    `name` is shown on the boards, unless the organiser has given one. Repeating it is harmless.
    """
    found = parse_link(link)
    personal = keys.key_for(found) if found.secret else found
    entrant = Entrant(str(personal))
    if found.secret:
        entrant._holder.enrol(found.secret, name)
    entrant.key_file = entrant._holder.keep_key()
    return entrant


class Entrant:
    """One forecaster's side of a contest. `address` is the contest's, or a personal link.

    Every receipt is checked against the log's key from the invitation, and saved in `folder`.
    `personal_link` holds the private key: it opens the entrant's page, and serves another machine.
    `key_file` is where `join` has just saved that link.
    """

    def __init__(self, address: str, *, forecaster: str | None = None) -> None:
        self._holder = holder = Keyholder(address, forecaster)
        self.address, self.personal_link = holder.link.base, str(holder.link)
        self.folder = holder.saved.folder
        self.key_file: Path | None = None
        self._questions: State | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._holder.server.close()

    @property
    def forecaster(self) -> str:
        """The id under which the key is enrolled."""
        return self._holder.forecaster

    @property
    def name(self) -> str | None:
        """The name on the boards, if there is one."""
        return self._holder.name

    def questions(self) -> OpenQuestions:
        """The open questions. Until it is called again, forecasts are signed on these wordings."""
        state, standing = self._fetch(), self._standing()

        def row(asked: Question) -> OpenQuestion:
            own, quantity = standing.get(asked.id), asked.quantity
            stands = own and (own.entry.ppb or own.entry.quantiles)
            return OpenQuestion(
                *(asked.id, asked.title, asked.criteria, asked.closes),
                type=quantity.type if quantity else "choice",
                options=asked.options,
                levels=tuple(level / CERTAIN for level in (quantity.levels if quantity else ())),
                unit=quantity.unit if quantity else None,
                standing=said_words(own.entry, asked) if own and stands else None,
            )

        return OpenQuestions(self.forecaster, tuple(map(row, state.questions.values())))

    def submit(
        self,
        question: str,
        probabilities: given.Probabilities,
        *,
        rationale: str | None = None,
        percent: bool = False,
        cdf: bool = False,
        normalise: bool = False,
        receipt: PathArg | None = None,
    ) -> SentEntries:
        """Sends a forecast, given as to `foreseal.forecast`, unless the same one stands, signed.

        `receipt` is a file for a second copy of its receipt.
        """
        state, asked = self._open(question)
        cells = given.forecast_cells(asked, probabilities, percent=percent, cdf=cdf)
        return self._send_one(state, asked, cells, rationale, Policy(normalise), receipt)

    def withdraw(self, question: str, *, receipt: PathArg | None = None) -> SentEntries:
        """Ends the standing forecast. The days on which it stood are still scored."""
        return self._send_one(*self._open(question), None, None, Policy(), receipt)

    def submit_files(
        self,
        files: "Tables",
        *,
        mapping: "MappingArg" = None,
        percent: bool = False,
        normalise: bool = False,
    ) -> SentEntries:
        """Sends the forecasts in files or frames, read as an import's are, if all are sound."""
        from foreseal.entrant.files import forecasts_from

        state, now = self._questions or self._fetch(), self._holder.server.now()
        rows, review, notices = forecasts_from(files, state, now, mapping, percent=percent)
        said = checked_entries(state, rows, review, now, Policy(normalise, imported=True))
        return structs.replace(self._result(self._send(state, said)), notices=tuple(notices))

    def history(self) -> SentEntries:
        """All that the log has under this forecaster's id. It saves any receipt that is lacking.

        Raises Invalid if the server no longer lists an entry whose receipt is saved.
        """
        saved = list(self._holder.saved.entries(self.forecaster))
        found = list(self._holder.entries(Selection(receipts=True)))
        listed = {own.path for own in found}
        if dropped := [path.name for path in saved if path not in listed]:
            raise Invalid(
                f"{self.address} no longer lists {plural(len(dropped), 'event')} whose receipt you "
                f"have: {some(dropped)}, in {self.folder}. Keep that folder, and tell the "
                "organiser. To list the rest, move those files to a safe place.",
                code="wrong-log",
            )
        return self._result([(own, False) for own in found])

    def _fetch(self) -> State:
        self._questions = self._holder.open_questions()
        return self._questions

    def _open(self, typed: str) -> tuple[State, Question]:
        """A question as it was last read. One that is new since then changes no other's wording."""
        if self._questions:
            with suppress(Refused):
                return self._questions, find_question(self._questions, typed)
        state = self._holder.open_questions()
        self._questions = self._questions or state
        return state, find_question(
            state, typed, "only an open question takes forecasts, and it may have closed"
        )

    def _standing(self, question: str = "", *, receipts: bool = False) -> dict[str, Entered]:
        chosen = Selection(question=question, latest=True, receipts=receipts)
        return {own.entry.question: own for own in self._holder.entries(chosen)}

    def _send_one(
        self,
        state: State,
        asked: Question,
        cells: Mapping[int, float] | None,
        rationale: str | None,
        policy: Policy,
        receipt: PathArg | None,
    ) -> SentEntries:
        now = self._holder.server.now()
        row = given.one_entry(state, asked, "", cells, now, rationale)
        ((own, _),) = sent = self._send(state, checked_entries(state, row, Review(), now, policy))
        if receipt is not None and (
            held := own.receipt or self._standing(asked.id, receipts=True)[asked.id].receipt
        ):
            write_receipt(held, Path(receipt))
        return self._result(sent)

    def _send(self, state: State, entries: Sequence[Said]) -> list[tuple[Entered, bool]]:
        """Each entry as the log has it, and whether it is new there."""
        holder, only = self._holder, entries[0].question if len(entries) == 1 else ""
        standing = self._standing(only)
        signed = {own.said for own in standing.values() if own.entry.signature}
        same = {said.question for said in entries if said in signed}
        if not all(standing[id].path.exists() for id in same):
            standing = self._standing(only, receipts=True)

        def send(said: Said) -> tuple[Entered, bool] | Refused:
            if said.question in same:
                return standing[said.question], False
            try:
                return holder.send(said, state), True
            except Refused as refusal:
                return refusal

        sent, problems, pool = [], [], ThreadPoolExecutor(_AT_ONCE)
        try:
            for done, (said, result) in enumerate(
                zip(entries, pool.map(send, entries), strict=True), 1
            ):
                advance("Sending forecasts", done, len(entries))
                if not isinstance(result, Refused):
                    sent.append(result)
                elif only:
                    raise result
                else:
                    problems.append(result.at(said.question))
        finally:
            pool.shutdown(cancel_futures=True)
        if problems:
            told = (
                f"The log has {len(sent):,} of {plural(len(entries), 'forecast')}, and not these:"
            )
            raise ForesealError(told, problems, "bad-rows")
        return sent

    def _result(self, found: Sequence[tuple[Entered, bool]]) -> SentEntries:
        rows = (
            SentEntry(
                index=at,
                question=entry.question,
                title=asked.title,
                recorded=entry.recorded,
                status=status,
                said=said_words(entry, asked),
                probabilities=tuple(share / CERTAIN for share in entry.ppb),
                quantiles=tuple(whole / 10 ** (entry.decimals or 0) for whole in entry.quantiles),
                rationale=rationale,
                signed=entry.signature is not None,
                new=new,
                receipt=str(path),
            )
            for (at, entry, rationale, status, asked, _, path), new in found
        )
        return SentEntries(self.forecaster, tuple(rows))
