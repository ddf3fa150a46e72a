"""The numbers board as the site lays it out, and each forecaster's calibration by level."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import structs

from foreseal.schemas.frozen.scores import NumberRow, NumberTable, WireNumbersBoard
from foreseal.schemas.results.boards import NumbersBoard
from foreseal.schemas.results.statistics import LevelShare
from foreseal.scoring.analysis.cutoffs import suspect_questions
from foreseal.scoring.analysis.levels import level_shares
from foreseal.scoring.frozen.numbers import COVERAGES
from foreseal.scoring.frozen.tournament import Tournament

# The front page has the first so many tables, and each further page as many.
TABLES_PER_PAGE = 6
# A bar is cut at this many times the middle WIS, or one wild entry would flatten all the others.
_LONGEST_BAR = 3


class TableView(NamedTuple):
    """A table of the numbers board, with its place. `number` counts from 1."""

    number: int
    name: str
    table: NumberTable

    @property
    def id(self) -> str:
        """The id of its list, by which the verify page finds it."""
        return f"numbers-{self.number}"

    @property
    def page(self) -> str:
        """The page that it is on."""
        before = (self.number - 1) // TABLES_PER_PAGE
        return f"numbers-{before + 1}.html" if before else "index.html"

    @property
    def rows(self) -> list[NumberRow]:
        """The forecasters, and then the crowd, which has no figure to be placed by."""
        return [*self.table.leaderboard, *filter(None, [self.table.crowd])]

    @property
    def leaders(self) -> list[str]:
        """Those ranked first."""
        return [row.forecaster for row in self.table.leaderboard if row.rank == 1]

    @property
    def coverages(self) -> list[int]:
        """The central intervals that its questions have."""
        rows = self.table.leaderboard
        return [p for p in COVERAGES if any(getattr(r, f"coverage_{p}") is not None for r in rows)]


class Numbers:
    """All that the pages show of the numbers board."""

    def __init__(self, sealed: WireNumbersBoard, tournament: Tournament) -> None:
        self._tournament = tournament
        shown = tournament.questions.resolved & tournament.questions.quantiles
        flagged = suspect_questions(tournament, shown)
        self.board = structs.replace(NumbersBoard.of(sealed), known_by_cutoff=flagged)
        self.tables = [
            TableView(number, *named)
            for number, named in enumerate(self.board.tables_by_name().items(), 1)
        ]
        self.scored = any(table.leaderboard for table in sealed.tables)
        self.questions = sum(table.questions for table in sealed.tables)

    @cached_property
    def pages(self) -> dict[str, list[TableView]]:
        """The tables on each page."""
        found = defaultdict(list)
        for view in self.tables:
            found[view.page].append(view)
        return dict(found)

    @cached_property
    def sole_leader(self) -> str | None:
        """Whoever is alone in first place in every table."""
        firsts = {tuple(view.leaders) for view in self.tables}
        return first[0] if len(firsts) == 1 and len(first := firsts.pop()) == 1 else None

    @cached_property
    def places(self) -> dict[str, dict[int, NumberRow]]:
        """Forecaster → their row by the number of its table, in the order of the board."""
        found: dict[str, dict[int, NumberRow]] = defaultdict(dict)
        for view in self.tables:
            for row in view.table.leaderboard:
                found[row.forecaster][view.number] = row
        return dict(found)

    @cached_property
    def levels(self) -> dict[str, list[LevelShare]]:
        """Forecaster → how often the outcome fell under each level of their last forecasts."""
        tournament, found = self._tournament, defaultdict(list)
        everyone = np.ones(tournament.crowd, bool)
        for share in level_shares(tournament, tournament.questions.asked, everyone, "final"):
            found[share.forecaster].append(share)
        return dict(found)


def full_bar(rows: list[NumberRow]) -> float:
    """The WIS that fills a bar of this table."""
    scores = sorted(row.wis for row in rows if row.wis)
    return min(scores[-1], _LONGEST_BAR * scores[(len(scores) - 1) // 2]) if scores else 1


def stacked(row: NumberRow, full: float) -> list[tuple[str, str, str]]:
    """(name, start, width) for each part of a WIS. A bar that is too long keeps its proportions."""
    parts, start, whole = [], 0.0, max(full, row.wis or 0)
    for name in ("dispersion", "overprediction", "underprediction"):
        if width := 100 * (getattr(row, name) or 0) / whole:
            parts.append((name, f"{start:.1f}%", f"{width:.1f}%"))
            start += width
    return parts
