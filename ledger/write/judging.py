"""Records a benchmark by hand: answers, judges and readings, and the corrections to them."""

from pathlib import Path
from typing import TypedDict, Unpack

from msgspec import Struct, structs

from foreseal.intake.calls import completed, contradicts, locate, locate_numbers
from foreseal.intake.given import GivenAnswer, Probabilities, probability_cells
from foreseal.intake.names import find_judge, find_option, find_question, judge_named
from foreseal.intake.numbers import parse_mark
from foreseal.intake.review import Review
from foreseal.intake.times import TimeArg, parse_time
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.judging import add_answers, find_answer
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.durable import PRIVATE, PRIVATE_FOLDER
from foreseal.ledger.storage.keyring import home
from foreseal.ledger.write.correcting import correct
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen import judging
from foreseal.schemas.frozen.changes import Change
from foreseal.schemas.frozen.prompts import request_hash
from foreseal.schemas.frozen.scores import OVERALL
from foreseal.schemas.frozen.times import NOT_A_TIME
from foreseal.schemas.results.boards import Corrected
from foreseal.schemas.results.events import Appended


def answer(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    text: str,
    *,
    made: TimeArg | None = None,
    refused: bool = False,
    language: str | None = None,
    family: str | None = None,
    late: bool = False,
    id_case: IdCase = "refuse",
) -> Appended:
    """Records an answer. A new forecaster is a model, of `family` if that is given."""
    with as_ledger(ledger).writing() as draft:
        rules = draft.state.rules
        instant = NOT_A_TIME if made is None else parse_time(made, "made", rules, draft.now)
        offer = GivenAnswer(question, forecaster, text, instant, refused, language, family)
        return add_answers(draft, {0: offer}, Review(), late=late, id_case=id_case)


class Definition(Struct, frozen=True):
    """A judge as its file gives it. `key_env` names a variable, and never enters the ledger."""

    name: str
    family: str | None = None
    invented: bool = False
    method: judging.JudgeMethod | None = None
    key_env: str | None = None


def register_judge(ledger: LedgerArg, judge: Definition, *, dry_run: bool = False) -> Appended:
    """Fixes a judge, from `load_judge`, before it rates. Another prompt is another judge."""
    with as_ledger(ledger).writing(dry_run=dry_run) as draft:
        known, method = judge_named(draft.state, judge.name), judge.method
        # A judge keeps the protocol that it began with, whichever release reads its file.
        if known and known.method and method:
            method = structs.replace(method, protocol=known.method.protocol)
        event = judging.Judge(draft.recorded, judge.name, judge.family, judge.invented, method)
        if known and structs.replace(known, recorded=draft.recorded) != event:
            raise Refused(
                f"The judge {known.name!r} is already registered otherwise, and a judge is fixed. "
                "Give the new one another name; `foreseal correct judge` can retire the old.",
                code="conflict",
            )
        draft.add([] if known else [event])
    if judge.method and not dry_run:
        path = key_variable_file(judge.name, judge.method)
        durable.make_folder(path.parent, mode=PRIVATE_FOLDER)
        durable.replace(path, (judge.key_env or "").encode(), mode=PRIVATE)
    return Appended(draft.first, int(not known), duplicates=int(bool(known)))


def key_variable_file(name: str, method: judging.JudgeMethod) -> Path:
    """Where this machine notes which variable holds a judge's key. No ledger gets to say."""
    return home() / "judges" / request_hash(f"{name}\n{method.settings.endpoint}".encode())


def correct_rating(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    judge: str,
    *,
    specificity: int | None = None,
    grounding: int | None = None,
    calibration: int | None = None,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Replaces the marks that are given. The board says how many ratings were replaced."""
    given = zip(judging.AXES, (specificity, grounding, calibration), strict=True)
    new = {axis: parse_mark(value, axis) for axis, value in given if value is not None}
    if not new:
        raise Refused("Say what to change: --specificity, --grounding or --calibration.")

    def change(draft: Draft) -> Change | None:
        index, name = find_answer(draft, question, forecaster), find_judge(draft.state, judge).name
        old = draft.state.judging.ratings.get((index, name))
        if not old or not old.marks:
            raise Refused(f"{name!r} has not rated this answer, so there is nothing to correct.")
        marks = structs.replace(old.marks, **new)
        replacement = judging.ReplaceRating(index, old.question, old.forecaster, name, marks)
        return None if marks == old.marks else replacement

    return correct(ledger, change, reason, dry_run, first=OVERALL)


def retire_judge(
    ledger: LedgerArg, judge: str, *, restore: bool = False, reason: str, dry_run: bool = False
) -> Corrected:
    """Takes a judge off the panel, or with `restore` puts it back."""

    def change(draft: Draft) -> Change | None:
        name = find_judge(draft.state, judge).name
        retired = name in draft.state.judging.retired
        return judging.RetireJudge(name, not restore) if retired == restore else None

    return correct(ledger, change, reason, dry_run, first=OVERALL)


class CallOptions(TypedDict, total=False):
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
    **said: Unpack[CallOptions],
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
    **said: Unpack[CallOptions],
) -> Corrected:
    """Replaces a reading. A dry run shows the board that it bears on."""

    def change(draft: Draft) -> Change | None:
        read, words = _read(draft, question, forecaster, probabilities, said)
        if not (old := draft.state.judging.readings.get((read.answer, read.question))):
            raise Refused("This answer has not been read yet: see `foreseal reading`.")
        if (_gist(old.call), old.call.at) == (_gist(read.call), read.call.at):
            return None
        call = _quoting(draft, read.call, words)
        return judging.ReplaceReading(read.answer, read.question, read.forecaster, call)

    return correct(ledger, change, reason, dry_run, first=OVERALL)


def _read(
    draft: Draft,
    question: str,
    forecaster: str,
    probabilities: Probabilities | None,
    said: CallOptions,
) -> tuple[judging.Reading, str | None]:
    """The reading without its quote, and the words to quote."""
    winner, refusal, quote = said.get("winner"), said.get("refusal", False), said.get("quote")
    if [probabilities is not None, bool(winner), refusal, said.get("no_call")].count(True) != 1:
        raise Refused("Give exactly one of: probabilities, --winner, --refusal and --no-call.")
    index = find_answer(draft, question, forecaster)
    answer = draft.state.judging.answers[index]
    race = find_question(draft.state, said.get("on") or answer.question)
    if (text := draft.stored.text(answer.text)) is None:
        raise Refused("The answer's text is erased or withheld, so it cannot be read.")
    if race.quantity and race.quantity.levels and (winner or probabilities is not None):
        raise Refused(f"{race.id!r} asks for quantiles. Record them with `foreseal forecast`.")
    call, span = judging.Call(refusal=refusal), locate(text, quote) if quote else None
    if probabilities is not None:
        cells = probability_cells(race, probabilities, percent=said.get("percent", False))
        ppb, rest = completed(race, cells)
        named = {race.options[at]: value for at, value in cells.items()}
        if span and contradicts(text, span, named, race.options):
            raise Refused(
                f"The quote {text[slice(*span)][:80]!r} states other figures, or options. Give its "
                "figures for the options that it names, or quote only the words of the call.",
                code="conflict",
            )
        call, span = (
            judging.Call(ppb, rest=rest),
            span or locate_numbers(text, list(cells.values())),
        )
    elif winner:
        option = race.options[find_option(race, winner)]
        if not span and option not in text:
            raise Refused(f"The answer does not say {option!r}. Give its words with --quote.")
        call, span = judging.Call(winner=option), span or locate(text, option)
    call = structs.replace(call, at=span[0] if span else None)
    words = text[slice(*span)] if span else None
    return judging.Reading(draft.recorded, index, race.id, answer.forecaster, call), words


def _quoting(draft: Draft, call: judging.Call, words: str | None) -> judging.Call:
    return structs.replace(call, quote=words and draft.keep_text(words))


def _gist(call: judging.Call) -> tuple[object, ...]:
    return call.ppb, call.winner, call.refusal
