"""What the commands that write, re-score and look things up give back."""

from typing import Any

from msgspec import Struct, structs, to_builtins

from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.scores import Board, Tally
from foreseal.schemas.results.tabular import Tabular


class Appended(Struct, frozen=True):
    """What a write added, or on a dry run would add."""

    # The indexes of the new events of the kind asked for are [first, first + added).
    first: int
    added: int
    # Rows that the ledger already had.
    duplicates: int = 0
    new_forecasters: tuple[str, ...] = ()
    new_judges: tuple[str, ...] = ()
    # Rows that take effect on a later day than they claim.
    late: int = 0
    # The new forecasts by whether they count. For resolutions: all forecasts on those questions.
    forecasts: Tally | None = None
    # Row number → why it was left out, where the caller asked to go on without bad rows.
    rejected: dict[int, Problem] | None = None


class Move(Struct, frozen=True, gc=False):
    """`before` and `after` are values of the figure that the new board ranks by."""

    forecaster: str
    rank_before: int | None
    rank_after: int | None
    before: float | None
    after: float | None


class Logged(Struct, frozen=True, gc=False):
    index: int
    event: Event

    def flat(self) -> dict[str, Any]:
        return {"index": self.index, **to_builtins(self.event)}


class Rescore(Tabular, frozen=True):
    """The board on a seal's inputs and today's decisions, against the one that was published."""

    seal: str
    board: Board
    moves: tuple[Move, ...]
    # The resolutions, corrections, readings and ratings since the seal.
    causes: tuple[Logged, ...]
    # Forecasts, withdrawals and answers since the seal, which a re-score leaves out.
    later_inputs: int

    def rows(self) -> list[dict[str, Any]]:
        moved = {move.forecaster: move for move in self.moves}
        rows = self.board.rows()
        for row in rows:
            move = moved.get(row["forecaster"])
            row["published_rank"] = move.rank_before if move else row["rank"]
        return rows

    def columns(self) -> tuple[str, ...]:
        return (*self.board.columns(), "published_rank")

    def to_dict(self) -> dict[str, Any]:
        return {
            "seal": self.seal,
            **self.board.to_dict(),
            "moves": to_builtins(self.moves),
            "causes": [cause.flat() for cause in self.causes],
            "later_inputs": self.later_inputs,
        }


class WhatIf(Tabular, frozen=True):
    """A board that nobody signed, and what was supposed to get it."""

    board: Board
    supposing: tuple[str, ...]

    def rows(self) -> list[dict[str, Any]]:
        return [{**row, "unofficial": True} for row in self.board.rows()]

    def to_dict(self) -> dict[str, Any]:
        return {"unofficial": True, "supposing": list(self.supposing), **self.board.to_dict()}


class Corrected(Tabular, frozen=True):
    """`index` is None on a dry run, and where the ledger already stood as the correction asks."""

    index: int | None
    changes_anything: bool
    # Where the correction can change a question's dates: its forecasts, by whether they now count.
    forecasts: Tally | None = None
    # On a dry run: the figure that the board ranks by, and whose rank or figure would move.
    rank_by: str | None = None
    moves: tuple[Move, ...] = ()

    def rows(self) -> list[dict[str, Any]]:
        return [structs.asdict(move) for move in self.moves]


class StandingForecast(Struct, frozen=True, gc=False):
    forecaster: str
    probabilities: tuple[float, ...]
    # The forecast's index in the log.
    index: int
    in_crowd: bool


class Day(Struct, frozen=True, gc=False):
    """Briers run from 0 to 2. `difference` is the crowd's less one's own: higher is better."""

    date: str
    forecast: tuple[float, ...] | None
    crowd: tuple[float, ...] | None
    crowd_size: int
    brier: float | None
    crowd_brier: float | None
    difference: float | None


class Standing(Tabular, frozen=True):
    """The forecasts that stand on a question on one day."""

    question: str
    title: str | None
    options: tuple[str, ...]
    day: str
    forecasts: tuple[StandingForecast, ...]
    crowd: tuple[float, ...] | None

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "forecaster": row.forecaster,
                "index": row.index,
                "in_crowd": row.in_crowd,
                **_by_option("p", self.options, row.probabilities),
            }
            for row in self.forecasts
        ]


class Explanation(Tabular, frozen=True):
    """One forecaster's score on one question, day by day. Figures are None until it resolves."""

    question: str
    title: str | None
    options: tuple[str, ...]
    outcome: str | None
    forecaster: str
    days: tuple[Day, ...]
    mean_brier: float | None
    relative_brier: float | None
    final_half_brier: float | None
    forecasts: Tally

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "date": day.date,
                **_by_option("p", self.options, day.forecast),
                **_by_option("crowd", self.options, day.crowd),
                "crowd_size": day.crowd_size,
                "brier": day.brier,
                "crowd_brier": day.crowd_brier,
                "difference": day.difference,
            }
            for day in self.days
        ]


class Log(Tabular, frozen=True):
    """`matching` counts the events that fit the filters, of which `events` may be the last few."""

    events: tuple[Logged, ...]
    matching: int

    def rows(self) -> list[dict[str, Any]]:
        return [event.flat() for event in self.events]

    def to_dict(self) -> dict[str, Any]:
        return {"matching": self.matching, "events": self.rows()}


def _by_option(
    prefix: str, options: tuple[str, ...], values: tuple[float, ...] | None
) -> dict[str, float | None]:
    cells = values or (None,) * len(options)
    return {f"{prefix}({option})": cell for option, cell in zip(options, cells, strict=True)}
