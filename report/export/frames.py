"""A ledger's contents as tidy polars frames. A long table comes in pieces."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec import json, structs

from foreseal.ledger.history import History
from foreseal.ledger.read.boards import tournament_of, windows_to_date
from foreseal.ledger.read.changes import changes_at
from foreseal.ledger.read.reasoning import transcripts
from foreseal.report.export import benchmark
from foreseal.report.export.quantities import as_text, rounded, what_is_asked
from foreseal.report.words.events import describe_change
from foreseal.schemas.arrays import Floats, Ints, offsets_of, ranges
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Correction, QuestionKind
from foreseal.schemas.frozen.fields import CERTAIN, type_of
from foreseal.schemas.frozen.scores import CROWD
from foreseal.schemas.frozen.times import NEVER, micros_column
from foreseal.schemas.results.boards import Board, NumbersBoard
from foreseal.scoring.frozen.board import ScoreTable
from foreseal.scoring.frozen.counting import Status
from foreseal.scoring.frozen.numbers import final_scores
from foreseal.scoring.frozen.quantiles import wis
from foreseal.scoring.frozen.timelines import Timelines
from foreseal.scoring.frozen.tournament import Pairs

Pieces = Iterator[pl.DataFrame]

_PIECE_ROWS = 500_000
MAX_DAILY_ROWS = 500_000_000


class Frames:
    """The tables of an export, each made when it is asked for."""

    def __init__(self, history: History, as_of: str | None) -> None:
        tournament = self.tournament = tournament_of(history.as_of(as_of))
        self._transcripts = transcripts(history, as_of=as_of).answers
        self._history = history
        self._state = tournament.record.state
        self._ids = _strings(tournament.questions.ids)
        self._names = _strings([*tournament.names, CROWD])
        # Each cell of a question's forecasts is for an option, or else for a level.
        asked, questions = self._state.questions.values(), tournament.questions
        self._first_cell = np.cumsum(questions.width) - questions.width
        self._options = _strings([o for q in asked for o in q.options or [None] * q.width])
        self._levels = (
            pl.Series(
                [
                    at
                    for q in asked
                    for at in (q.quantity and q.quantity.levels) or [None] * q.width
                ],
                dtype=pl.Float64,
            ).to_numpy()
            / CERTAIN
        )
        dates = np.array([bool(q and q.type == "date") for q in questions.quantities], bool)
        self._dated = dates & questions.quantiles
        self.has_quantiles = bool(questions.quantiles.any())
        self._table = ScoreTable(tournament)

    def questions(self) -> Pieces:
        """A row for each question, with its outcome."""
        columns, asked = self.tournament.questions, list(self._state.questions.values())
        resolutions = [self._state.resolutions.get(question.id) for question in asked]
        options = [None if q.quantity else "|".join(q.options) for q in asked]
        yield pl.DataFrame(
            {
                "question": self._ids,
                "title": _strings([question.title for question in asked]),
                "options": _strings(options),
                **(what_is_asked(asked).to_dict() if any(columns.quantities) else {}),
                "ordered": columns.ordered,
                "opens": _times(columns.opens),
                "closes": _times(columns.closes),
                "category": _strings([question.category for question in asked]),
                "weight": columns.weight,
                "criteria": _strings([question.criteria for question in asked]),
                "status": _strings([self._state.status(question.id) for question in asked]),
                "outcome": _strings([r.outcome if r else None for r in resolutions]),
                "known": _times(columns.known),
                "source": _strings([r.source if r else None for r in resolutions]),
            }
        )

    def forecasters(self) -> Pieces:
        """A row for each forecaster."""
        state, people = self._state, list(self._state.forecasters.values())
        names, cutoffs = self._history.names(), [person.cutoff for person in people]
        yield pl.DataFrame(
            {
                "forecaster": self._names[:-1],
                "kind": _strings([person.kind for person in people]),
                "family": _strings([person.family for person in people]),
                "in_crowd": self.tournament.members,
                "scored_as": _strings([state.account(person.id) for person in people]),
                "excluded": np.array([p.id in state.excluded_forecasters for p in people], bool),
                "unranked": ~self.tournament.competing,
                **({"cutoff": _strings(cutoffs).str.to_date("%F")} if any(cutoffs) else {}),
                "name": _strings([names.get(person.id) for person in people]),
            }
        )

    def forecasts(self) -> Pieces:
        """A row for each option or level of a forecast, as given, and one for each withdrawal."""
        counting = self.tournament.counting
        entries, causes = counting.entries, _strings([None, *(s.name for s in list(Status)[1:])])
        widths = np.maximum(entries.widths, 1)
        # A withdrawal has no numbers, and nor has a forecast that is hidden.
        cells, blank = np.append(entries.cells, 0), entries.widths == 0
        for rows in _pieces(widths):
            option = ranges(np.zeros_like(rows), widths[rows])
            row = np.repeat(rows, widths[rows])
            withdrawn = entries.kind[row] == EntryKind.withdrawal
            given = np.where(blank[row], np.nan, cells[entries.offsets[row] + option])
            yield pl.DataFrame(
                {
                    "event": entries.index[row],
                    "question": self._ids.gather(entries.question[row]),
                    "forecaster": self._names.gather(entries.forecaster[row]),
                    "made": _times(entries.made[row]),
                    **self._said(entries.question[row], option, given / CERTAIN, given),
                    "withdrawn": withdrawn,
                    "recorded": _times(entries.recorded[row]),
                    "effective": _times(counting.effective[row]),
                    "counts": counting.status[row] == Status.counted,
                    "why_not": causes.gather(counting.status[row]),
                },
                nan_to_null=True,
            )

    def board(self) -> Pieces:
        """The accuracy board."""
        board = Board.of(self._table.board())
        types = {"rank": pl.Int64, "forecaster": pl.String, "questions": pl.Int64}
        types |= dict.fromkeys(self._table.figures, pl.Float64)
        yield self._named(pl.DataFrame(board.rows(), types))

    def scores(self) -> Pieces:
        """A row for each question and forecaster, and for the crowd. No weight is applied."""
        yield self._scores(self._table.pairs, lambda values: values.round(12))

    def numbers_board(self) -> Pieces:
        """The numbers board, with its tables end to end."""
        board = NumbersBoard.of(self.tournament.method.numbers_board(self.tournament, None))
        yield self._named(
            _table(dict.fromkeys(board.columns(), pl.Float64) | _NOT_FIGURES, board.rows())
        )

    def _named(self, board: pl.DataFrame) -> pl.DataFrame:
        """Adds a last column of display names, where there are any."""
        names = self._history.names()
        column = _strings([names.get(id) for id in board["forecaster"]])
        return board.with_columns(name=column) if names else board

    def numbers_scores(self) -> Pieces:
        """As `scores`, with the figures of the last quantiles that stood."""
        questions = self.tournament.questions
        chosen = questions.resolved & questions.quantiles
        yield self._scores(final_scores(self.tournament, chosen), rounded)

    def crowd(self) -> Pieces:
        """The crowd's forecast, a row for each option or level, and day."""
        for piece in self._daily(of_crowd=True):
            yield piece.drop("forecaster", "event")

    def standing(self) -> Pieces:
        """The standing forecasts, a row for each forecaster, option or level, and day."""
        for piece in self._daily(of_crowd=False):
            yield piece.drop("crowd_size")

    def answers(self) -> Pieces:
        """The answers that count, in every round. An erased or withheld text is null."""
        yield _table(benchmark.ANSWERS, map(structs.asdict, self._transcripts))

    def ratings(self) -> Pieces:
        """A row for each answer and judge."""
        rows = (
            structs.asdict(answer) | structs.asdict(opinion)
            for answer in self._transcripts
            for opinion in answer.opinions
        )
        yield _table(benchmark.RATINGS, rows)

    def rounds(self) -> Pieces:
        """A row for each round and question, with its context."""
        yield _table(benchmark.ROUNDS, benchmark.rounds(self._history, self._state))

    def attempts(self) -> Pieces:
        """A row for each call to a model, failed or not, with what it took."""
        yield _table(benchmark.ATTEMPTS, benchmark.attempts(self._history, self._state))

    def corrections(self) -> Pieces:
        """A row for each correction, with the values that it changed as JSON objects."""
        size = self.tournament.record.inputs_before
        made = {
            at: e for at, e in self._history.folded_between(0, size) if isinstance(e, Correction)
        }
        changed = [each.flat() for each in changes_at(self._history, set(made)).values()]
        yield pl.DataFrame(
            {
                "event": np.array(list(made), np.int64),
                "recorded": _times(micros_column([event.recorded for event in made.values()])),
                "kind": _strings([type_of(event.change) for event in made.values()]),
                "change": _strings([describe_change(event.change) for event in made.values()]),
                "reason": _strings([event.reason for event in made.values()]),
                **{
                    side: _strings([json.encode(each[side]).decode() for each in changed])
                    for side in ("before", "after")
                },
            }
        )

    def require_few_days(self, *, daily: bool) -> None:
        """Refuses at once a table by days that could pass the limit."""
        questions, entries = self.tournament.questions, self.tournament.counting.entries
        cells = windows_to_date(self.tournament, self._table.among).days * questions.width
        pairs = np.unique(entries.question.astype(np.int64) << 32 | entries.forecaster * daily)
        rows = cells * np.bincount(pairs >> 32, minlength=len(cells))
        if rows.sum() > MAX_DAILY_ROWS:
            longest = questions.ids[int(rows.argmax())]
            remedy = "Leave out --daily." if daily else f"Check when {longest!r} opens."
            raise Refused(
                f"A table by days could have {rows.sum():,} rows, and the limit is "
                f"{MAX_DAILY_ROWS:,}. {remedy}",
                code="too-large",
            )

    def _daily(self, *, of_crowd: bool) -> Pieces:
        """A row for each option on each day of each spell. Briers are null without an outcome."""
        tournament, questions = self.tournament, self.tournament.questions
        windows = windows_to_date(tournament, self._table.among)
        schema = {n: t for n, t in _DAILY.items() if self.has_quantiles or n not in _OF_QUANTILES}
        if self._dated.any():
            schema["value"] = pl.String()
        yield pl.DataFrame(schema=schema)
        for s in tournament.timelines(
            self._table.among & (tournament.hidden == 0), windows=windows
        ):
            spells = np.flatnonzero((s.forecaster == tournament.crowd) == of_crowd)
            sizes = np.zeros(len(s.index), np.int64)
            sizes[s.forecaster == tournament.crowd] = s.crowd_size[s.crowd_size > 0]
            values, scores = _forecasts_and_wis(s, tournament.crowd)
            # The spells' days lie end to end, and a piece may end inside one.
            days, step = offsets_of(s.spell_days[spells]), _PIECE_ROWS // len(s.p)
            for first in range(0, days[-1], step):
                at = np.arange(first, min(first + step, days[-1]))
                which = np.searchsorted(days, at, "right") - 1
                day = np.repeat(s.start[spells[which]] + at - days[which], len(s.p))
                spell = np.repeat(spells[which], len(s.p))
                option, question = np.arange(len(spell)) % len(s.p), s.questions[s.question[spell]]
                date = windows.calendar.dates[windows.first[question] + day]
                given = values[option, spell]
                columns = {
                    "question": self._ids.gather(question),
                    "date": date.view("datetime64[D]"),
                    "forecaster": self._names.gather(s.forecaster[spell]),
                    **self._said(question, option, given.round(12), given),
                    "brier": np.where(questions.scored[question], s.brier[spell].round(12), np.nan),
                    "wis": scores[spell],
                    "crowd_size": sizes[spell],
                    "event": s.index[spell],
                }
                yield pl.DataFrame({n: columns[n] for n in schema}, schema, nan_to_null=True)

    def _said(self, question: Ints, cell: Ints, p: Floats, value: Floats) -> dict[str, Any]:
        """Each row's option and probability, or its level and value. NaN has none of them."""
        at = pl.Series(self._first_cell[question] + cell)
        at.scatter(np.flatnonzero(np.isnan(p)), None)
        if not self.has_quantiles:
            return {"option": self._options.gather(at), "probability": p}
        quantile = self.tournament.questions.quantiles[question]
        value = np.where(quantile, value, np.nan)
        return {
            "option": self._options.gather(at),
            "probability": np.where(quantile, np.nan, p),
            "level": pl.Series(self._levels, nan_to_null=True).gather(at),
            "value": as_text(value, self._dated[question]) if self._dated.any() else value,
        }

    def _scores(self, pairs: Pairs, shorten: Callable[[Floats], Floats]) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "question": self._ids.gather(pairs.question),
                "forecaster": self._names.gather(pairs.forecaster),
                "is_crowd": pairs.forecaster == self.tournament.crowd,
                **{measure: shorten(values) for measure, values in pairs.values.items()},
            },
            nan_to_null=True,
        )


def _forecasts_and_wis(s: Timelines, crowd: int) -> tuple[Floats, Floats]:
    """Each spell's forecast as a user reads it, and its WIS if it has one."""
    if s.kind != QuestionKind.quantiles:
        return s.p, np.full(len(s.index), np.nan)
    values, scales, means = s.shown.copy(), s.scales[s.question], s.forecaster == crowd
    scores = wis(scales.scaled(values), s.levels, scales.scaled(s.value[s.question]))
    values[:, means] = [rounded(row) for row in values[:, means]]
    return values, rounded(scores)


_DAILY = pl.Schema(
    {
        "question": pl.String,
        "date": pl.Date,
        "forecaster": pl.String,
        "option": pl.String,
        "probability": pl.Float64,
        "level": pl.Float64,
        "value": pl.Float64,
        "brier": pl.Float64,
        "wis": pl.Float64,
        "crowd_size": pl.Int64,
        "event": pl.Int64,
    }
)
_OF_QUANTILES = ("level", "value", "wis")
_NOT_FIGURES = {"rank": pl.Int64, "questions": pl.Int64} | dict.fromkeys(
    ("table", "category", "type", "unit", "scale", "forecaster"), pl.String
)


def _table(schema: Mapping[str, Any], rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    """The rows' values under a schema, with times and dates read from their text."""
    listed = list(rows)
    dated = {name: kind for name, kind in schema.items() if kind.is_temporal()}
    columns = {name: [row.get(name) for row in listed] for name in schema}
    frame = pl.DataFrame(columns, {**schema, **dict.fromkeys(dated, pl.String)})
    return frame.with_columns(
        pl.col(name).str.strptime(kind, "%F" if kind == pl.Date else "%+")
        for name, kind in dated.items()
    )


def _strings(values: Sequence[str | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.String)


def _times(instants: Ints) -> pl.Series:
    missing = np.flatnonzero(instants == NEVER)
    return pl.Series(instants.copy()).scatter(missing, None).cast(pl.Datetime("us", "UTC"))


def _pieces(rows_each: Ints) -> list[Ints]:
    """Positions in runs that make about a piece's worth of rows. There is always one run."""
    cuts = np.flatnonzero(np.diff(np.cumsum(rows_each) // _PIECE_ROWS)) + 1
    return np.split(np.arange(len(rows_each)), cuts)
