"""Questions, forecasts and answers as they were given, typed or in a file, tidied and checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple, TypedDict

import numpy as np
from msgspec import Struct, field, structs

from foreseal.intake.names import (
    VOID,
    checked_id,
    checked_text,
    find_option,
    loose,
    starts_with_no,
    tidy,
)
from foreseal.intake.numbers import Number, parse_probability, parse_weight
from foreseal.intake.quantities import ValueArg, as_kept, bin_names, bins_of, parse_value
from foreseal.schemas.arrays import Cells, Ints, Mask, offsets_of, ranges
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import ForecasterKind, Question, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Asked, Usage
from foreseal.schemas.frozen.quantities import Quantity, level_name
from foreseal.schemas.frozen.times import NOT_A_TIME, stamp
from foreseal.schemas.state import State

# Or quantiles: in the order of their levels, or by level.
Probabilities = ValueArg | Iterable[ValueArg] | Mapping[Any, ValueArg]
YES_NO = ("Yes", "No")


class Traits(NamedTuple):
    """What a new forecaster is."""

    kind: ForecasterKind
    family: str | None = None
    outside_crowd: bool = False
    # The hash of a display name.
    name: str | None = None


class GivenForecaster(Struct, frozen=True):
    """What was said of a forecaster. None says nothing, and "" clears a text or a date."""

    kind: ForecasterKind | None = None
    family: str | None = None
    outside_crowd: bool | None = None
    unranked: bool | None = None
    name: str | None = None
    cutoff: str | date | None = None


class GivenForecasts(Struct, frozen=True):
    """Forecasts and withdrawals as they were understood, a row each."""

    kind: Ints
    # The ledger's question numbers.
    question: Ints
    # Positions in `names`, which are as typed.
    forecaster: Ints
    names: Sequence[str]
    # NOT_A_TIME where the row claims no time.
    made: Ints
    # As `whole_forecasts` gives them.
    offsets: Ints
    cells: Cells
    # How many options or levels were given a number. It is all of them where the rest follows.
    named: Ints
    rationales: Mapping[int, str] = field(default_factory=dict)
    # When each stops standing, or NOT_A_TIME.
    until: Ints | None = None
    # The rows whose `made` is only a deadline that has passed.
    by_deadline: Mask | None = None
    # A name's position → the kind that the file gives, if any, and whether it is outside the crowd.
    traits: Mapping[int, tuple[ForecasterKind | None, bool]] = field(default_factory=dict)
    # A name's position → the display name that the file gives.
    display_names: Mapping[int, str] = field(default_factory=dict)
    # Given rows and their groups: for each row, an unread column in which its group's rows differ.
    unread_difference: Callable[[Ints, Ints], dict[int, str]] | None = None


class GivenAnswer(Struct, frozen=True):
    """An answer as it was given. `made` is NOT_A_TIME where it claims no time."""

    question: str
    forecaster: str
    text: str
    made: int = NOT_A_TIME
    refused: bool = False
    language: str | None = None
    family: str | None = None
    asked: Asked | None = None
    round: str | None = None
    # What the round told it. An empty one says nothing.
    context: str = ""
    thought: str = ""
    usage: Usage | None = None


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
    round: str | None
    percent: bool


# The question answered, the forecaster, any probabilities, and the rest that is said.
GivenReading = tuple[str, str, Probabilities | None, CallOptions]


def new_question(
    recorded: str,
    id: str,
    *,
    opens: int,
    options: Sequence[str] = YES_NO,
    title: str | None = None,
    criteria: str | None = None,
    ordered: bool = False,
    closes: int | None = None,
    category: str | None = None,
    weight: Number | None = None,
    quantity: Quantity | None = None,
) -> Question:
    """The event for a question, with its names tidied and checked."""
    if quantity:
        options, ordered = bin_names(quantity), bool(quantity.edges)
        if len(options) == 1:
            raise Refused("two edges with both ends closed make only one bin; add an edge")
        quantity = structs.replace(
            quantity, unit=quantity.unit and checked_id(quantity.unit, "unit")
        )
    return Question(
        recorded=recorded,
        id=checked_id(id, "question id"),
        opens=stamp(opens),
        options=checked_options(options),
        title=checked_text(title, "title"),
        criteria=checked_text(criteria, "criteria"),
        ordered=ordered,
        closes=None if closes is None else stamp(closes),
        category=checked_id(category, "category") if category and tidy(category) else None,
        weight=None if weight is None else parse_weight(weight),
        quantity=quantity,
    )


def checked_options(options: Sequence[str]) -> tuple[str, ...]:
    """A question's options, tidied. It refuses names that could be mistaken for each other."""
    if isinstance(options, str):
        raise Refused("the options are a list of names, not one string")
    names = tuple(checked_id(option, "option") for option in options)
    if len(names) == 1:
        raise Refused("a question needs two or more options; give --option once for each")
    spellings = {loose(name) for name in names}
    if len(spellings) < len(names):
        raise Refused("two options have the same name, or differ only in letter case")
    if VOID in spellings:
        raise Refused(f"no option may be called {VOID!r}: as an outcome, that voids the question")
    return names


def probability_cells(
    question: Question, probabilities: Probabilities, *, percent: bool = False
) -> dict[int, int]:
    """Option's position → parts per billion, for the options that were given."""
    options = question.options
    if not options:
        raise Refused(f"{question.id!r} has no options: it takes answers in words.")
    if isinstance(probabilities, Mapping):
        given = {find_option(question, name): value for name, value in probabilities.items()}
        if not given or len(given) < len(probabilities):
            raise Refused("Give a probability for at least one option, and name none twice.")
    else:
        given = dict(enumerate(_listed(probabilities)))
        if len(given) != len(options) and (len(given), len(options)) != (1, 2):
            raise Refused(
                f"{question.id!r} has {len(options)} options, not {len(given)}. Give their "
                f"probabilities in this order, or each as OPTION=P: {', '.join(options)}."
            )
        if len(given) == 1 and starts_with_no(options):
            raise Refused(
                f"The first option of {question.id!r} is {options[0]!r}, so one number could be "
                f"for either. Name its option, as in {options[1]}=0.7.",
                code="ambiguous",
            )
    return {at: parse_probability(str(value), percent=percent) for at, value in given.items()}


def forecast_cells(
    question: Question, given: Probabilities, *, percent: bool = False, cdf: bool = False
) -> Mapping[int, float]:
    """Option's or level's position → parts per billion or value, for a question of any kind."""
    quantity = question.quantity
    if cdf:
        if isinstance(given, Mapping):
            raise Refused("Give a CDF as one probability for each edge, in order.")
        ppb = [parse_probability(str(value), percent=percent) for value in _listed(given)]
        return dict(enumerate(bins_of(quantity, np.array(ppb)).tolist()))
    if not (quantity and quantity.levels):
        return probability_cells(question, given, percent=percent)
    if isinstance(given, Mapping):
        values = {find_option(question, level): value for level, value in given.items()}
        count = len(given) if len(values) == len(given) else 0
    else:
        values = dict(enumerate(_listed(given)))
        count = len(values)
    if count != len(quantity.levels):
        raise Refused(
            f"{question.id!r} takes one {quantity.type} for each level, and none twice. Give them "
            f"in this order, or each as LEVEL=VALUE: {', '.join(map(level_name, quantity.levels))}."
        )
    return {
        at: parse_value(v, "the value", quantity.type, quantity.unit) for at, v in values.items()
    }


def one_entry(
    state: State,
    question: Question,
    forecaster: str,
    cells: Mapping[int, float] | None,
    made: int,
    rationale: str | None,
) -> GivenForecasts:
    """One forecast as a row, or with no `cells` a withdrawal."""
    option, values = np.array(list(cells or ()), np.int64), np.array(list((cells or {}).values()))
    quantiles = np.array([question.kind == QuestionKind.quantiles])
    kind = EntryKind.withdrawal if cells is None else EntryKind.forecast
    width = np.array([0 if cells is None else question.width])
    rationale = checked_text(rationale, "rationale")
    return GivenForecasts(
        np.array([kind], np.int8),
        np.array([state.question_ids.numbers[question.id]]),
        np.array([0]),
        [forecaster],
        np.array([made]),
        *whole_forecasts(width, np.zeros_like(option), option, values, quantiles),
        rationales={0: rationale} if rationale else {},
    )


def _listed(given: Probabilities) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def whole_forecasts(
    widths: Ints, row: Ints, option: Ints, cells: Cells, quantiles: Mask
) -> tuple[Ints, Cells, Ints]:
    """Whole forecasts, as offsets, cells and `named`, from the cells that were given.

    An option that is left out is 0, except that one cell is enough on a two-option question.
    A withdrawal has width 0 and no cells. The rows of `quantiles` are rounded as events keep them.
    """
    offsets = offsets_of(widths)
    whole = np.zeros(offsets[-1], np.float64 if quantiles.any() else np.int64)
    named = np.bincount(row, minlength=len(widths))
    alone = ((named == 1) & (widths == 2))[row]
    whole[offsets[row[alone]] + 1 - option[alone]] = CERTAIN - cells[alone]
    whole[offsets[row] + option] = cells
    if len(rows := np.flatnonzero(quantiles & (widths > 0))):
        own = ranges(offsets[rows], widths[rows]) if widths[~quantiles].any() else slice(None)
        whole[own] = as_kept(offsets_of(widths[rows]), whole[own])
    return offsets, whole, np.where(widths == 2, 2, named)
