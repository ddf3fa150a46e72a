"""The accuracy board, and the scores.json that a seal publishes."""

from typing import Annotated, Literal

from msgspec import Meta

from foreseal.schemas.frozen.fields import Rules, Wire
from foreseal.schemas.frozen.reasoning import WireReasoningBoard

SCORES_FORMAT = 1
# The names of rows that are nobody's: the crowd's mean, and all forecasters taken as one.
CROWD, POOLED = "(crowd)", "(pooled)"


class Offset(Wire, frozen=True):
    """From `date` on, days start when a clock this many seconds ahead of UTC says so."""

    date: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$")]
    seconds: Annotated[int, Meta(gt=-86_400, lt=86_400)]


class WireRow(Wire, frozen=True):
    """One forecaster's figures. A missing figure is None, and so is the rank of the unranked.

    `more` has any further figure that the board ranks by or was asked for.
    """

    rank: int | None
    forecaster: str
    questions: int
    relative_brier_total: float | None
    relative_brier_mean: float | None
    mean_brier: float | None
    final_half_brier: float | None
    winner_accuracy: float | None
    coverage: float | None
    more: dict[str, float | None]


class Tally(Wire, frozen=True):
    """Forecasts by whether they count. Each is under the first cause that applies to it."""

    counted: int
    excluded: int
    after_known: int
    after_close: int


class Disclosure(Wire, frozen=True):
    """What a reader must know beside any board. `grace` is the longest ever in force."""

    grace: int | Literal["unlimited"]
    outside_crowd: tuple[str, ...]
    forecasts: Tally
    resolved: int
    void: int
    unresolved: int
    readings_after_outcome: int


class WireBoard(Wire, frozen=True):
    """The accuracy board."""

    rank_by: str
    min_questions: int | Literal["all"]
    leaderboard: tuple[WireRow, ...]
    crowd: WireRow | None
    disclosure: Disclosure
    # Where the board has an adjusted figure and no chain of shared questions links all who have
    # it: the groups between which it means nothing, largest first. It ranks only the first.
    groups: tuple[tuple[str, ...], ...]


class QuestionRow(Wire, frozen=True):
    """A scored question: its window, its forecasters, and how the crowd did."""

    question: str
    outcome: str
    days: int
    forecasters: int
    crowd_mean_brier: float | None
    crowd_final_half_brier: float | None


class Scores(Wire, frozen=True):
    """The boards for a log's first `events` events."""

    format: int
    method: int
    origin: str
    events: int
    rules: Rules
    calendar: tuple[Offset, ...]
    accuracy: WireBoard
    questions: tuple[QuestionRow, ...]
    reasoning: WireReasoningBoard | None = None
