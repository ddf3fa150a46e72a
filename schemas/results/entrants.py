"""What an entrant is told: the open questions, and their own entries."""

from msgspec import Struct

from foreseal.schemas.messages import EntryStatus
from foreseal.schemas.results.tabular import Tabular


class OpenQuestion(Struct, frozen=True):
    """A question that takes a probability for each of its `options`, or a value for each level."""

    question: str
    title: str | None
    criteria: str | None
    closes: str | None
    type: str
    options: tuple[str, ...]
    levels: tuple[float, ...]
    unit: str | None
    # The entrant's standing forecast in words, if they have one.
    standing: str | None


class OpenQuestions(Tabular, frozen=True):
    """The open questions, soonest to close first."""

    forecaster: str
    questions: tuple[OpenQuestion, ...]
    table = "questions"


class SentEntry(Struct, frozen=True):
    """One of an entrant's entries. It is not `new` if the log had it, or one that says the same."""

    index: int
    question: str
    title: str | None
    recorded: str
    status: EntryStatus
    # The entry in words.
    said: str
    probabilities: tuple[float, ...]
    quantiles: tuple[float, ...]
    rationale: str | None
    signed: bool
    new: bool
    # The file of its checked receipt.
    receipt: str


class SentEntries(Tabular, frozen=True):
    """Entries that are in the log. `notices` say what of a file was passed over."""

    forecaster: str
    entries: tuple[SentEntry, ...]
    notices: tuple[str, ...] = ()
    table = "entries"
