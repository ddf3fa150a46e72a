"""Prepares readings: of the calls that answers state, and those that the organiser gives."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, structs

from foreseal.intake.calls import contradicts, locate, locate_numbers, named_beside
from foreseal.intake.given import (
    CallOptions,
    GivenReading,
    Probabilities,
    forecast_cells,
    probability_cells,
)
from foreseal.intake.names import find_option, find_question
from foreseal.intake.quantities import value_text
from foreseal.intake.review import Review
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.rounds import find_round
from foreseal.schemas.errors import Refused, plural, some
from foreseal.schemas.frozen.judging import Call, Reading
from foreseal.schemas.frozen.replies import without_thoughts
from foreseal.schemas.frozen.scores import NO_ROUND
from foreseal.schemas.frozen.stated import completed, stated_call
from foreseal.schemas.results.events import Appended
from foreseal.scoring.frozen.counting import count_calls
from foreseal.scoring.frozen.questions import question_columns


class Read(Struct, frozen=True):
    """A reading, and the words that it will quote."""

    reading: Reading
    words: str | None

    def kept(self, draft: Draft) -> Reading:
        """The event, with its quote kept in the draft."""
        quote = self.words and draft.keep_text(self.words)
        return structs.replace(self.reading, call=structs.replace(self.reading.call, quote=quote))


def gist(call: Call) -> tuple[object, ...]:
    """What two readings share if they say the same."""
    return call.ppb, call.quantiles, call.winner, call.named, call.refusal


def find_answer(draft: Draft, question: str, forecaster: str, round: str | None = None) -> int:
    """The index of an answer. Without `round`: the one with no round, or else the only one."""
    state, answered = draft.state, draft.state.judging.answered
    id, name = find_question(state, question).id, draft.forecaster(forecaster)
    named = find_round(state, round or None)
    settled = named or (id, name, None) in answered
    rounds = [None if named == NO_ROUND else named] if settled else list(state.judging.rounds)
    found = [each for each in rounds if (id, name, each) in answered]
    if not found:
        where = f" in round {named!r}" if named else ""
        raise Refused(
            f"{name!r} has not answered {id!r}{where}; record the answer first", code="unknown-name"
        )
    if len(found) > 1:
        raise Refused(
            f"{name!r} answered {id!r} in several rounds; name one as the round: {some(found)}",
            code="ambiguous",
        )
    return answered[id, name, found[0]]


def add_stated(draft: Draft, texts: Mapping[int, str]) -> int:
    """Drafts the calls that these unread answers state in a fixed form, and says how many."""
    judging, found = draft.state.judging, []
    for at, text in texts.items():
        answer, wording = judging.answers[at], judging.wordings[at]
        unchanged = len(wording.options) == len(draft.state.questions[answer.question].options)
        if unchanged and (stated := stated_call(answer, text, wording)):
            reading = Reading(draft.recorded, at, answer.question, answer.forecaster, stated[0])
            found.append(Read(reading, stated[1]).kept(draft))
    draft.add(found)
    return len(found)


def stated_notices(count: int) -> tuple[str, ...]:
    """Says how many calls `add_stated` read, if it read any."""
    return (f"Read by code: {plural(count, 'stated call')}.",) * bool(count)


def add_readings(
    draft: Draft, offered: Iterable[tuple[int, GivenReading]], review: Review, *, imported: bool
) -> Appended:
    """Drafts the organiser's readings, by row, that the ledger does not have."""
    judging, fresh, duplicates = draft.state.judging, dict[tuple[int, str], Read](), 0
    for row, given in offered:
        with review.row(row):
            read = given_reading(draft, *given)
            key = read.reading.answer, read.reading.question
            old = judging.readings.get(key) or fresh.setdefault(key, read).reading
            # A row that a correction has replaced does not come back with the next import.
            if gist(old.call) != gist(read.reading.call) and not (
                imported and key in judging.reread
            ):
                raise Refused(
                    "This answer has been read otherwise: see `foreseal correct reading`.",
                    code="conflict",
                )
            duplicates += old is not read.reading
    rejected = review.conclude()
    draft.add([read.kept(draft) for read in fresh.values()])
    state, new = draft.state, (fresh[key].reading for key in sorted(fresh))
    calls = [each for each in new if each.call.ppb or each.call.quantiles or each.call.winner]
    questions = question_columns(state, list(state.questions), state.size)
    tally = count_calls(state, questions, calls, [()] * len(calls)).tally() if calls else None
    return Appended(draft.first, len(fresh), duplicates, forecasts=tally, rejected=rejected)


def given_reading(
    draft: Draft,
    question: str,
    forecaster: str,
    probabilities: Probabilities | None,
    said: CallOptions,
) -> Read:
    """The reading that the organiser gives, if the answer's own words bear it out."""
    winner, refusal, quote = said.get("winner"), said.get("refusal", False), said.get("quote")
    if [probabilities is not None or bool(winner), refusal, said.get("no_call")].count(True) != 1:
        raise Refused("Give probabilities, --winner or both; or else --refusal, or --no-call.")
    index = find_answer(draft, question, forecaster, said.get("round"))
    answer = draft.state.judging.answers[index]
    called = find_question(draft.state, said.get("on") or answer.question)
    if (whole := draft.stored.text(answer.text)) is None:
        raise Refused("The answer's text is erased or withheld, so it cannot be read.")
    quantity = called.quantity if called.quantity and called.quantity.levels else None
    if quantity and (winner or (probabilities is not None and not quote)):
        raise Refused(
            f"{called.id!r} asks for quantiles. Give a value for each level, and the answer's "
            "words with --quote."
        )
    text = without_thoughts(whole)
    call, span = Call(refusal=refusal), locate(text, quote) if quote else None
    picked = find_option(called, winner) if winner else None
    if picked is not None and not span and called.options[picked] not in text:
        raise Refused(
            f"The answer does not say {called.options[picked]!r}. Give its words with --quote."
        )
    if quantity and probabilities is not None:
        values = sorted(forecast_cells(called, probabilities).items())
        call = Call(quantiles=tuple(value_text(v, quantity.type) for _, v in values), yields=True)
    elif probabilities is not None:
        cells = probability_cells(called, probabilities, percent=said.get("percent", False))
        ppb, rest = completed(called.options, cells)
        named = {called.options[at]: value for at, value in cells.items()}
        if span and contradicts(text, span, named, called.options):
            raise Refused(
                f"The quote {text[slice(*span)][:80]!r} states other figures, or options. Give its "
                "figures for the options that it names, or quote only the words of the call.",
                code="conflict",
            )
        call = Call(ppb, rest=rest, yields=True, named=named_beside(ppb, called.options, picked))
        span = span or locate_numbers(text, list(cells.values()))
    elif picked is not None:
        call, span = (
            Call(winner=called.options[picked]),
            span or locate(text, called.options[picked]),
        )
    call = structs.replace(call, at=span[0] if span else None)
    reading = Reading(draft.recorded, index, called.id, answer.forecaster, call)
    return Read(reading, whole[slice(*span)] if span else None)
