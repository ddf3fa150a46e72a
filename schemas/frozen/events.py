"""The events of a tournament. docs/format.md specifies their bytes."""

from enum import IntEnum
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, field

from foreseal.schemas.frozen.changes import Change
from foreseal.schemas.frozen.fields import (
    MAX_OPTIONS,
    BaseEvent,
    Day,
    EntrantKey,
    EntrantSignature,
    Id,
    Option,
    Ppb,
    Rules,
    Sha256,
    TextHash,
    Time,
    Weight,
)
from foreseal.schemas.frozen.judging import Answer, JudgingEvent
from foreseal.schemas.frozen.quantities import Decimals, Quantity

Commitment = Annotated[str, Meta(min_length=64, max_length=64)]
ForecasterKind = Literal["person", "model", "aggregate"]


class QuestionKind(IntEnum):
    """How a question is answered. A line does not spell it: see `Question.kind`."""

    choice = 0
    free_text = 1
    quantiles = 2
    bins = 3


class Genesis(BaseEvent, frozen=True):
    """The first event. `endorsement` is the key's signature on the recovery key's hash."""

    format: int
    origin: Id
    key: str
    recovery: Sha256
    endorsement: str
    rules: Rules
    succeeds: str | None = None


class Forecaster(BaseEvent, frozen=True):
    """Defines a forecaster. One who is `unranked` is scored, and takes no place on a board."""

    text_fields = ("name",)

    id: Id
    kind: ForecasterKind
    family: Id | None = None
    outside_crowd: bool = False
    name: TextHash | None = None
    unranked: bool = False
    # The last day of a model's training data.
    cutoff: Day | None = None


class Enrolment(BaseEvent, frozen=True):
    """Gives a forecaster the key that must sign their later entries, in place of any other."""

    forecaster: Id
    key: EntrantKey


class Question(BaseEvent, frozen=True):
    """Defines a question. A missing weight is 1."""

    id: Id
    opens: Time
    options: Annotated[tuple[Option, ...], Meta(max_length=MAX_OPTIONS)] = ()
    title: str | None = None
    criteria: str | None = None
    ordered: bool = False
    closes: Time | None = None
    category: Id | None = None
    weight: Weight | None = None
    quantity: Quantity | None = None

    @property
    def kind(self) -> QuestionKind:
        """Whether it takes probabilities for options or bins, or quantiles, or words."""
        if self.quantity:
            return QuestionKind.bins if self.quantity.edges else QuestionKind.quantiles
        return QuestionKind.choice if self.options else QuestionKind.free_text

    @property
    def width(self) -> int:
        """How many numbers a forecast has: one for each option or level."""
        return len(self.options or (self.quantity.levels if self.quantity else ()))


class Forecast(BaseEvent, frozen=True):
    """Probabilities in option order, as given. `untimed` marks a row that claimed no time.

    A quantile question takes `quantiles` in their place: whole numbers, to be divided by ten to
    the power of `decimals`. A hidden forecast has neither, but the `commitment` to its opening.
    """

    text_fields = ("rationale",)

    question: str
    forecaster: str
    made: Time
    ppb: tuple[Ppb, ...] = ()
    rationale: TextHash | None = None
    untimed: bool = False
    quantiles: tuple[int, ...] = ()
    decimals: Decimals | None = None
    commitment: Commitment | None = None
    signature: EntrantSignature | None = None


class PlainForecast(BaseEvent, frozen=True, tag="forecast"):
    """A `Forecast` with only the usual fields, which is quicker to read. It refuses any other."""

    question: str
    forecaster: str
    made: Time
    ppb: list[Ppb] = field(default_factory=list)
    commitment: Commitment | None = None

    quantiles: ClassVar[tuple[int, ...]] = ()
    decimals: ClassVar[None] = None


class Withdrawal(BaseEvent, frozen=True):
    """Ends a standing forecast."""

    question: str
    forecaster: str
    made: Time
    untimed: bool = False
    signature: EntrantSignature | None = None

    # A withdrawal fills a row of the same columns as a forecast.
    ppb: ClassVar[tuple[int, ...]] = ()
    rationale: ClassVar[None] = None
    quantiles: ClassVar[tuple[int, ...]] = ()
    decimals: ClassVar[None] = None
    commitment: ClassVar[None] = None


class Resolution(BaseEvent, frozen=True):
    """Gives a question its outcome. A null one voids it. That of a number or date is a Value."""

    question: Id
    outcome: Option | None
    known: Time
    source: str | None = None


class Correction(BaseEvent, frozen=True):
    """Changes an earlier decision, for a reason."""

    text_fields = ("change",)

    change: Change
    reason: Annotated[str, Meta(min_length=1)]


class Seal(BaseEvent, frozen=True):
    """Closes the past. `scores` is the SHA-256 of the scores.json for the events before it.

    `embargo` says that its snapshot was first written without the events.
    """

    name: Id
    scores: Sha256
    method: int
    embargo: bool = False


class Attestation(BaseEvent, frozen=True):
    """Outside evidence for an earlier seal's checkpoint.

    `data` is an RFC 3161 response in base64, or a cosignature line without its newline.
    """

    seal: Id
    kind: Literal["timestamp", "cosignature"]
    data: str


class Rotation(BaseEvent, frozen=True):
    """A new signing key, authorised by the key in force or, if given, by the recovery key."""

    key: str
    endorsement: str
    authorisation: str
    recovery_key: str | None = None


class Erasure(BaseEvent, frozen=True):
    """Texts that were removed. The events that hold their hashes stand.

    `forecaster` is one whose alias went too, so that no older copy can bring it back.
    """

    hashes: tuple[TextHash, ...]
    reason: str
    forecaster: Id | None = None


EvidenceEvent = Attestation | Rotation | Erasure

# Entries are the bulk of a log and change nothing in its state. Every other event is folded.
Entry = Forecast | Withdrawal
Event = (
    Genesis
    | Forecaster
    | Question
    | Entry
    | Resolution
    | Correction
    | Seal
    | JudgingEvent
    | EvidenceEvent
    | Enrolment
)
# The events that build the state, each with its index in the log.
Folded = list[tuple[int, Event]]


def subject_of(event: Event) -> Event | Change:
    """What a correction changes, or any other event itself."""
    return event.change if isinstance(event, Correction) else event


def named_in(event: Event, definition: type[Question | Forecaster | Answer]) -> object:
    """The question, forecaster or answer that an event defines or is about, or None."""
    if isinstance(event, Question | Forecaster) and isinstance(event, definition):
        return event.id
    return getattr(subject_of(event), definition.__name__.lower(), None)
