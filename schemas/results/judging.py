"""What the commands of a benchmark give back, beside its board."""

from msgspec import Struct

from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.scores import AnswerState, JudgeMarks
from foreseal.schemas.results.tabular import Tabular


class Opinion(JudgeMarks, frozen=True):
    """A judge's marks. `reasons` is None if they were imported, or the reply is not present."""

    reasons: str | None


class ReadCall(Struct, frozen=True, gc=False):
    """A reading that stands. With no `reader`, the maintainer made it."""

    question: str
    probabilities: dict[str, float]
    winner: str | None
    refusal: bool
    rest: str | None
    quote: str | None
    reader: str | None
    after_outcome: bool


class Transcript(Struct, frozen=True, gc=False):
    """An answer of the board with what was made of it. An erased or withheld text is None."""

    question: str
    forecaster: str
    answer: int
    recorded: str
    language: str | None
    state: AnswerState
    score: float | None
    spread: float | None
    text: str | None
    opinions: tuple[Opinion, ...]
    calls: tuple[ReadCall, ...]


class Transcripts(Tabular, frozen=True):
    """A table of answers, with what was made of each."""

    answers: tuple[Transcript, ...]
    table = "answers"


class Uncalled(Struct, frozen=True, gc=False):
    """An answer to `question` that has no reading for the question `on`."""

    answer: int
    question: str
    forecaster: str
    on: str


class Unread(Tabular, frozen=True):
    """A table of the answers that lack a reading."""

    answers: tuple[Uncalled, ...]
    table = "answers"


class Run(Struct, frozen=True):
    """What asking, rating or reading did, or on a dry run would do."""

    # The calls that were needed, retries aside, and how many of those ended in a record.
    planned: int
    recorded: int = 0
    failed_attempts: int = 0
    # Why some were not made, or gave nothing to record.
    problems: tuple[Problem, ...] = ()
    # Why the run ended early.
    stopped: str | None = None
    interrupted: bool = False
    # What was left out on purpose, and other things to know.
    notices: tuple[str, ...] = ()
    # On a dry run: (URL, the exact body) of every call.
    requests: tuple[tuple[str, str], ...] = ()

    @property
    def complete(self) -> bool:
        """Whether every call that was needed ended in a record."""
        return self.recorded == self.planned
