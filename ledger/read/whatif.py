"""What a board would be under other decisions. It needs no key, and records nothing."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Unpack

from msgspec import structs

from foreseal.intake.names import VOID, find_outcome, find_question
from foreseal.intake.quantities import ValueArg
from foreseal.intake.rules import RuleChanges, changed_rules
from foreseal.ledger.admission.quantities import check_outcome
from foreseal.ledger.history import History
from foreseal.ledger.read.accuracy import board_of
from foreseal.ledger.read.boards import Period, names_of, period_notice, questions_among
from foreseal.ledger.read.numbers import numbers_of
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.changes import AddOption
from foreseal.schemas.frozen.events import Correction, Resolution
from foreseal.schemas.frozen.times import micros, stamp
from foreseal.schemas.results.boards import WhatIf
from foreseal.schemas.state import Record, State


def what_if(
    source: SourceArg,
    *,
    without: Iterable[str] = (),
    outcomes: Mapping[str, ValueArg] | None = None,
    ignore: Iterable[int] = (),
    as_of: str | None = None,
    question: str | None = None,
    category: str | None = None,
    resolved: Period | None = None,
    figures: Sequence[str] = (),
    board: Literal["accuracy", "numbers"] = "accuracy",
    **rules: Unpack[RuleChanges],
) -> WhatIf:
    """An unofficial board: without some forecasters or corrections, or by other outcomes or rules.

    `ignore` has the indexes of corrections. Here a grace applies to every forecast, past ones too.
    """
    history = load(source)
    official = history.as_of(as_of)
    ignored = sorted(set(ignore))
    state = _ignoring(history, ignored, official.inputs_before)
    supposed = [f"event {index} is ignored" for index in ignored]

    names = names_of(history, state)
    for typed in [without] if isinstance(without, str) else without:
        id = history.forecaster(typed, state)
        state.excluded_forecasters.add(id)
        supposed.append(f"{names[id]} ({id}) is left out" if id in names else f"{id} is left out")
    for typed, outcome in (outcomes or {}).items():
        supposed.append(_suppose_outcome(state, typed, outcome, history.state.recorded))

    before, state.rules = state.rules, changed_rules(state.rules, rules)
    if rules.get("grace") is not None or rules.get("archive"):
        state.past_rules = [(0, state.rules)]
    for name, value in structs.asdict(state.rules).items():
        if rules.get(name) is not None or value != getattr(before, name):
            said = rules.get(name) or ("none" if value is None else value)
            supposed.append(f"{name.replace('_', '-')} is {said}")

    record = Record(state, official.entries, official.inputs_before)
    among = questions_among(state, question, category, resolved)
    found = numbers_of(record, among) if board == "numbers" else board_of(record, among, figures)
    notices = *found.notices, *period_notice(resolved)
    return WhatIf(structs.replace(found, notices=notices, names=names), tuple(supposed))


def _ignoring(history: History, ignored: list[int], size: int) -> State:
    """A state of its own, which the caller may change."""
    folded = dict(history.folded_between(0, size))
    for index in ignored:
        event = folded.get(index)
        if not isinstance(event, Correction | Resolution):
            raise Refused(f"Event {index} is not a correction: `log --type correction` lists them.")
        if isinstance(event, Correction) and isinstance(event.change, AddOption):
            raise Refused(f"Event {index} adds an option, which later forecasts rest on.")
    state, faults = history.refolded(size, ignored)
    for index, cause in faults.items():
        raise Refused(f"Event {index} rests on what is ignored ({cause}). Ignore it too.")
    return state


def _suppose_outcome(state: State, typed: str, outcome: ValueArg, now: int) -> str:
    """A question that is still open is taken to be resolved just after the log's last event."""
    question = find_question(state, typed)
    known = stamp(max(now, micros(question.opens)) + 1)
    actual = state.resolutions.get(question.id, Resolution(known, question.id, None, known))
    option = find_outcome(question, outcome)
    if question.quantity and option is not None:
        check_outcome(question.quantity, option)
    state.resolutions[question.id] = structs.replace(actual, outcome=option)
    return f"{question.id} resolves {VOID if option is None else option}"
