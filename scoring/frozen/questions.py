"""The questions of a record as columns, and their scoring windows."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from foreseal.schemas.arrays import Floats, Ints, Mask
from foreseal.schemas.frozen.events import Question, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN, MAX_OPTIONS, Rules
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.times import NEVER, micros_column
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.days import Days
from foreseal.scoring.frozen.quantiles import Scales

NO_OUTCOME = -1


class Questions(Struct, frozen=True):
    """A row for each question number. A time that a question does not have is NEVER."""

    ids: list[str]
    # False for a question defined after the record's inputs end.
    asked: Mask
    kind: Ints
    opens: Ints
    closes: Ints
    known: Ints
    # The option or bin that occurred. For quantiles it is 0, and `value` has the outcome.
    outcome: Ints
    value: Floats
    # How many options or levels it has.
    width: Ints
    ordered: Mask
    weight: Floats
    quantities: list[Quantity | None]
    scales: Scales
    # Question → each option that was added out of another → that other, and when.
    splits: dict[int, dict[int, tuple[int, int]]]

    @property
    def quantiles(self) -> Mask:
        """Which questions are asked as quantiles."""
        return np.asarray(self.kind == QuestionKind.quantiles)

    @property
    def resolved(self) -> Mask:
        """Which questions have an outcome, and belong to the record."""
        return self.asked & (self.outcome > NO_OUTCOME)

    @property
    def scored(self) -> Mask:
        """Which resolved questions count on the accuracy board."""
        return self.resolved & (~self.quantiles | self.scales.ranged)

    def levels(self, number: int) -> Floats:
        """A question's levels, of which only a quantile question has any."""
        quantity = self.quantities[number]
        return np.array(quantity.levels if quantity else (), np.float64) / CERTAIN

    def shapes(self) -> Ints:
        """The same number for questions whose forecasts can be scored side by side."""
        shapes, numbers = self.width.copy(), dict[object, int]()
        for at in np.flatnonzero(self.kind >= QuestionKind.quantiles).tolist():
            if quantity := self.quantities[at]:
                shape = quantity.type, quantity.levels, len(quantity.edges), quantity.open_ends
                shapes[at] = MAX_OPTIONS + numbers.setdefault(shape, len(numbers) + 1)
        return shapes

    def span(self) -> tuple[int, int] | None:
        """The first and last instants that scoring needs days for."""
        scored = self.resolved
        if not scored.any():
            return None
        ends = np.maximum(self.known, self.scheduled_ends())
        return int(self.opens[scored].min()), int(ends[scored].max())

    def ends(self, rules: Rules) -> Ints:
        """When each question's scoring window ends."""
        return np.minimum(self.known, self.closes) if rules.window_ends == "close" else self.known

    def scheduled_ends(self) -> Ints:
        """Each question's close, or without one, when its outcome was known."""
        return np.where(self.closes == NEVER, self.known, self.closes)


class Windows(Struct, frozen=True):
    """For each question number: its first day, and the lengths of its two windows, in days."""

    calendar: Days
    first: Ints
    days: Ints
    # To `closes`, or to `known` if there is no close. It may be longer or shorter than `days`.
    scheduled: Ints


def questions_of(record: Record) -> Questions:
    """The columns of all of a record's questions."""
    return question_columns(record.state, list(record.state.questions), record.inputs_before)


def question_columns(state: State, ids: list[str], inputs_before: int) -> Questions:
    """A row for each of these questions."""
    defined = [state.questions[name] for name in ids]
    numbers = np.array([state.question_ids.numbers[name] for name in ids], np.int64)
    resolutions = [state.resolutions.get(question.id) for question in defined]
    outcomes = [resolution.outcome if resolution else None for resolution in resolutions]
    quantities = [question.quantity for question in defined]
    return Questions(
        ids=ids,
        asked=state.question_ids.defined_at(numbers) < inputs_before,
        kind=np.array([question.kind for question in defined], np.int8),
        opens=instants([question.opens for question in defined]),
        closes=instants([question.closes for question in defined]),
        known=instants([resolution.known if resolution else None for resolution in resolutions]),
        outcome=np.array(list(map(_option, defined, outcomes)), np.int64),
        value=np.array(
            [q.number(o) if q else np.nan for q, o in zip(quantities, outcomes, strict=True)]
        ),
        width=np.array([question.width for question in defined], np.int64),
        ordered=np.array([question.ordered for question in defined], bool),
        weight=np.array([float(question.weight or 1) for question in defined]),
        quantities=quantities,
        scales=Scales.of(quantities),
        splits={at: state.splits[id] for at, id in enumerate(ids) if id in state.splits},
    )


def _option(question: Question, outcome: str | None) -> int:
    if outcome is None:
        return NO_OUTCOME
    if quantity := question.quantity:
        return (quantity.edges and quantity.bin_of(outcome)) or 0
    return question.options.index(outcome)


def windows_of(questions: Questions, days: Days, ends: Ints) -> Windows:
    """Each question's window: every day that overlaps [opens, end)."""
    first = days.of(questions.opens)
    return Windows(
        calendar=days,
        first=first,
        days=days.of(ends - 1) - first + 1,
        scheduled=days.of(questions.scheduled_ends() - 1) - first + 1,
    )


def instants(times: Sequence[str | None]) -> Ints:
    """Events' times as instants, with NEVER for None."""
    column = np.full(len(times), NEVER)
    column[[time is not None for time in times]] = micros_column([t for t in times if t])
    return column
