"""Records answers in words and the judges who rate them, and corrects their ratings."""

from pathlib import Path

from msgspec import Struct, structs

from foreseal.intake.given import GivenAnswer
from foreseal.intake.names import find_judge, judge_named
from foreseal.intake.numbers import parse_mark
from foreseal.intake.review import Review
from foreseal.intake.times import TimeArg, parse_time
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.judging import add_answers, find_answer
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.durable import PRIVATE
from foreseal.ledger.storage.keyring import home
from foreseal.ledger.write.correcting import correct
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.changes import Change
from foreseal.schemas.frozen.judging import AXES, Judge, JudgeMethod, ReplaceRating, RetireJudge
from foreseal.schemas.frozen.prompts import request_hash
from foreseal.schemas.frozen.reasoning import OVERALL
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
    method: JudgeMethod | None = None
    key_env: str | None = None


def register_judge(ledger: LedgerArg, judge: Definition, *, dry_run: bool = False) -> Appended:
    """Fixes a judge, from `load_judge`, before it rates. Another prompt is another judge."""
    with as_ledger(ledger).writing(dry_run=dry_run) as draft:
        known, method = judge_named(draft.state, judge.name), judge.method
        # A judge keeps the protocol that it began with, whichever release reads its file.
        if known and known.method and method:
            method = structs.replace(method, protocol=known.method.protocol)
        event = Judge(draft.recorded, judge.name, judge.family, judge.invented, method)
        if known and structs.replace(known, recorded=draft.recorded) != event:
            raise Refused(
                f"The judge {known.name!r} is already registered otherwise, and a judge is fixed. "
                "Give the new one another name; `foreseal correct judge` can retire the old.",
                code="conflict",
            )
        draft.add([] if known else [event])
    if judge.method and not dry_run:
        path = key_variable_file(judge.name, judge.method)
        path.parent.mkdir(0o700, exist_ok=True)
        durable.replace(path, (judge.key_env or "").encode(), mode=PRIVATE)
    return Appended(draft.first, int(not known), duplicates=int(bool(known)))


def key_variable_file(name: str, method: JudgeMethod) -> Path:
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
    given = zip(AXES, (specificity, grounding, calibration), strict=True)
    new = {axis: parse_mark(value, axis) for axis, value in given if value is not None}
    if not new:
        raise Refused("Say what to change: --specificity, --grounding or --calibration.")

    def change(draft: Draft) -> Change | None:
        index, name = find_answer(draft, question, forecaster), find_judge(draft.state, judge).name
        old = draft.state.judging.ratings.get((index, name))
        if not old or not old.marks:
            raise Refused(f"{name!r} has not rated this answer, so there is nothing to correct.")
        marks = structs.replace(old.marks, **new)
        replacement = ReplaceRating(index, old.question, old.forecaster, name, marks)
        return None if marks == old.marks else replacement

    return correct(ledger, change, reason, dry_run, first=OVERALL)


def retire_judge(
    ledger: LedgerArg, judge: str, *, restore: bool = False, reason: str, dry_run: bool = False
) -> Corrected:
    """Takes a judge off the panel, or with `restore` puts it back."""

    def change(draft: Draft) -> Change | None:
        name = find_judge(draft.state, judge).name
        return (
            RetireJudge(name, not restore)
            if (name in draft.state.judging.retired) == restore
            else None
        )

    return correct(ledger, change, reason, dry_run, first=OVERALL)
