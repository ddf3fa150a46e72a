"""The numbers board as a chart: what each forecaster's weighted interval score is made of."""

from statistics import median_low
from textwrap import fill, shorten

import numpy as np
from matplotlib.axes import Axes

from foreseal.ledger.storage.source import PathArg
from foreseal.report.plots.drawing import COLOURS, Chart, drawing, label, people
from foreseal.report.words.text import Label, amount, harmless
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.frozen.scores import NumberRow, NumberTable
from foreseal.schemas.results.boards import NumbersBoard, WhatIf

_PARTS = {
    "dispersion": ("Dispersion (spread)", "0.7"),
    "overprediction": ("Overprediction (too high)", COLOURS[1]),
    "underprediction": ("Underprediction (too low)", COLOURS[0]),
}
_TABLES, _FORECASTERS = 6, 50
# A bar runs off the chart beyond this many times the middle one.
_REACH = 10


def plot_numbers(board: NumbersBoard | WhatIf, path: PathArg | None = None) -> Chart:
    """Draws the three parts of each mean WIS, in the board's order: up to 6 tables of 50."""
    title = "Weighted interval score, in its three parts (lower is better)"
    numbers = board.board if isinstance(board, WhatIf) else board
    if not isinstance(numbers, NumbersBoard):
        raise Refused("Only the numbers board can be drawn. `score_numbers` gives it.")
    named = {name: table for name, table in numbers.tables_by_name().items() if table.leaderboard}
    tables = list(named.values())
    if not tables:
        raise Refused("There is nothing to plot: no quantiles stood on a resolved question.")
    if len(tables) > _TABLES:
        title += f", on {_TABLES} of {len(tables):,} tables"
    if isinstance(board, WhatIf):
        supposed = harmless(f"Unofficial. What if: {'; '.join(board.supposing)}")
        title += f"\n{fill(shorten(supposed, 160), 80)}"
    tables = tables[:_TABLES]
    who = people(numbers.names, (row.forecaster for each in tables for row in each.leaderboard))
    bars = [len(_rows(table)) for table in tables]
    with drawing(path, 7.5, 0.9 + sum(0.8 + 0.22 * count for count in bars)) as page:
        panels = page.subplots(len(tables), squeeze=False, height_ratios=bars)[:, 0]
        for axes, (name, table) in zip(panels, named.items(), strict=False):
            _table(axes, name, table, who)
        page.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        page.suptitle(title)
    return page


def _rows(table: NumberTable) -> list[NumberRow]:
    return [*table.leaderboard[:_FORECASTERS], *filter(None, [table.crowd])]


def _table(axes: Axes, name: str, table: NumberTable, who: Label) -> None:
    rows = _rows(table)
    places, ends = np.arange(len(rows)), np.zeros(len(rows))
    for part, (words, colour) in _PARTS.items():
        lengths = np.array([getattr(row, part) for row in rows])
        axes.barh(places, lengths, 0.72, left=ends, color=colour, label=words)
        ends = ends + lengths
    # The crowd is left out of it, since one wild entry can take the crowd along.
    middle = median_low(ends[: len(rows) - bool(table.crowd)])
    longest = ends[ends <= (_REACH * middle or np.inf)].max() or 1
    for place, row, end in zip(places.tolist(), rows, ends.tolist(), strict=True):
        words = amount(row.wis) + f" on {row.questions:,}" * (row.questions < table.questions)
        if end > longest:
            box = {"facecolor": "white", "linewidth": 0, "pad": 1}
            words += ", off the chart → "
            axes.text(1.2 * longest, place, words, va="center", ha="right", fontsize=7.5, bbox=box)
        else:
            axes.text(end, place, f" {words}", va="center", fontsize=7.5)
    axes.set_yticks(places, [who(row.forecaster) for row in rows])
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(0, 1.2 * longest), ylim=(len(rows) - 0.4, -0.6))
    title = f"{label(name, 48)}: {plural(table.questions, 'question')}"
    if len(table.leaderboard) > _FORECASTERS:
        title += f" ({_FORECASTERS} of {len(table.leaderboard):,} forecasters)"
    axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
