"""The tables that have a row for each question and forecaster, and the links that all tables use.

A site may have millions of these rows, so they are made here by column, and not in a template.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import NDArray

from foreseal.report.site import charts, fans
from foreseal.report.site.data import QuestionView, SiteData
from foreseal.report.site.renderer import as_text
from foreseal.report.site.words import (
    between,
    clip,
    figure_cell,
    forecaster_page,
    percent,
    quantile_cell,
    question_page,
)
from foreseal.report.words.text import MISSING, amount, harmless
from foreseal.schemas.arrays import Floats, Ints
from foreseal.scoring.frozen.board import nullable
from foreseal.scoring.frozen.figures import FIGURES

_NAME, _TITLE, _OPTION = 60, 160, 150
_Cells = NDArray[np.object_]


class Links:
    """Names and titles as links from a page under `root`. Each is made once."""

    def __init__(self, data: SiteData) -> None:
        self._data = data
        self.who, self.what = cache(self._who), cache(self._what)

    def competitor(self, root: str, forecaster: str | int) -> Markup:
        """`who`, marked if they take part without a rank."""
        id = self._id(forecaster)
        unranked = id is not None and self._data.state.forecasters[id].unranked
        return (
            self.who(root, forecaster) + Markup(' <span class="tag">not ranked</span>') * unranked
        )

    def _id(self, forecaster: str | int) -> str | None:
        if forecaster == self._data.tournament.crowd:
            return None
        return (
            self._data.tournament.names[forecaster] if isinstance(forecaster, int) else forecaster
        )

    def _who(self, root: str, forecaster: str | int) -> Markup:
        data = self._data
        if (id := self._id(forecaster)) is None:
            return Markup("The crowd")
        named = _link(root + forecaster_page(data.state.account(id)), data.names[id], _NAME, id)
        if id in data.namesakes:
            return named + Markup(" <small><bdi>{}</bdi></small>").format(harmless(id))
        return named

    def _what(self, root: str, question: str | int) -> Markup:
        numbers = self._data.state.question_ids.numbers
        race = self._data.races[question if isinstance(question, int) else numbers[question]]
        return _link(root + question_page(race.question.id), race.title, _TITLE, race.question.id)


def _link(address: str, text: str, limit: int, id: str) -> Markup:
    shown = harmless(clip(text, limit))
    # A search finds a row by its id, even where the row shows only a name.
    known_as = f' data-id="{escape(harmless(id))}"' if id != shown else ""
    return Markup(f'<a href="{escape(address)}"{known_as} dir="auto">{escape(shown)}</a>')


class RowsHtml:
    """The HTML of rows of `Results`, which are given by their numbers."""

    def __init__(self, data: SiteData, links: Links) -> None:
        self._data, self._results, self._links = data, data.results, links

    def on_question(self, race: QuestionView, rows: Ints, *, favourites: bool) -> list[str]:
        """Each forecaster's scores, or without any a bar, and their last forecast."""
        results, said = self._results, self._said[rows, : len(race.options)]
        columns = [self._forecasters[results.forecaster[rows]]]
        if race.scored:
            columns += [*self._scores[rows].T, *said.T]
        elif race.options:
            bars = ["" if p is None else charts.bar(p) for p in nullable(results.said[rows, 0])]
            columns += [said[:, 0], _cells(bars), *said.T[1:]]
        if favourites:
            favourite = cache(partial(_favourite, race.question.options))
            columns.append(_cells(map(favourite, *results.favourites(rows))))
        return _joined(columns)

    def of_forecaster(self, rows: Ints, *, scored: bool, weighted: bool) -> list[str]:
        """Each question's outcome, what was said of it, and the scores."""
        questions = self._results.question[rows]
        columns = [self._questions[questions], self._said[rows, 0]]
        if scored:
            columns += [*self._scores[rows].T]
        if weighted:
            columns.append(self._weights[questions])
        return _joined(columns)

    def quantiles_on_question(self, race: QuestionView, rows: Ints, axis: fans.Axis) -> list[str]:
        """Each forecaster's last quantiles, drawn and in figures, with their scores."""
        quantity, resolved = axis.quantity, race.status == "resolved"
        bands = fans.bands(quantity.levels)

        def middle(values: list[float | None], wis: list[float | None]) -> str:
            cells = [
                f'<td class="main">{amount(wis[0])}' if resolved else "",
                f"<td>{quantile_cell(values[0], quantity)}",
                f'<td class="plotted">{fans.quantile_marks(values, len(bands), axis)}',
                *(
                    f"<td>{between(values[at], values[at + 1], quantity)}"
                    for at in range(1, 2 * len(bands), 2)
                ),
                *(f"<td>{amount(part)}" for part in wis[1:] if resolved),
            ]
            return "".join(cells)

        columns = [
            self._forecasters[self._results.forecaster[rows]],
            _cells(map(middle, *self._results.quantiles(rows, parts=True))),
        ]
        return _joined([*columns, *self._scores[rows].T] if race.scored else columns)

    def quantiles_of_forecaster(self, rows: Ints, *, scored: bool) -> list[str]:
        """Each question's outcome, the last median with its widest interval, and the scores."""

        def middle(question: int, values: list[float | None], wis: list[float | None]) -> str:
            quantity = self._data.races[question].question.quantity
            assert quantity
            bands, interval = fans.bands(quantity.levels), MISSING
            if bands and values[0] is not None:
                interval = f"{bands[0].name}: {between(values[1], values[2], quantity)}"
            return (
                f"<td>{quantile_cell(values[0], quantity)}<td><small>{interval}</small>"
                f'<td class="main">{amount(wis[0])}'
            )

        questions = self._results.question[rows]
        columns = [
            self._questions[questions],
            _cells(map(middle, questions.tolist(), *self._results.quantiles(rows, parts=False))),
        ]
        return _joined([*columns, *self._scores[rows].T] if scored else columns)

    @cached_property
    def _forecasters(self) -> _Cells:
        """The start of a row, by forecaster number."""
        crowd, who = self._data.tournament.crowd, self._links.who
        starts = ["<tr>"] * crowd + ['<tr class="crowd">']
        return _cells(f'{tr}<th scope="row">{who("../", at)}' for at, tr in enumerate(starts))

    @cached_property
    def _questions(self) -> _Cells:
        """The start of a row with the outcome, or else the favourite, by question number."""

        def start(race: QuestionView) -> str:
            lead = escape(harmless(clip(race.lead or race.outcome or MISSING, _NAME)))
            tag = "" if race.status == "resolved" else f' <span class="tag">{race.stage}</span>'
            tag += " <small>tied</small>" * race.tied
            what = self._links.what("../", race.number)
            return f'<tr><th scope="row">{what}<td class="words">{lead}{tag}'

        return _cells(map(start, self._data.races))

    @cached_property
    def _weights(self) -> _Cells:
        return _cells(f"<td>{escape(race.question.weight or 1)}" for race in self._data.races)

    @cached_property
    def _said(self) -> _Cells:
        results = self._results
        said = results.said[:, : max([1, *map(len, results.options.values())])]
        return _figures(np.where(results.of_quantiles[:, None], np.nan, said), percent, 2)

    @cached_property
    def _scores(self) -> _Cells:
        columns = [
            _figures(values, partial(figure_cell, name), FIGURES[name].decimals)
            for name, values in zip(self._results.figures, self._results.scores.T, strict=True)
        ]
        return np.column_stack(columns)


def _figures(values: Floats, words: Callable[[float | None], str], decimals: int) -> _Cells:
    """A cell for each value. Those that plainly round alike are put into words once.

    That leaves out any near a tie, and any near 0 or 1, where a percent has words of its own.
    """
    rounded = values.round(decimals)
    plain = (np.abs(values - rounded) < 0.499 / 10**decimals) & (rounded != 0) & (rounded != 1)
    distinct, places = np.unique(np.where(plain, rounded, values).ravel(), return_inverse=True)
    cells = _cells(f"<td>{escape(words(value))}" for value in nullable(distinct))
    return cells[places].reshape(values.shape)


def _favourite(options: Sequence[str], option: float | None, share: float | None) -> str:
    if option is not None:
        words = (
            f"<bdi>{as_text(clip(options[int(option)], _OPTION))}</bdi> {escape(percent(share))}"
        )
    else:
        words = f"Tied at {escape(percent(share))}" if share else MISSING
    return f'<td class="words">{words}'


def _cells(texts: Iterable[str]) -> _Cells:
    return np.fromiter(texts, object)


def _joined(columns: Sequence[_Cells]) -> list[str]:
    lists = [column.tolist() for column in columns]
    return list(map("".join, zip(*lists, ["\n"] * len(lists[0]), strict=True)))
