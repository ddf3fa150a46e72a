"""The events of an LLM benchmark."""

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
)

Mark = Annotated[int, Meta(ge=0, le=100)]
Characters = Annotated[int, Meta(ge=0, le=MAX_TEXT, description="Unicode code points")]
ResponseFormat = Literal["json_schema", "json_object", "none"]
# Answers that nobody gave, rated to test the judge.
Control = Literal["empty", "depends", "padded", "orders"]
Failure = Literal[
    "status", "timeout", "network", "no-reply", "empty", "cut", "invalid", "model-changed"
]

CONTROLS: tuple[Control, ...] = get_args(Control)
AXES = ("specificity", "grounding", "calibration")


class Settings(Part, frozen=True):
    """Which model is called, and how. `extra` is a JSON object whose members join the request."""

    endpoint: Annotated[str, Meta(min_length=1, max_length=2000)]
    model: Id
    temperature: Annotated[str, Meta(pattern=r"^[0-9](\.[0-9]{0,5}[1-9])?$(?!\n)")] | None = None
    max_tokens: Annotated[int, Meta(ge=1, lt=1 << 31)] | None = None
    extra: str | None = None


class Asked(Part, frozen=True):
    """How Foreseal got an answer. `model`, `fingerprint` and `finish` are the server's words."""

    text_fields = ("prompt",)

    settings: Settings
    prompt: TextHash
    model: Id | None = None
    fingerprint: Id | None = None
    finish: Id | None = None


class Answer(BaseEvent, frozen=True):
    """A forecaster's reply in words. There is one per forecaster and question."""

    text_fields = ("text", "asked")

    question: Id
    forecaster: Id
    made: Time
    text: TextHash
    length: Characters
    refused: bool = False
    language: Id | None = None
    asked: Asked | None = None


class Call(Part, frozen=True):
    """What an answer says will happen: probabilities, a winner alone, a refusal, or nothing.

    A `reader` is a judge; with none, the maintainer read it. `quote` starts at `at` in the answer.
    `rest` says where the probability went that the answer gave to no option.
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
    status: Annotated[int, Meta(ge=100, le=999)] | None = None
    request: Sha256 | None = None
    reply: TextHash | None = None
    model: Id | None = None
    fingerprint: Id | None = None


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


JudgingEvent = Answer | Reading | Judge | Rating
JudgingChange = ReplaceReading | ReplaceRating | RetireJudge
