"""The boards as the API returns them: what scores.json holds, and what only a caller is told."""

from typing import Any, Self

from msgspec import Struct, convert, field, structs, to_builtins

from foreseal.schemas.frozen.scores import (
    JudgeRow,
    NumberRow,
    NumberTable,
    ReasoningRow,
    Tally,
    WireBoard,
    WireNumbersBoard,
    WireReasoningBoard,
    WireRow,
)
from foreseal.schemas.results.events import Logged
from foreseal.schemas.results.judging import ContestantRow, Spent
from foreseal.schemas.results.tables import key_of, table_names
from foreseal.schemas.results.tabular import Tabular, with_names


class Row(WireRow, frozen=True):
    """One forecaster's figures on the accuracy board. A missing figure or rank is None."""

    def figure(self, name: str) -> float | None:
        """A figure by name, standard or further."""
        value: float | None = self.more[name] if name in self.more else getattr(self, name)
        return value

    def flat(self) -> dict[str, Any]:
        """The row with its further figures beside the standard ones."""
        row = structs.asdict(self)
        more = row.pop("more")
        return {**row, **more}


class Board(WireBoard, Tabular, frozen=True, omit_defaults=True):
    """The accuracy board. `notices` has what else to know, such as a newer scoring method."""

    leaderboard: tuple[Row, ...]
    crowd: Row | None
    notices: tuple[str, ...] = ()
    # Id → display name. No seal has them, since they can be erased.
    names: dict[str, str] = field(default_factory=dict)
    # Forecaster → the questions whose outcome was known by the end of its training data.
    known_by_cutoff: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, board: WireBoard) -> Self:
        """The result for a board that scoring gave."""
        return convert(board, cls, from_attributes=True)

    def group_numbers(self) -> dict[str, int]:
        """Each forecaster's group, counted from 1."""
        return {name: at for at, names in enumerate(self.groups, 1) for name in names}

    def rows(self) -> list[dict[str, Any]]:
        """A row for each forecaster, in rank order."""
        rows = [row.flat() for row in self.leaderboard]
        if groups := self.group_numbers():
            rows = [{**row, "group": groups.get(row["forecaster"])} for row in rows]
        return with_names(_with_flags(rows, self.known_by_cutoff), self.names)

    def columns(self) -> tuple[str, ...]:
        """The columns that every accuracy board has."""
        return tuple(name for name in Row.__struct_fields__ if name != "more")

    def to_dict(self) -> dict[str, Any]:
        """The whole board in plain types, with flat rows."""
        plain = Tabular.to_dict(structs.replace(self, leaderboard=()))
        return {**plain, "leaderboard": self.rows(), "crowd": self.crowd and self.crowd.flat()}


class NumbersBoard(WireNumbersBoard, Tabular, frozen=True, omit_defaults=True):
    """The numbers board. `notices` is as on `Board`."""

    notices: tuple[str, ...] = ()
    # Id → display name. No seal has them, since they can be erased.
    names: dict[str, str] = field(default_factory=dict)
    # Forecaster → the questions whose outcome was known by the end of its training data.
    known_by_cutoff: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, board: WireNumbersBoard) -> Self:
        """The result for a board that scoring gave."""
        return cls(**structs.asdict(board))

    def tables_by_name(self) -> dict[str, NumberTable]:
        """The tables in order, each under a name of its own."""
        names = table_names(map(key_of, self.tables))
        return {names[key_of(table)]: table for table in self.tables}

    def rows(self) -> list[dict[str, Any]]:
        """A row for each forecaster of each table, beside what the table is of."""
        rows = [
            {"table": name}
            | dict(zip(_TABLE_COLUMNS, key_of(table), strict=True))
            | structs.asdict(row)
            for name, table in self.tables_by_name().items()
            for row in table.leaderboard
        ]
        return with_names(_with_flags(rows, self.known_by_cutoff), self.names)

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return ("table", *_TABLE_COLUMNS, *NumberRow.__struct_fields__)


_TABLE_COLUMNS = ("category", "type", "unit", "scale")


def _with_flags(
    rows: list[dict[str, Any]], flagged: dict[str, tuple[str, ...]]
) -> list[dict[str, Any]]:
    """Adds a column that counts each forecaster's flagged questions, where there are any."""
    if not flagged:
        return rows
    return [row | {"known_by_cutoff": len(flagged.get(row["forecaster"], ()))} for row in rows]


class ReasoningBoard(WireReasoningBoard, Tabular, frozen=True, omit_defaults=True):
    """The reasoning board: how judges rated the answers. `notices` is as on `Board`."""

    notices: tuple[str, ...] = ()
    # Id → display name. No seal has them, since they can be erased.
    names: dict[str, str] = field(default_factory=dict)

    contestants: tuple[ContestantRow, ...] = ()
    # What the calls of every round took.
    spent: tuple[Spent, ...] = ()

    @classmethod
    def of(cls, board: WireReasoningBoard) -> Self:
        """The result for a board that scoring gave."""
        return cls(**structs.asdict(board))

    @property
    def panel(self) -> list[JudgeRow]:
        """The judges whose ratings count."""
        return [judge for judge in self.judges if judge.on_panel]

    def rows(self) -> list[dict[str, Any]]:
        """A row for each contestant, with a column for each category."""
        rows = [structs.asdict(row) for row in self.leaderboard]
        beside = {row.forecaster: row for row in self.contestants}
        for row in rows:
            row |= {f"category({name})": score for name, score in row.pop("categories").items()}
            if own := beside.get(row["forecaster"]):
                row |= {"low": own.low, "high": own.high, "round": self.round}
        return with_names(rows, self.names)

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return tuple(name for name in ReasoningRow.__struct_fields__ if name != "categories")


class Move(Struct, frozen=True, gc=False, omit_defaults=True):
    """A change of rank or score. `before` and `after` are of the figure that ranks the board."""

    forecaster: str
    rank_before: int | None
    rank_after: int | None
    before: float | None
    after: float | None
    # On the numbers board: the name of the table.
    table: str | None = None


class Steps(Struct, frozen=True):
    """A re-score's moves in two steps: on what was resolved at the seal, then with the rest."""

    # From corrections, and from readings and ratings where there are answers.
    corrections: tuple[Move, ...]
    resolutions: tuple[Move, ...]
    newly_resolved: tuple[str, ...]


class Rescore(Tabular, frozen=True):
    """The board on a seal's inputs and today's decisions, against the one that was published."""

    seal: str
    board: Board
    moves: tuple[Move, ...]
    # The resolutions, corrections, readings and ratings since the seal.
    causes: tuple[Logged, ...]
    # Forecasts, withdrawals and answers since the seal, which a re-score leaves out.
    later_inputs: int
    moves_from: Steps

    def rows(self) -> list[dict[str, Any]]:
        """The new board's rows, each with its published rank and its rank after corrections."""
        moved = {(move.table, move.forecaster): move.rank_before for move in self.moves}
        between = {
            (move.table, move.forecaster): move.rank_before for move in self.moves_from.resolutions
        }
        rows = self.board.rows()
        for row in rows:
            key = row.get("table"), row["forecaster"]
            row["published_rank"] = moved.get(key, row["rank"])
            row["corrected_rank"] = between.get(key, row["rank"])
        return rows

    def columns(self) -> tuple[str, ...]:
        """The board's columns, and the two earlier ranks."""
        return (*self.board.columns(), "published_rank", "corrected_rank")

    def to_dict(self) -> dict[str, Any]:
        """The new board in plain types, with the moves and their causes."""
        return {
            "seal": self.seal,
            **self.board.to_dict(),
            "moves": to_builtins(self.moves),
            "moves_from": to_builtins(self.moves_from),
            "causes": [cause.flat() for cause in self.causes],
            "later_inputs": self.later_inputs,
        }


class ReasoningRescore(Rescore, frozen=True):
    """The reasoning board on a seal's answers and today's ratings, against the published one."""

    board: ReasoningBoard  # type: ignore[assignment]


class NumbersRescore(Rescore, frozen=True):
    """The numbers board on a seal's forecasts and today's outcomes, against the published one."""

    board: NumbersBoard  # type: ignore[assignment]


class WhatIf(Tabular, frozen=True):
    """A board that nobody signed, and what was supposed to get it."""

    board: Board | NumbersBoard
    supposing: tuple[str, ...]

    def rows(self) -> list[dict[str, Any]]:
        """The board's rows, each marked as unofficial."""
        return [{**row, "unofficial": True} for row in self.board.rows()]

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return (*self.board.columns(), "unofficial")

    def to_dict(self) -> dict[str, Any]:
        """The board in plain types, with what was supposed."""
        return {"unofficial": True, "supposing": list(self.supposing), **self.board.to_dict()}


class Corrected(Tabular, frozen=True):
    """What a correction did. `index` is None on a dry run, and where nothing had to change."""

    index: int | None
    changes_anything: bool
    # Where the correction can change a question's dates: its forecasts, by whether they now count.
    forecasts: Tally | None = None
    # On a dry run: the figure that the board ranks by, and whose rank or figure would move.
    rank_by: str | None = None
    moves: tuple[Move, ...] = ()
    notices: tuple[str, ...] = ()
    # On a dry run: id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)
    table = "moves"

    def rows(self) -> list[dict[str, Any]]:
        """A row for each move."""
        return with_names(super().rows(), self.names)
