"""What each forecaster last said on each question and how it scored, as columns."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foreseal.ledger.read.boards import windows_to_date
from foreseal.report.site.fans import shown_levels
from foreseal.report.site.words import figure_cell, percent
from foreseal.schemas.arrays import Floats, Ints
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.results.statistics import Traces
from foreseal.scoring.analysis.daily import traces_of
from foreseal.scoring.frozen.board import ScoreTable, nullable
from foreseal.scoring.frozen.figures import FIGURES
from foreseal.scoring.frozen.numbers import final_scores, significant
from foreseal.scoring.frozen.tournament import Pairs, Tournament

# The most forecasters in a chart, and the most options in a chart or a table's columns.
LINES, OPTIONS = 30, 5
# What was said of those options, then the favourite and what was said of it.
_SAID = OPTIONS + 2
_ALWAYS = ("relative_brier_mean", "mean_brier", "final_half_brier")
_WIS = ("wis", "dispersion", "overprediction", "underprediction")


class Result(NamedTuple):
    """A row of `Results`. `said` follows its `options`, and `scores` its `figures`."""

    question: int
    forecaster: int
    # The first of `said`, as a number.
    share: float | None
    said: tuple[str, ...]
    scores: tuple[str, ...]
    # The first of `scores`, as a number.
    score: float | None
    # The option that was given most, and how much. A tie has no favourite.
    favourite: int | None
    favoured: float | None


class QuantileResult(NamedTuple):
    """A row of `Results` on a quantile question. `values` are at its `shown_levels`."""

    question: int
    forecaster: int
    values: list[float | None]
    # The WIS, and then its three parts.
    wis: list[float | None]
    scores: tuple[str, ...]


class Results:
    """A row for each question and forecaster, the crowd included, with a forecast or a score."""

    def __init__(self, tournament: Tournament) -> None:
        self._tournament = tournament
        self._slots = tournament.crowd + 1
        # An answer may name a winner and give no probability, and then it has no other figure.
        named = ("winner_accuracy",) if tournament.record.state.judging.readings else ()
        by_measure = {FIGURES[n].measure: n for n in (tournament.rules.rank_by, *_ALWAYS, *named)}
        self.figures = list(by_measure.values())
        # By question number. A question on which no forecast ever stood has neither.
        self.traces: dict[int, Traces] = {}
        self.options: dict[int, list[int]] = {}

        stood, said = self._last_forecasts()
        pairs = ScoreTable(tournament, tournament.questions.asked, self.figures).pairs
        quantiles = tournament.questions.quantiles
        final = final_scores(tournament, quantiles & tournament.questions.resolved)
        keys, row = np.unique(
            np.concatenate([stood, *map(self._keys, (pairs, final))]), return_inverse=True
        )
        of_stood, of_pairs, of_final = np.split(row, np.cumsum([len(stood), len(pairs.question)]))
        self._question, self._forecaster = np.divmod(keys, self._slots)
        self._said = np.full((len(keys), _SAID), np.nan)
        self._said[of_stood] = said
        self._scores = np.full((len(keys), len(self.figures)), np.nan)
        self._scores[of_pairs] = np.transpose([pairs.values[m] for m in by_measure])
        self._of_quantiles = quantiles[self._question]
        self._wis = np.full((len(keys) * bool(quantiles.any()), len(_WIS)), np.nan)
        self._wis[of_final] = np.transpose([final.values[name] for name in _WIS])

    def on_question(self, number: int) -> list[Result]:
        """A question's rows: the best first, or with no scores, the surest of the favourite."""
        rows = self._rows_on(number)
        sign = -1 if FIGURES[self.figures[0]].better == "higher" else 1
        rows = rows[np.lexsort((-self._said[rows, 0], sign * self._scores[rows, 0]))]
        width = len(self.options.get(number, ()))
        return list(self._results(rows, width))

    def of_forecaster(self, number: int) -> list[Result]:
        """A forecaster's rows by question, with what was said of each first option alone."""
        rows = self._rows_of(number)
        return list(self._results(rows[~self._of_quantiles[rows]], 1))

    def quantiles_on_question(self, number: int) -> list[QuantileResult]:
        """A quantile question's rows: the lowest WIS first, or with none, the lowest median."""
        rows = self._rows_on(number)
        return self._quantile_results(rows[np.lexsort((self._said[rows, 0], self._wis[rows, 0]))])

    def quantiles_of_forecaster(self, number: int) -> list[QuantileResult]:
        """A forecaster's rows on quantile questions, which `of_forecaster` leaves out."""
        rows = self._rows_of(number)
        return self._quantile_results(rows[self._of_quantiles[rows]])

    def best_and_worst(self, results: list[Result]) -> tuple[Result, Result] | None:
        """Of one forecaster's rows, by the first figure, unless all score alike."""
        sign = -1 if FIGURES[self.figures[0]].better == "higher" else 1
        rows = sorted(
            (row for row in results if row.score is not None), key=lambda r: sign * (r.score or 0)
        )
        return (rows[0], rows[-1]) if rows and rows[0].scores[0] != rows[-1].scores[0] else None

    def questions_answered(self) -> list[int]:
        """How many rows each forecaster number has."""
        answered: list[int] = np.diff(self._by_forecaster[1]).tolist()
        return answered

    @cached_property
    def _by_forecaster(self) -> tuple[Ints, Ints]:
        order = np.argsort(self._forecaster, kind="stable")
        return order, np.searchsorted(self._forecaster[order], np.arange(self._slots + 1))

    def _keys(self, pairs: Pairs) -> Ints:
        return pairs.question.astype(np.int64) * self._slots + pairs.forecaster

    def _rows_on(self, question: int) -> Ints:
        return np.arange(*np.searchsorted(self._question, [question, question + 1]))

    def _rows_of(self, forecaster: int) -> Ints:
        order, bounds = self._by_forecaster
        return order[bounds[forecaster] : bounds[forecaster + 1]]

    def _score_cells(self, rows: Ints) -> Iterator[tuple[str, ...]]:
        scores = [
            [figure_cell(name, value) for value in nullable(column)]
            for name, column in zip(self.figures, self._scores[rows].T, strict=True)
        ]
        return zip(*scores, strict=True)

    def _quantile_results(self, rows: Ints) -> list[QuantileResult]:
        return list(
            map(
                QuantileResult,
                self._question[rows].tolist(),
                self._forecaster[rows].tolist(),
                map(significant, self._said[rows]),
                map(significant, self._wis[rows]),
                self._score_cells(rows),
            )
        )

    def _results(self, rows: Ints, width: int) -> Iterator[Result]:
        said = [list(map(percent, nullable(column))) for column in self._said[rows, :width].T]
        return map(
            Result,
            self._question[rows].tolist(),
            self._forecaster[rows].tolist(),
            nullable(self._said[rows, 0]),
            zip(*said, strict=True) if said else [()] * len(rows),
            self._score_cells(rows),
            nullable(self._scores[rows, 0]),
            [None if at is None else int(at) for at in nullable(self._said[rows, OPTIONS])],
            nullable(self._said[rows, OPTIONS + 1]),
        )

    def _last_forecasts(self) -> tuple[Ints, Floats]:
        """Each pair's key, and its forecast on the last day. Keeps the traces on the way."""
        tournament = self._tournament
        asked, everyone = tournament.questions.asked, np.ones(tournament.crowd, bool)
        numbers = tournament.record.state.question_ids.numbers
        keys, said = [np.empty(0, np.int64)], [np.empty((0, _SAID))]
        windows = windows_to_date(tournament, asked)
        for s in tournament.timelines(asked & (tournament.hidden == 0), windows=windows):
            for traces in traces_of(tournament, windows, s, everyone, LINES):
                self.traces[numbers[traces.question]] = traces
                self.options[numbers[traces.question]] = traces.leading(OPTIONS)
            chosen = np.zeros((len(s.questions), OPTIONS), np.int64)
            for row, number in zip(chosen, s.questions.tolist(), strict=True):
                options = self.options.get(number, [])
                if s.quantity and s.kind == QuestionKind.quantiles:
                    options = shown_levels(s.quantity.levels)
                row[: len(options)] = options
            last = s.shown[chosen[s.question[s.final]].T, s.final]
            columns = [*last, *_favourites(s.shown[:, s.final])]
            said.append(np.transpose([s.for_pairs(s.final, column) for column in columns]))
            question = s.questions[s.pair_question].astype(np.int64)
            keys.append(question * self._slots + s.pair_forecaster)
        return np.concatenate(keys), np.concatenate(said)


def _favourites(forecasts: Floats) -> tuple[Floats, Floats]:
    """For each column: the one row that is highest, or NaN, and the highest value."""
    most = forecasts.max(axis=0)
    alone = (forecasts == most).sum(axis=0) == 1
    return np.where(alone, forecasts.argmax(axis=0), np.nan), most
