"""The scores.json that a seal publishes: the accuracy, numbers and reasoning boards.

Reasoning scores run from 0 to 100, and higher is better. A missing figure is None, never 0.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.judging import Control, Marks
from foreseal.schemas.frozen.quantities import QuantityType

SCORES_FORMAT = 1
# The names of rows that are nobody's: the crowd's mean, and all forecasters taken as one.
CROWD, POOLED = "(crowd)", "(pooled)"

DEFAULT_CATEGORY = "(none)"
# What the answers with no round are called, beside those with one.
NO_ROUND = "(none)"
# The figure that the board ranks by.
OVERALL = "overall"
# A judge that gives a vague control more than this is flagged.
VAGUE_LIMIT = 20

# "failed": a judge of the panel tried and gave no rating. "unrated": one has yet to try.
AnswerState = Literal["rated", "refused", "failed", "unrated"]


class Wire(Struct, frozen=True, omit_defaults=True, gc=False):
    """A piece of scores.json. A new member needs a default, at which it is left out."""


class ReasoningRow(Wire, frozen=True):
    """A contestant. With any question `missing` or `unrated`, it has no rank and no overall score.

    `entered` and `last_entered` are when its first and last answers were recorded.
    """

    rank: int | None
    forecaster: str
    overall: float | None
    categories: dict[str, float | None]
    specificity: float | None
    grounding: float | None
    calibration: float | None
    rated: int
    refused: int
    unrated: int
    missing: int
    family: str | None
    entered: str
    last_entered: str


class JudgeMarks(Wire, frozen=True):
    """One judge's marks for an answer on the board."""

    judge: str
    specificity: int
    grounding: int
    calibration: int
    after_outcome: bool
    corrected: bool


class AnswerRow(Wire, frozen=True):
    """An answer on the board, by its event's index. `spread` is the range of its judges' scores."""

    question: str
    forecaster: str
    answer: int
    state: AnswerState
    score: float | None
    specificity: float | None
    grounding: float | None
    calibration: float | None
    spread: float | None
    length: int
    ratings: tuple[JudgeMarks, ...]


class RaceRow(Wire, frozen=True):
    """A question, over the answers that have a score."""

    question: str
    category: str
    scored: int
    mean: float | None
    lowest: float | None
    highest: float | None


class ControlRow(Wire, frozen=True):
    """A judge's score for a control. `original` is for the answer that the padded one copies."""

    control: Control
    marks: Marks
    score: float
    original: float | None
    flagged: bool


class Returned(Wire, frozen=True):
    """What a server called itself, and in how many of the board's ratings."""

    model: str | None
    fingerprint: str | None
    ratings: int


class JudgeRow(Wire, frozen=True):
    """A judge. `model` is None for an outside one, and `kin` are the contestants of its family.

    `bias` is how many points more than other families' judges it gives its kin, less the same for
    the rest. `set_aside` names returned models whose replies were not taken as ratings.
    """

    judge: str
    family: str | None
    model: str | None
    invented: bool
    on_panel: bool
    retired: bool
    ratings: int
    failures: int
    kin: tuple[str, ...]
    bias: float | None
    returned: tuple[Returned, ...]
    set_aside: tuple[str | None, ...]
    controls: tuple[ControlRow, ...]


class WireReasoningBoard(Wire, frozen=True):
    """The reasoning board, with what it says of its questions, answers and judges."""

    leaderboard: tuple[ReasoningRow, ...]
    categories: tuple[str, ...]
    questions: tuple[RaceRow, ...]
    answers: tuple[AnswerRow, ...]
    judges: tuple[JudgeRow, ...]
    # Axis → Krippendorff's alpha (interval). None with one judge, or where ratings do not vary.
    alpha: dict[str, float | None]
    # Spearman's, of a rated answer's length and its score.
    length_correlation: float | None
    # Each stated language → how many answers are in it.
    languages: dict[str, int]
    # Answers by whether they count, under the names of Tally's fields.
    counting: dict[str, int]
    readings_after_outcome: int
    # The longest ever in force.
    grace: int | Literal["unlimited"]
    # Where there are rounds: the one that this board is of, and all of them, earliest first.
    round: str | None = None
    rounds: tuple[str, ...] = ()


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
    # Resolved questions that are not on this board. The accuracy board leaves out quantile
    # questions that have no range, and the numbers board every other kind.
    left_out: int = 0
    # Those who are scored, and take no rank.
    unranked: tuple[str, ...] = ()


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


class NumberRow(Wire, frozen=True):
    """One forecaster's figures on quantile questions. All but `relative_wis` are means."""

    rank: int | None
    forecaster: str
    questions: int
    relative_wis: float | None
    wis: float | None
    dispersion: float | None
    overprediction: float | None
    underprediction: float | None
    median_error: float | None
    coverage_50: float | None
    coverage_80: float | None
    coverage_90: float | None
    coverage_95: float | None


class NumberTable(Wire, frozen=True):
    """Resolved quantile questions whose scores can be added up. `baseline` has the figure 1."""

    category: str | None
    type: QuantityType
    unit: str | None
    scale: Literal["linear", "log"]
    questions: int
    rank_by: str
    baseline: str | None
    leaderboard: tuple[NumberRow, ...]
    crowd: NumberRow | None

    @property
    def name(self) -> str:
        """What tells it from the board's other tables."""
        return table_name(self.category, self.type, self.unit, self.scale)


def table_name(
    category: str | None, type: QuantityType, unit: str | None, scale: str | None
) -> str:
    """The name of the table of the numbers board that has such questions."""
    parts = category, unit or ("days" if type == "date" else None), "log scale" * (scale == "log")
    return ", ".join(filter(None, parts)) or "numbers"


class WireNumbersBoard(Wire, frozen=True):
    """The numbers board."""

    tables: tuple[NumberTable, ...]
    disclosure: Disclosure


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
    numbers: WireNumbersBoard | None = None
