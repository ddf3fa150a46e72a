"""Records a benchmark by hand: answers, judges and readings, and the corrections to them."""

from pathlib import Path
from typing import Unpack

from msgspec import Struct, structs

from foreseal.intake.given import CallOptions, GivenAnswer, Probabilities
from foreseal.intake.names import find_judge, judge_named
from foreseal.intake.numbers import parse_mark
from foreseal.intake.review import Review
from foreseal.intake.times import TimeArg, parse_time
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.judging import add_answers
from foreseal.ledger.prepare.readings import add_readings, find_answer, gist, given_reading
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
    round: str | None = None,
    made: TimeArg | None = None,
    refused: bool = False,
    language: str | None = None,
    family: str | None = None,
    late: bool = False,
    id_case: IdCase = "refuse",
) -> Appended:
    """Records an answer, and any call that it states. A new forecaster is a model of `family`."""
    with as_ledger(ledger).writing() as draft:
        rules = draft.state.rules
        instant = NOT_A_TIME if made is None else parse_time(made, "made", rules, draft.now)
        offer = GivenAnswer(
            question, forecaster, text, instant, refused, language, family, round=round
        )
        return add_answers(draft, {0: offer}, Review(), late=late, id_case=id_case)


class Definition(Struct, frozen=True):
    """A judge as its file gives it. `key_env` names a variable, and never enters the ledger."""

    name: str
    family: str | None = None
    invented: bool = False
    method: judging.JudgeMethod | None = None
    key_env: str | None = None


def register_judge(ledger: LedgerArg, judge: Definition, *, dry_run: bool = False) -> Appended:
    """Registers a judge, from `load_judge`. Once it has rated, another prompt is another judge."""
    with as_ledger(ledger).writing(dry_run=dry_run) as draft:
        known, method = judge_named(draft.state, judge.name), judge.method
        # A judge keeps the protocol that it began with, whichever release reads its file.
        fixed = known and known.name in draft.state.judging.fixed
        if fixed and known and known.method and method:
            method = structs.replace(method, protocol=known.method.protocol)
        event = judging.Judge(draft.recorded, judge.name, judge.family, judge.invented, method)
        same = bool(known and structs.replace(known, recorded=draft.recorded) == event)
        if known and not same and (fixed or known.name != judge.name):
            raise Refused(
                f"The judge {known.name!r} is already registered otherwise, and is fixed. "
                "Give the new one another name; `foreseal correct judge` can retire the old.",
                code="conflict",
            )
        draft.add([] if same else [event])
    if judge.method and not dry_run:
        path = key_variable_file(judge.name, judge.method)
        durable.make_folder(path.parent, mode=PRIVATE_FOLDER)
        durable.replace(path, (judge.key_env or "").encode(), mode=PRIVATE)
    return Appended(draft.first, int(not same), duplicates=int(same))


def key_variable_file(name: str, method: judging.JudgeMethod) -> Path:
    """Where this machine notes which variable holds a judge's key. No ledger gets to say."""
    return home() / "judges" / request_hash(f"{name}\n{method.settings.endpoint}".encode())


def correct_rating(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    judge: str,
    *,
    round: str | None = None,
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
        index = find_answer(draft, question, forecaster, round)
        name = find_judge(draft.state, judge).name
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


def reading(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    probabilities: Probabilities | None = None,
    **said: Unpack[CallOptions],
) -> Appended:
    """Records the call in an answer. With probabilities, it is that forecaster's forecast."""
    with as_ledger(ledger).writing() as draft:
        given = question, forecaster, probabilities, said
        return add_readings(draft, [(0, given)], Review(), imported=False)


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
        read = given_reading(draft, question, forecaster, probabilities, said)
        new = read.reading
        if not (old := draft.state.judging.readings.get((new.answer, new.question))):
            raise Refused("This answer has not been read yet: see `foreseal reading`.")
        if (gist(old.call), old.call.at) == (gist(new.call), new.call.at):
            return None
        call = read.kept(draft).call
        return judging.ReplaceReading(new.answer, new.question, new.forecaster, call)

    return correct(ledger, change, reason, dry_run, first=OVERALL)
