"""What the commands of a benchmark give back, beside its board."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from msgspec import Struct, structs

from foreseal.schemas.errors import Problem, listed
from foreseal.schemas.frozen.judging import Settings, Usage
from foreseal.schemas.frozen.scores import AnswerState, JudgeMarks
from foreseal.schemas.results.tabular import Tabular
from foreseal.schemas.state import Charge, Task


class Opinion(JudgeMarks, frozen=True):
    """A judge's marks. `reasons` is None if they were imported, or the reply is not present."""

    reasons: str | None


class ReadCall(Struct, frozen=True, gc=False):
    """A reading that stands. It is by code if `stated`, else by `reader` or the organiser."""

    question: str
    probabilities: dict[str, float]
    winner: str | None
    refusal: bool
    rest: str | None
    quote: str | None
    reader: str | None
    after_outcome: bool
    # Level → value.
    quantiles: dict[str, str]
    stated: bool
    # Whether it gives way to a forecast of the forecaster's own, and so is not scored.
    set_aside: bool
    # Whether its answer came after the close or the outcome of the question that it calls.
    late: bool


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
    round: str | None
    made: str
    context: str | None
    thought: str | None
    # Where Foreseal asked: the messages, the model asked for, and the one that the server named.
    system: str | None
    prompt: str | None
    model: str | None
    returned_model: str | None
    # Whether the token limit ended it.
    cut: bool
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    # The end of the author's training data, and whether the outcome was known by then.
    cutoff: str | None
    known_by_cutoff: bool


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
    round: str | None


class Unread(Tabular, frozen=True):
    """A table of the answers that lack a reading."""

    answers: tuple[Uncalled, ...]
    table = "answers"


class Served(Struct, frozen=True, gc=False):
    """A model that answered under a contestant's name, with when it first did."""

    settings: Settings
    returned_model: str | None
    round: str | None
    since: str


class ContestantRow(Struct, frozen=True):
    """What stands beside a contestant's row of the reasoning board, and is not sealed."""

    forecaster: str
    # The 95% interval of its overall score, given enough questions.
    low: float | None
    high: float | None
    # When its first and last answers on this board were made.
    answered: str | None
    last_answered: str | None
    # How many of them the token limit ended.
    cut: int
    failed_attempts: int
    cutoff: str | None
    # The questions whose outcome was known by then.
    known_by_cutoff: tuple[str, ...]
    # Every model and setting that it has had, up to this round.
    models: tuple[Served, ...]


class Spent(Struct, frozen=True, gc=False):
    """What the calls of one task, model and round took, as far as their servers said."""

    task: Task
    name: str
    model: str | None
    round: str | None
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


def totals(charges: Iterable[Charge]) -> tuple[Spent, ...]:
    """Adds up charges by task, name, model and round."""
    groups: dict[Any, list[Usage]] = defaultdict(list)
    for charge in charges:
        groups[structs.astuple(charge)[:-1]].append(charge.usage)
    return tuple(
        Spent(
            task,
            name,
            model,
            round,
            len(each),
            sum(usage.input or 0 for usage in each),
            sum(usage.output or 0 for usage in each),
            float(sum(costs)) if (costs := [Decimal(u.cost) for u in each if u.cost]) else None,
        )
        for (task, name, model, round), each in groups.items()
    )


class Run(Tabular, frozen=True):
    """What asking, rating or reading did, or on a dry run would do. Its table is `spent`."""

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
    spent: tuple[Spent, ...] = ()
    # The calls that a repeat would not send, as their failure would only repeat.
    held_back: int = 0
    table = "spent"

    @property
    def complete(self) -> bool:
        """Whether every call that was needed ended in a record."""
        return self.recorded == self.planned

    def _remarks(self, heads: Sequence[str]) -> Iterator[str]:
        yield from super()._remarks(heads)
        yield from listed(self.problems, 20)

    def to_dict(self) -> dict[str, Any]:
        """The whole result in plain types, with `complete`."""
        return {"complete": self.complete, **super().to_dict()}
