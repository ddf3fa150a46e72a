"""Questions, forecasts and answers as they were given, typed or in a file, tidied and checked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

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
from foreseal.schemas.arrays import Ints, Mask, offsets_of
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import ForecasterKind, Question, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Asked
from foreseal.schemas.frozen.times import NOT_A_TIME, stamp

Probabilities = Number | Iterable[Number] | Mapping[str, Number]
YES_NO = ("Yes", "No")


class Traits(NamedTuple):
    """What a new forecaster is."""

    kind: ForecasterKind
    family: str | None = None
    outside_crowd: bool = False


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
    # As `spread` gives them.
    offsets: Ints
    ppb: Ints
    # How many options were given a probability. It is all of them where the rest follows.
    named: Ints
    rationales: Mapping[int, str] = field(default_factory=dict)
    # When each stops standing, or NOT_A_TIME.
    until: Ints | None = None
    # The rows whose `made` is only a deadline that has passed.
    by_deadline: Mask | None = None
    # A name's position → the kind that the file gives, if any, and whether it is outside the crowd.
    traits: Mapping[int, tuple[ForecasterKind | None, bool]] = field(default_factory=dict)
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
) -> Question:
    """The event for a question, with its names tidied and checked."""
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
    if question.kind != QuestionKind.choice:
        raise Refused(f"{question.id!r} has no options: it takes answers in words.")
    if isinstance(probabilities, Mapping):
        given = {find_option(question, name): value for name, value in probabilities.items()}
        if not given or len(given) < len(probabilities):
            raise Refused("Give a probability for at least one option, and name none twice.")
    else:
        single = isinstance(probabilities, str | Decimal) or not isinstance(probabilities, Iterable)
        given = dict(enumerate([probabilities] if single else probabilities))  # type: ignore[arg-type]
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
    return {at: parse_probability(value, percent=percent) for at, value in given.items()}


def spread(widths: Ints, row: Ints, option: Ints, ppb: Ints) -> tuple[Ints, Ints, Ints]:
    """Whole forecasts, as offsets, probabilities and `named`, from the cells that were given.

    An option that is left out is 0, except that one cell is enough on a two-option question.
    A withdrawal has width 0 and no cells.
    """
    offsets = offsets_of(widths)
    whole = np.zeros(offsets[-1], np.int64)
    named = np.bincount(row, minlength=len(widths))
    alone = ((named == 1) & (widths == 2))[row]
    whole[offsets[row[alone]] + 1 - option[alone]] = CERTAIN - ppb[alone]
    whole[offsets[row] + option] = ppb
    return offsets, whole, np.where(widths == 2, 2, named)
