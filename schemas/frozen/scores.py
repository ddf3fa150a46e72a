"""The accuracy board, and the scores.json that a seal publishes."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.reasoning import ReasoningBoard
from foreseal.schemas.results.tabular import Tabular

SCORES_FORMAT = 1
# The names of rows that are nobody's: the crowd's mean, and all forecasters taken as one.
CROWD, POOLED = "(crowd)", "(pooled)"


class Offset(Struct, frozen=True):
    """From `date` on, days start when a clock this many seconds ahead of UTC says so."""

    date: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$")]
    seconds: Annotated[int, Meta(gt=-86_400, lt=86_400)]


class Row(Struct, frozen=True, gc=False):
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

    def figure(self, name: str) -> float | None:
        value: float | None = self.more[name] if name in self.more else getattr(self, name)
        return value

    def flat(self) -> dict[str, Any]:
        row = structs.asdict(self)
        more = row.pop("more")
        return {**row, **more}


class Tally(Struct, frozen=True):
    """Forecasts by whether they count. Each is under the first cause that applies to it."""

    counted: int
    excluded: int
    after_known: int
    after_close: int


class Disclosure(Struct, frozen=True):
    """What a reader must know beside any board. `grace` is the longest ever in force."""

    grace: int | Literal["unlimited"]
    outside_crowd: tuple[str, ...]
    forecasts: Tally
    resolved: int
    void: int
    unresolved: int
    readings_after_outcome: int


class Board(Tabular, frozen=True):
    rank_by: str
    min_questions: int | Literal["all"]
    leaderboard: tuple[Row, ...]
    crowd: Row | None
    disclosure: Disclosure
    # Where the board has an adjusted figure and no chain of shared questions links all who have
    # it: the groups between which it means nothing, largest first. It ranks only the first.
    groups: tuple[tuple[str, ...], ...] = ()

    def group_numbers(self) -> dict[str, int]:
        """Forecaster → their group, counted from 1."""
        return {name: at for at, names in enumerate(self.groups, 1) for name in names}

    def rows(self) -> list[dict[str, Any]]:
        rows = [row.flat() for row in self.leaderboard]
        if groups := self.group_numbers():
            return [{**row, "group": groups.get(row["forecaster"])} for row in rows]
        return rows

    def columns(self) -> tuple[str, ...]:
        return Row.__struct_fields__[:-1]

    def to_dict(self) -> dict[str, Any]:
        plain = Tabular.to_dict(structs.replace(self, leaderboard=()))
        return {**plain, "leaderboard": self.rows(), "crowd": self.crowd and self.crowd.flat()}


class QuestionRow(Struct, frozen=True, gc=False):
    """A scored question: its window, its forecasters, and how the crowd did."""

    question: str
    outcome: str
    days: int
    forecasters: int
    crowd_mean_brier: float | None
    crowd_final_half_brier: float | None


class Scores(Struct, frozen=True, omit_defaults=True):
    """The boards for a log's first `events` events."""

    format: int
    method: int
    origin: str
    events: int
    rules: Rules
    calendar: tuple[Offset, ...]
    accuracy: Board
    questions: tuple[QuestionRow, ...]
    reasoning: ReasoningBoard | None = None
