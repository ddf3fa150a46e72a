"""What each forecaster last said on each question and how it scored, as columns."""

from functools import cached_property

import numpy as np

from foreseal.ledger.read.boards import windows_to_date
from foreseal.report.site.fans import shown_levels
from foreseal.report.site.words import figure_cell
from foreseal.schemas.arrays import Floats, Ints
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.results.statistics import Traces
from foreseal.scoring.analysis.daily import traces_of
from foreseal.scoring.frozen.board import PUBLISHED_DECIMALS, ScoreTable, nullable
from foreseal.scoring.frozen.figures import FIGURES
from foreseal.scoring.frozen.numbers import final_scores, significant
from foreseal.scoring.frozen.tournament import Pairs, Tournament

# The most forecasters in a chart, and the most options in a chart or a table's columns.
LINES, OPTIONS = 30, 5
# What was said of those options, then the favourite and what was said of it.
_SAID = OPTIONS + 2
_ALWAYS = ("relative_brier_mean", "mean_brier", "final_half_brier")
_WIS = ("wis", "dispersion", "overprediction", "underprediction")
_Figures = list[float | None]


class Results:
    """A row for each question and forecaster, the crowd included, with a forecast or a score.

    The columns of `said` follow its question's `options`, and those of `scores` the `figures`.
    """

    def __init__(self, tournament: Tournament) -> None:
        self._tournament = tournament
        self._slots = tournament.crowd + 1
        # An answer may name a winner and give no probability, and then it has no other figure.
        named = ("winner_accuracy",) if tournament.record.state.judging.readings else ()
        by_measure = {FIGURES[n].measure: n for n in (tournament.rules.rank_by, *_ALWAYS, *named)}
        self.figures = list(by_measure.values())
        self._sign = -1 if FIGURES[self.figures[0]].better == "higher" else 1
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
        self.question, self.forecaster = np.divmod(keys, self._slots)
        self.said = np.full((len(keys), _SAID), np.nan)
        self.said[of_stood] = said
        self.scores = np.full((len(keys), len(self.figures)), np.nan)
        self.scores[of_pairs] = np.transpose([pairs.values[m] for m in by_measure])
        self.of_quantiles = quantiles[self.question]
        self._wis = np.full((len(keys) * bool(quantiles.any()), len(_WIS)), np.nan)
        self._wis[of_final] = np.transpose([final.values[name] for name in _WIS])

    def on_question(self, number: int) -> Ints:
        """A question's rows: the best first, or with no scores, the surest of the favourite."""
        rows = self._rows_on(number)
        return rows[np.lexsort((-self.said[rows, 0], self._sign * self.scores[rows, 0]))]

    def quantiles_on_question(self, number: int) -> Ints:
        """A quantile question's rows: the lowest WIS first, or with none, the lowest median."""
        rows = self._rows_on(number)
        return rows[np.lexsort((self.said[rows, 0], self._wis[rows, 0]))]

    def of_forecaster(self, number: int) -> tuple[Ints, Ints]:
        """A forecaster's rows by question: those of options or bins, and those of quantiles."""
        order, bounds = self._by_forecaster
        rows = order[bounds[number] : bounds[number + 1]]
        return rows[~self.of_quantiles[rows]], rows[self.of_quantiles[rows]]

    def first_said(self, number: int) -> dict[int, float | None]:
        """Forecaster number → what they last gave a question's first option."""
        rows = self._rows_on(number)
        return dict(zip(self.forecaster[rows].tolist(), nullable(self.said[rows, 0]), strict=True))

    def favourites(self, rows: Ints) -> tuple[_Figures, _Figures]:
        """The option that each row gave most, and how much. A tie has no favourite."""
        return nullable(self.said[rows, OPTIONS]), nullable(self.said[rows, OPTIONS + 1])

    def quantiles(self, rows: Ints, *, parts: bool) -> tuple[list[_Figures], list[_Figures]]:
        """Each row's median, widest band and WIS. `parts` adds the other band, and the WIS's."""
        said, wis = (
            self.said[rows, : OPTIONS if parts else 3],
            self._wis[rows, : None if parts else 1],
        )
        return list(map(significant, said)), list(map(significant, wis))

    def best_and_worst(self, rows: Ints) -> list[tuple[int, str]]:
        """(question, first figure) at both ends of a forecaster's rows, unless they read alike."""
        rows = rows[~np.isnan(self.scores[rows, 0])]
        if not len(rows):
            return []
        scores = self.scores[rows, 0].round(PUBLISHED_DECIMALS)
        ends = rows[np.argsort(self._sign * scores, kind="stable")[[0, -1]]]
        best, worst = (figure_cell(self.figures[0], s) for s in nullable(self.scores[ends, 0]))
        return [*zip(self.question[ends].tolist(), (best, worst), strict=True)] * (best != worst)

    def questions_answered(self) -> list[int]:
        """How many rows each forecaster number has."""
        answered: list[int] = np.diff(self._by_forecaster[1]).tolist()
        return answered

    @cached_property
    def _by_forecaster(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.forecaster, kind="stable")
        return order, np.searchsorted(self.forecaster[order], np.arange(self._slots + 1))

    def _keys(self, pairs: Pairs) -> Ints:
        return pairs.question.astype(np.int64) * self._slots + pairs.forecaster

    def _rows_on(self, question: int) -> Ints:
        return np.arange(*np.searchsorted(self.question, [question, question + 1]))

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
