"""The events of an LLM benchmark."""

from collections.abc import Sequence
from typing import Annotated, Literal, get_args

from msgspec import Meta

from foreseal.schemas.frozen.fields import (
    MAX_TEXT,
    BaseChange,
    BaseEvent,
    Id,
    Index,
    Option,
    Part,
    Ppb,
    Sha256,
    TextHash,
    Time,
    Weight,
)
from foreseal.schemas.frozen.quantities import Value

Mark = Annotated[int, Meta(ge=0, le=100)]
Characters = Annotated[int, Meta(ge=0, le=MAX_TEXT, description="Unicode code points")]
ResponseFormat = Literal["json_schema", "json_object", "none"]
# Answers that nobody gave, rated to test the judge.
Control = Literal["empty", "depends", "padded", "orders"]
Failure = Literal[
    "status", "timeout", "network", "no-reply", "empty", "cut", "invalid", "model-changed",
    "broken", "refused", "prompt-cut", "unclear",
]  # fmt: skip
HttpStatus = Annotated[int, Meta(ge=100, le=999)]
MAX_TOKENS = 1 << 40
Tokens = Annotated[int, Meta(ge=0, lt=MAX_TOKENS)]

CONTROLS: tuple[Control, ...] = get_args(Control)
AXES = ("specificity", "grounding", "calibration")


class Settings(Part, frozen=True):
    """Which model is called, and how. `extra` is a JSON object whose members join the request."""

    endpoint: Annotated[str, Meta(min_length=1, max_length=2000)]
    model: Id
    temperature: Annotated[str, Meta(pattern=r"^[0-9](\.[0-9]{0,5}[1-9])?$(?!\n)")] | None = None
    max_tokens: Annotated[int, Meta(ge=1, lt=1 << 31)] | None = None
    extra: str | None = None


class Usage(Part, frozen=True):
    """What a server said that a call took. `cost` is in the server's own currency."""

    input: Tokens | None = None
    output: Tokens | None = None
    cost: Weight | None = None


class Posed(Part, frozen=True):
    """A question of a round, and what contestants are told with it."""

    text_fields = ("context",)

    question: Id
    context: TextHash | None = None


class Contestant(Part, frozen=True):
    """Who takes part in a round, with the templates of its messages.

    One with no `settings` is asked outside Foreseal, and its answers are recorded by hand.
    """

    text_fields = ("prompt", "system")

    forecaster: Id
    settings: Settings | None = None
    prompt: TextHash | None = None
    system: TextHash | None = None
    language: Id | None = None


class Round(BaseEvent, frozen=True):
    """Fixes who is asked what, before any call. Further events with its name continue it.

    One with no contestants is held outside Foreseal, and anyone may answer in it.
    """

    text_fields = ("questions", "contestants")

    name: Id
    questions: tuple[Posed, ...] = ()
    contestants: tuple[Contestant, ...] = ()


class Asked(Part, frozen=True):
    """How Foreseal got an answer. `model`, `fingerprint` and `finish` are the server's words."""

    text_fields = ("prompt", "system")

    settings: Settings
    prompt: TextHash
    model: Id | None = None
    fingerprint: Id | None = None
    finish: Id | None = None
    system: TextHash | None = None


class Answer(BaseEvent, frozen=True):
    """A forecaster's reply in words. There is one per round, forecaster and question."""

    text_fields = ("text", "asked", "thought")

    question: Id
    forecaster: Id
    made: Time
    text: TextHash
    length: Characters
    refused: bool = False
    language: Id | None = None
    asked: Asked | None = None
    round: Id | None = None
    thought: TextHash | None = None
    usage: Usage | None = None


class Attempt(BaseEvent, frozen=True):
    """A call that gave nothing to record: as `asked` of a contestant, or to a `reader`."""

    text_fields = ("asked", "reply")

    question: Id
    forecaster: Id
    failure: Failure
    status: HttpStatus | None = None
    round: Id | None = None
    asked: Asked | None = None
    answer: Index | None = None
    reader: Id | None = None
    request: Sha256 | None = None
    reply: TextHash | None = None
    usage: Usage | None = None


class Call(Part, frozen=True):
    """What an answer says will happen: figures, a winner alone, a refusal, or nothing.

    Code read one that is `stated`, a judge one with a `reader`, and the organiser any other.
    `quote` starts at `at` in the answer. `rest` says where the probability went that the answer
    gave to no option. One that `yields` gives way to a forecast of the forecaster's own.
    `named` is the position in `ppb` of the winner that the answer names beside its probabilities.
    """

    text_fields = ("quote", "reply")

    ppb: tuple[Ppb, ...] = ()
    winner: Option | None = None
    refusal: bool = False
    rest: Literal["catch-all", "even"] | None = None
    quote: TextHash | None = None
    at: Characters | None = None
    reader: Id | None = None
    reply: TextHash | None = None
    quantiles: tuple[Value, ...] = ()
    stated: bool = False
    yields: bool = False
    usage: Usage | None = None
    named: Index | None = None

    def winner_among(self, options: Sequence[str]) -> str | None:
        """The option that it names as the winner, with probabilities or without."""
        return self.winner if self.named is None else options[self.named]


class Reading(BaseEvent, frozen=True):
    """The call that an answer makes on a question. It counts from the answer's effective time."""

    text_fields = ("call",)

    answer: Index
    question: Id
    forecaster: Id
    call: Call


class JudgeMethod(Part, frozen=True):
    """Everything that decides the request which a judge is sent.

    `protocol` numbers the form of the request, and is absent for the first.
    """

    settings: Settings
    response_format: ResponseFormat
    prompt: str
    rubric: str
    protocol: Annotated[int, Meta(ge=2)] | None = None
    system: str | None = None


class Judge(BaseEvent, frozen=True):
    """Registers a judge. One with no method is an outside judge, whose ratings are imported."""

    name: Id
    family: Id | None = None
    invented: bool = False
    method: JudgeMethod | None = None


class Marks(Part, frozen=True):
    """A judge's marks for one answer."""

    specificity: Mark
    grounding: Mark
    calibration: Mark

    @property
    def mean(self) -> float:
        """The score that the marks make."""
        return (self.specificity + self.grounding + self.calibration) / 3


class Rating(BaseEvent, frozen=True):
    """One attempt to rate an answer, or a control put in its place: marks, or else a failure."""

    text_fields = ("reply",)

    answer: Index
    question: Id
    forecaster: Id
    judge: Id
    control: Control | None = None
    marks: Marks | None = None
    failure: Failure | None = None
    status: HttpStatus | None = None
    request: Sha256 | None = None
    reply: TextHash | None = None
    model: Id | None = None
    fingerprint: Id | None = None
    usage: Usage | None = None


class ReplaceReading(BaseChange, frozen=True, tag="reading"):
    """Replaces the call that was read from an answer."""

    text_fields = ("call",)

    answer: Index
    question: Id
    forecaster: Id
    call: Call


class ReplaceRating(BaseChange, frozen=True, tag="rating"):
    """Replaces a judge's marks for an answer."""

    answer: Index
    question: Id
    forecaster: Id
    judge: Id
    marks: Marks


class RetireJudge(BaseChange, frozen=True, tag="judge"):
    """Retires a judge, whose ratings then count for nothing, or restores one."""

    judge: Id
    retired: bool


JudgingEvent = Round | Answer | Attempt | Reading | Judge | Rating
JudgingChange = ReplaceReading | ReplaceRating | RetireJudge
