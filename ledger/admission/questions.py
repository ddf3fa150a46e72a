"""Admits questions and their resolutions, and the corrections to both."""

from msgspec import UNSET, structs

from foreseal.ledger.admission.fold import (
    Fold,
    Inadmissible,
    known_question,
    require,
    require_option,
    require_past,
    require_time,
)
from foreseal.ledger.admission.quantities import check_outcome, check_quantity
from foreseal.schemas.frozen.changes import (
    AddOption,
    AmendQuestion,
    Reopen,
    ReplaceResolution,
    RespellOption,
)
from foreseal.schemas.frozen.events import Correction, Question, Resolution
from foreseal.schemas.frozen.fields import MAX_OPTIONS
from foreseal.schemas.frozen.times import brief, micros
from foreseal.schemas.state import State


def _define(state: State, index: int, question: Question) -> None:
    require(question.id not in state.questions, f"question {question.id!r} is already defined")
    check_question(question)
    state.questions[question.id] = question
    state.question_ids.add(question.id, index)
    state.versions[question.id] = ((index, question),)
    state.first_widths.append(len(question.options))
    quantity = question.quantity
    state.quantile_shapes.extend(
        (len(quantity.levels), *quantity.bounds) if quantity else (0, 0, 0)
    )


def _resolve(state: State, _: int, resolution: Resolution) -> None:
    require(
        resolution.question not in state.resolutions,
        f"question {resolution.question!r} is already resolved",
    )
    _settle(state, resolution)


def _replace_resolution(state: State, _: int, correction: Correction) -> None:
    change = correction.change
    assert isinstance(change, ReplaceResolution)
    _require_resolved(state, change.question)
    *resolution, as_of = structs.astuple(change)
    if as_of is not None:
        require_past("as_of", as_of, correction.recorded)
    _settle(state, Resolution(correction.recorded, *resolution))
    state.revised[change.question] = as_of


def _reopen(state: State, _: int, correction: Correction) -> None:
    assert isinstance(correction.change, Reopen)
    _require_resolved(state, correction.change.question)
    state.superseded.append(state.resolutions.pop(correction.change.question))
    state.revised[correction.change.question] = None


def _amend(state: State, index: int, correction: Correction) -> None:
    assert isinstance(correction.change, AmendQuestion)
    given = {k: v for k, v in structs.asdict(correction.change).items() if v is not UNSET}
    question = structs.replace(known_question(state, given.pop("question")), **given)
    check_question(question)
    if question.id in state.resolutions:
        _check_window(question, state.resolutions[question.id])
    _replace(state, question, index, correction)


def _add_option(state: State, index: int, correction: Correction) -> None:
    change = correction.change
    assert isinstance(change, AddOption)
    before = known_question(state, change.question)
    require(not before.quantity, "a number or date question can gain no option")
    question = structs.replace(before, options=(*before.options, change.option))
    check_question(question)
    if change.out_of is not None:
        require_option(before, change.out_of)
        source = before.options.index(change.out_of)
        split = {len(before.options): (source, micros(correction.recorded))}
        state.splits[question.id] = state.splits.get(question.id, {}) | split
    _replace(state, question, index, correction)
    state.added_options.append((state.question_ids.numbers[question.id], index))


def _respell(state: State, index: int, correction: Correction) -> None:
    change = correction.change
    assert isinstance(change, RespellOption)
    before = known_question(state, id := change.question)
    require(not before.quantity, "the bins of a number or date are named by their edges")
    require_option(before, change.option)
    require(change.to not in before.options, "two options have the same name")
    options = tuple(change.to if name == change.option else name for name in before.options)
    _replace(state, structs.replace(before, options=options), index, correction)
    if (resolution := state.resolutions.get(id)) and resolution.outcome == change.option:
        state.resolutions[id] = structs.replace(resolution, outcome=change.to)
    for at, old in enumerate(state.superseded):
        if isinstance(old, Resolution) and (old.question, old.outcome) == (id, change.option):
            state.superseded[at] = structs.replace(old, outcome=change.to)
    for key, reading in state.judging.readings.items():
        if (reading.question, reading.call.winner) == (id, change.option):
            call = structs.replace(reading.call, winner=change.to)
            state.judging.readings[key] = structs.replace(reading, call=call)


def _replace(state: State, question: Question, index: int, correction: Correction) -> None:
    state.superseded.append(state.questions[question.id])
    state.questions[question.id] = question
    state.versions[question.id] += ((index, correction),)


def check_question(question: Question) -> None:
    """Refuses a question whose options, weight or dates cannot be."""
    options = question.options
    require(len(options) != 1, "a question has two or more options, or none")
    require(len(options) <= MAX_OPTIONS, f"a question has at most {MAX_OPTIONS} options")
    require(len(set(options)) == len(options), "two options have the same name")
    require(options or not question.ordered, "a question without options cannot be ordered")
    if question.quantity:
        check_quantity(question.quantity, len(options), question.ordered)
    require(question.weight != "0", "the weight must be above 0")
    require_time("opens", question.opens)
    if question.closes is not None:
        require_time("closes", question.closes)
        require(question.opens < question.closes, "closes must be later than opens")


def _check_window(question: Question, resolution: Resolution) -> None:
    if question.opens >= resolution.known:
        known, opens = brief(resolution.known), brief(question.opens)
        raise Inadmissible(f"known ({known}) must be later than opens ({opens})")


def _require_resolved(state: State, question: str) -> None:
    known_question(state, question)
    require(question in state.resolutions, f"question {question!r} is not resolved")


def check_resolution(state: State, resolution: Resolution) -> None:
    """Refuses a resolution that does not fit its question."""
    question = known_question(state, resolution.question)
    if resolution.outcome is not None and question.quantity:
        check_outcome(question.quantity, resolution.outcome)
    elif resolution.outcome is not None:
        require_option(question, resolution.outcome)
    require_past("known", resolution.known, resolution.recorded)
    _check_window(question, resolution)


def _settle(state: State, resolution: Resolution) -> None:
    check_resolution(state, resolution)
    question = resolution.question
    if question in state.resolutions:
        state.superseded.append(state.resolutions[question])
    state.resolutions[question] = resolution
    earlier = state.first_known.get(question, resolution.known)
    state.first_known[question] = min(earlier, resolution.known)


FOLDS: dict[type, Fold] = {
    Question: _define,
    Resolution: _resolve,
    ReplaceResolution: _replace_resolution,
    Reopen: _reopen,
    AmendQuestion: _amend,
    AddOption: _add_option,
    RespellOption: _respell,
}
