"""What replay builds from a log, and what scoring reads."""

from array import array
from bisect import bisect_right
from collections import Counter
from copy import copy
from functools import partial
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field, structs

from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.entries import Entries
from foreseal.schemas.frozen import events
from foreseal.schemas.frozen.changes import Exclude, Reinstate
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.judging import (
    Answer,
    Attempt,
    Contestant,
    Control,
    Judge,
    Rating,
    Reading,
    Usage,
)
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.times import EARLIEST

QuestionStatus = Literal["open", "closed", "unresolved", "resolved", "void"]
Task = Literal["ask", "rate", "read"]


class Wording(Struct, frozen=True, gc=False):
    """All that a model is shown of a question."""

    title: str
    criteria: str | None
    options: tuple[str, ...]
    quantity: Quantity | None


class RoundTerms(Struct, frozen=True):
    """A round as its events have fixed it, from the time that it was `recorded`."""

    recorded: str
    # Question → the hash of its context, if it has one.
    contexts: dict[str, str | None]
    contestants: dict[str, Contestant]


class Charge(Struct, frozen=True, gc=False):
    """What one call took. `name` is the contestant or judge, and `model` the one asked for."""

    task: Task
    name: str
    model: str | None
    round: str | None
    usage: Usage


class Judging(Struct):
    """The part of the state that a benchmark builds."""

    rounds: dict[str, RoundTerms] = field(default_factory=dict)
    answers: dict[int, Answer] = field(default_factory=dict)
    # (question, forecaster, round) → the answer's index.
    answered: dict[tuple[str, str, str | None], int] = field(default_factory=dict)
    # Answer's index → its question then, so that no later title can tell a judge the outcome.
    wordings: dict[int, Wording] = field(default_factory=dict)
    # Answer's index → its author's family then, so that no correction changes a judge's request.
    families: dict[int, str | None] = field(default_factory=dict)
    # (answer's index, question) → the reading that stands, with its latest correction's time.
    readings: dict[tuple[int, str], Reading] = field(default_factory=dict)
    reread: set[tuple[int, str]] = field(default_factory=set)

    judges: dict[str, Judge] = field(default_factory=dict)
    retired: set[str] = field(default_factory=set)
    # (answer's index, judge) → the rating that stands, with its latest correction's time and marks.
    ratings: dict[tuple[int, str], Rating] = field(default_factory=dict)
    corrected: set[tuple[int, str]] = field(default_factory=set)
    # (judge, control) → its rating.
    controls: dict[tuple[str, Control], Rating] = field(default_factory=dict)
    failures: list[Rating] = field(default_factory=list)
    # The judges that have given marks or a reading, and so are fixed.
    fixed: set[str] = field(default_factory=set)
    attempts: list[Attempt] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)

    def context(self, answer: Answer | Attempt) -> str | None:
        """The hash of the context that a contestant was given, if any."""
        return self.rounds[answer.round].contexts[answer.question] if answer.round else None

    def has_answered(self, forecaster: str, round: str) -> bool:
        """Whether a forecaster has any answer in a round."""
        return any((id, forecaster, round) in self.answered for id in self.rounds[round].contexts)

    def refused(self, index: int) -> bool:
        """Whether an answer is a refusal. A reading on its own question has the last word."""
        answer = self.answers[index]
        reading = self.readings.get((index, answer.question))
        return reading.call.refusal if reading else answer.refused

    def rating_of(self, answer: int, judge: str, control: Control | None) -> Rating | None:
        """A judge's rating of an answer, or of a control, if there is one."""
        return self.controls.get((judge, control)) if control else self.ratings.get((answer, judge))


class Numbering(Struct):
    """Numbers ids in the order that they were defined, and keeps the index of each definition."""

    numbers: dict[str, int] = field(default_factory=dict)
    defined: "array[int]" = field(default_factory=partial(array, "q"))

    def add(self, name: str, index: int) -> None:
        """Numbers the id that the event at an index defines."""
        self.numbers[name] = len(self.defined)
        self.defined.append(index)

    def defined_at(self, numbers: Ints) -> Ints:
        """The index at which each of these numbers was defined."""
        return np.frombuffer(self.defined, np.int64)[numbers]


class ClockReset(Struct, frozen=True):
    """At `index`, time resumed from the instant `resumed`. Events from `first` were dated later."""

    index: int
    first: int
    resumed: int
    # By question number, as they stood then: its close or earliest `known`, and its latest `known`.
    deadlines: Ints
    outcomes: Ints


class State(Struct):
    """The fold of every event but forecasts and withdrawals, with corrections applied."""

    genesis: events.Genesis
    rules: Rules
    size: int = 0
    recorded: int = EARLIEST
    # Every signing key that the log has had, and the index of its event. The last is in force.
    keys: list[str] = field(default_factory=list)
    keys_since: list[int] = field(default_factory=list)
    # The scoring method of the latest seal, or a later adopted one.
    method: int | None = None
    # (index, the rules from that event on)
    past_rules: list[tuple[int, Rules]] = field(default_factory=list)
    clock_resets: list[ClockReset] = field(default_factory=list)

    forecasters: dict[str, events.Forecaster] = field(default_factory=dict)
    forecaster_ids: Numbering = field(default_factory=Numbering)
    # Forecaster → the index and key of each of their enrolments. The last is in force.
    enrolments: dict[str, tuple[tuple[int, str], ...]] = field(default_factory=dict)
    key_owners: dict[str, str] = field(default_factory=dict)
    # By forecaster number: the index of their first enrolment, or NEVER.
    enrolled_at: "array[int]" = field(default_factory=partial(array, "q"))
    # Those whose display name a correction has set or cleared.
    renamed: set[str] = field(default_factory=set)
    questions: dict[str, events.Question] = field(default_factory=dict)
    question_ids: Numbering = field(default_factory=Numbering)
    # Question → its definition and each correction to what it asks, with their indexes.
    versions: dict[str, tuple[tuple[int, events.Event], ...]] = field(default_factory=dict)
    # By question number: how many options it was defined with.
    first_widths: "array[int]" = field(default_factory=partial(array, "q"))
    # By question number, three each: how many levels it has, and the bounds of its values.
    quantile_shapes: "array[float]" = field(default_factory=lambda: array("d"))
    # (question number, index) of each option that was added later.
    added_options: list[tuple[int, int]] = field(default_factory=list)
    # Question → the position of each option that was added out of another → that other's, and when.
    splits: dict[str, dict[int, tuple[int, int]]] = field(default_factory=dict)

    resolutions: dict[str, events.Resolution] = field(default_factory=dict)
    # The earliest `known` ever recorded for a question, whatever was corrected since.
    first_known: dict[str, str] = field(default_factory=dict)
    # For each question whose resolution has been corrected: the last correction's `as_of`.
    revised: dict[str, str | None] = field(default_factory=dict)
    # Questions and resolutions as they were before each correction.
    superseded: list[events.Question | events.Resolution] = field(default_factory=list)

    exclusions: list[Exclude | Reinstate] = field(default_factory=list)
    # Each one's first index and the index after its last, so that those at hand are found at once.
    exclusion_bounds: "array[int]" = field(default_factory=partial(array, "q"))
    excluded_forecasters: set[str] = field(default_factory=set)
    merges: dict[str, str] = field(default_factory=dict)
    # How many accounts are merged into each, directly or by way of others.
    merged_into: Counter[str] = field(default_factory=Counter)

    # Name → (index, event), in log order.
    seals: dict[str, tuple[int, events.Seal]] = field(default_factory=dict)
    # Since forecasts were first hidden: question → the first seal at which it was not open.
    revealed: dict[str, int] = field(default_factory=dict)
    attestations: list[events.Attestation] = field(default_factory=list)
    # The hashes of erased texts, and the forecasters whose aliases went too.
    erased: set[str] = field(default_factory=set)
    erased_forecasters: set[str] = field(default_factory=set)
    judging: Judging = field(default_factory=Judging)

    @property
    def longest_grace(self) -> int | Literal["unlimited"]:
        """The longest grace that was ever in force."""
        graces = [rules.grace for _, rules in self.past_rules]
        return "unlimited" if "unlimited" in graces else max(graces)

    def account(self, forecaster: str) -> str:
        """The name that a forecaster is scored under, after merges."""
        while forecaster in self.merges:
            forecaster = self.merges[forecaster]
        return forecaster

    def key_at(self, index: int) -> str:
        """The signing key that was in force once an event was recorded."""
        return self.keys[bisect_right(self.keys_since, index) - 1]

    def enrolled(self, forecaster: Ints, index: Ints) -> Mask:
        """Whether each of these forecaster numbers had a key by its index."""
        return np.asarray(np.frombuffer(self.enrolled_at, np.int64)[forecaster] < index)

    def status(self, question: str, at: str | None = None) -> QuestionStatus:
        """Where a question stands. Given a time, an unresolved one is "open" or "closed"."""
        if resolution := self.resolutions.get(question):
            return "void" if resolution.outcome is None else "resolved"
        closes = self.questions[question].closes
        return "unresolved" if at is None else "closed" if closes and closes <= at else "open"

    def detach(self) -> None:
        """Copies its containers, so that a fold into it changes no state that shared them."""
        for name, value in structs.asdict(self).items():
            setattr(self, name, _copied(value))


class Record(Struct, frozen=True):
    """A view of a log: the inputs before one index, under the decisions before another.

    Inputs are forecasts, withdrawals and answers. `state` may know of answers and questions from
    `inputs_before` on; they are no part of the record.
    """

    state: State
    entries: Entries
    inputs_before: int


def _copied(value: Any) -> Any:
    """All that a container holds is immutable, so shallow copies are enough."""
    if isinstance(value, Judging | Numbering):
        return type(value)(*map(copy, structs.astuple(value)))
    return copy(value)
