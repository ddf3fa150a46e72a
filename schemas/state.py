"""What replay builds from a log, and what scoring reads."""

from array import array
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Literal, Self

import numpy as np
from msgspec import Struct, field

from foreseal.schemas.arrays import Ints, Mask, offsets_of, ranges
from foreseal.schemas.frozen.changes import Exclude, Reinstate
from foreseal.schemas.frozen.events import (
    Attestation,
    Forecaster,
    Genesis,
    Question,
    Resolution,
    Seal,
)
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.judging import Judging
from foreseal.schemas.frozen.times import EARLIEST


class Entries(Struct, frozen=True):
    """Forecasts and withdrawals as columns, a row each.

    Questions and forecasters are numbers, in the order of their definitions. Row i has the
    probabilities ppb[offsets[i]:offsets[i + 1]], and a withdrawal has none.
    """

    index: Ints
    question: Ints
    forecaster: Ints
    made: Ints
    recorded: Ints
    offsets: Ints
    ppb: Ints

    def __len__(self) -> int:
        return len(self.index)

    @property
    def widths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, rows: Ints | Mask) -> "Entries":
        starts = self.offsets[:-1][rows]
        widths = self.offsets[1:][rows] - starts
        return Entries(
            self.index[rows],
            self.question[rows],
            self.forecaster[rows],
            self.made[rows],
            self.recorded[rows],
            offsets_of(widths),
            self.ppb[ranges(starts, widths)],
        )

    def before(self, index: int) -> "Entries":
        """The rows before an index, without copying. The rows must be in log order."""
        stop = int(np.searchsorted(self.index, index))
        return Entries(
            self.index[:stop],
            self.question[:stop],
            self.forecaster[:stop],
            self.made[:stop],
            self.recorded[:stop],
            self.offsets[: stop + 1],
            self.ppb[: self.offsets[stop]],
        )

    @classmethod
    def join(cls, parts: Sequence["Entries"]) -> Self:
        def column(name: str, kind: type) -> Ints:
            return np.concatenate([np.empty(0, kind), *(getattr(part, name) for part in parts)])

        return cls(
            column("index", np.int64),
            column("question", np.int32),
            column("forecaster", np.int32),
            column("made", np.int64),
            column("recorded", np.int64),
            offsets_of(column("widths", np.int64)),
            column("ppb", np.int32),
        )


class Numbering(Struct):
    """Numbers ids in the order that they were defined, and keeps the index of each definition."""

    numbers: dict[str, int] = field(default_factory=dict)
    defined: "array[int]" = field(default_factory=partial(array, "q"))

    def add(self, name: str, index: int) -> None:
        self.numbers[name] = len(self.defined)
        self.defined.append(index)

    def defined_at(self, numbers: Ints) -> Ints:
        return np.frombuffer(self.defined, np.int64)[numbers]


class State(Struct):
    """The fold of every event but forecasts and withdrawals, with corrections applied."""

    genesis: Genesis
    rules: Rules
    size: int = 0
    recorded: int = EARLIEST
    # Every signing key that the log has had. The last is in force.
    keys: list[str] = field(default_factory=list)
    # The scoring method of the latest seal, or a later adopted one.
    method: int | None = None
    # (index, the rules from that event on)
    past_rules: list[tuple[int, Rules]] = field(default_factory=list)

    forecasters: dict[str, Forecaster] = field(default_factory=dict)
    forecaster_ids: Numbering = field(default_factory=Numbering)
    questions: dict[str, Question] = field(default_factory=dict)
    question_ids: Numbering = field(default_factory=Numbering)
    # By question number: how many options it was defined with.
    first_widths: "array[int]" = field(default_factory=partial(array, "q"))
    # (question number, index) of each option that was added later.
    added_options: list[tuple[int, int]] = field(default_factory=list)

    resolutions: dict[str, Resolution] = field(default_factory=dict)
    # The earliest `known` ever recorded for a question, whatever was corrected since.
    first_known: dict[str, str] = field(default_factory=dict)
    # Questions and resolutions as they were before each correction.
    superseded: list[Question | Resolution] = field(default_factory=list)

    exclusions: list[Exclude | Reinstate] = field(default_factory=list)
    # Each one's first index and the index after its last, so that those at hand are found at once.
    exclusion_bounds: "array[int]" = field(default_factory=partial(array, "q"))
    excluded_forecasters: set[str] = field(default_factory=set)
    merges: dict[str, str] = field(default_factory=dict)
    # How many accounts are merged into each, directly or by way of others.
    merged_into: Counter[str] = field(default_factory=Counter)

    # Name → (index, event), in log order.
    seals: dict[str, tuple[int, Seal]] = field(default_factory=dict)
    attestations: list[Attestation] = field(default_factory=list)
    erased: set[str] = field(default_factory=set)
    judging: Judging = field(default_factory=Judging)

    @property
    def longest_grace(self) -> int | Literal["unlimited"]:
        graces = [rules.grace for _, rules in self.past_rules]
        return "unlimited" if "unlimited" in graces else max(graces)

    def account(self, forecaster: str) -> str:
        """The name that a forecaster is scored under, after merges."""
        while forecaster in self.merges:
            forecaster = self.merges[forecaster]
        return forecaster


class Record(Struct, frozen=True):
    """A view of a log: the inputs before one index, under the decisions before another.

    Inputs are forecasts, withdrawals and answers. `state` may know of answers and questions from
    `inputs_before` on; they are no part of the record.
    """

    state: State
    entries: Entries
    inputs_before: int
