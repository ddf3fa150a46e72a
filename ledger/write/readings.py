"""The maintainer's readings of answers."""

from typing import TypedDict, Unpack

from msgspec import structs

from foreseal.intake.calls import completed, locate, locate_numbers
from foreseal.intake.given import Probabilities, probability_cells
from foreseal.intake.names import find_option, find_question
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.judging import find_answer
from foreseal.ledger.write.correcting import correct
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.changes import Change
from foreseal.schemas.frozen.judging import Call, Reading, ReplaceReading
from foreseal.schemas.frozen.reasoning import OVERALL
from foreseal.schemas.results.boards import Corrected
from foreseal.schemas.results.events import Appended


class Said(TypedDict, total=False):
    """What the answer says, where it gives no probabilities, and where it says it."""

    winner: str | None
    refusal: bool
    # It neither calls the race nor refuses, as with "It depends".
    no_call: bool
    # The answer's words. Without them, the numbers or the winner's name must be in the answer.
    quote: str | None
    # The question that is called, if not the one that was answered.
    on: str | None
    percent: bool


def reading(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    probabilities: Probabilities | None = None,
    **said: Unpack[Said],
) -> Appended:
    """Records the call in an answer. With probabilities, it is that forecaster's forecast."""
    with as_ledger(ledger).writing() as draft:
        read, words = _read(draft, question, forecaster, probabilities, said)
        if old := draft.state.judging.readings.get((read.answer, read.question)):
            if _gist(old.call) != _gist(read.call):
                raise Refused(
                    "This answer has been read otherwise: see `foreseal correct reading`.",
                    code="conflict",
                )
            return Appended(draft.first, 0, duplicates=1)
        draft.add([structs.replace(read, call=_quoting(draft, read.call, words))])
        return Appended(draft.first, 1)


def correct_reading(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    probabilities: Probabilities | None = None,
    *,
    reason: str,
    dry_run: bool = False,
    **said: Unpack[Said],
) -> Corrected:
    """Replaces a reading. A dry run shows the board that it bears on."""

    def change(draft: Draft) -> Change | None:
        read, words = _read(draft, question, forecaster, probabilities, said)
        if not (old := draft.state.judging.readings.get((read.answer, read.question))):
            raise Refused("This answer has not been read yet: see `foreseal reading`.")
        if (_gist(old.call), old.call.at) == (_gist(read.call), read.call.at):
            return None
        call = _quoting(draft, read.call, words)
        return ReplaceReading(read.answer, read.question, read.forecaster, call)

    return correct(ledger, change, reason, dry_run, first=OVERALL)


def _read(
    draft: Draft, question: str, forecaster: str, probabilities: Probabilities | None, said: Said
) -> tuple[Reading, str | None]:
    """The reading without its quote, and the words to quote."""
    winner, refusal, quote = said.get("winner"), said.get("refusal", False), said.get("quote")
    if [probabilities is not None, bool(winner), refusal, said.get("no_call")].count(True) != 1:
        raise Refused("Give exactly one of: probabilities, --winner, --refusal and --no-call.")
    index = find_answer(draft, question, forecaster)
    answer = draft.state.judging.answers[index]
    race = find_question(draft.state, said.get("on") or answer.question)
    if (text := draft.stored.text(answer.text)) is None:
        raise Refused("The answer's text is erased or withheld, so it cannot be read.")
    call, span = Call(refusal=refusal), locate(text, quote) if quote else None
    if probabilities is not None:
        cells = probability_cells(race, probabilities, percent=said.get("percent", False))
        ppb, rest = completed(race, cells)
        call, span = Call(ppb, rest=rest), span or locate_numbers(text, list(cells.values()))
    elif winner:
        option = race.options[find_option(race, winner)]
        if not span and option not in text:
            raise Refused(f"The answer does not say {option!r}. Give its words with --quote.")
        call, span = Call(winner=option), span or locate(text, option)
    call = structs.replace(call, at=span[0] if span else None)
    words = text[slice(*span)] if span else None
    return Reading(draft.recorded, index, race.id, answer.forecaster, call), words


def _quoting(draft: Draft, call: Call, words: str | None) -> Call:
    return structs.replace(call, quote=words and draft.keep_text(words))


def _gist(call: Call) -> tuple[object, ...]:
    return call.ppb, call.winner, call.refusal
