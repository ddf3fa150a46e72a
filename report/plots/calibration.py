"""Calibration as charts: reliability curves, and how often outcomes fell under each level."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from foreseal.ledger.storage.source import PathArg
from foreseal.report.plots.drawing import COLOURS, Chart, drawing, people
from foreseal.report.terminal.statistics import basis, caveat
from foreseal.report.words.text import Label, figure
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.frozen.scores import CROWD, POOLED
from foreseal.schemas.results.statistics import Calibration, LevelShare, Reliability

_FORECASTERS = 10


def plot_calibration(calibration: Calibration, path: PathArg | None = None) -> Chart:
    """Draws up to ten forecasters, those with the most questions, then the crowd and the pool.

    Where there are both probabilities and quantiles, their charts stand side by side.
    """
    c, shares = calibration, dict[str, list[LevelShare]]()
    for share in c.levels:
        shares.setdefault(share.forecaster, []).append(share)
    together = [shares.pop(name) for name in (CROWD, POOLED) if name in shares]
    each = sorted(shares.values(), key=lambda own: -_questions(own))

    parts: list[tuple[str, Callable[[Axes, Any, Label], None], list[Any]]] = []
    for noun, chart, real, rest in (
        ("forecasts", _reliability, c.forecasters, [*filter(None, [c.crowd, c.pooled])]),
        ("quantiles", _levels, each, together),
    ):
        title = f"Calibration of {basis(c, noun)}"
        if len(real) > _FORECASTERS:
            title += f" ({_FORECASTERS} of {len(real):,} forecasters)"
        if real or rest:
            parts.append((title, chart, [*real[:_FORECASTERS], *rest]))
    if not parts:
        raise Refused("There is nothing to plot: no forecast stood on a resolved question.")

    who = people(c.names, c.ids())
    columns = [2 if len(panels) == 4 else min(len(panels), 3) for *_, panels in parts]
    rows = max(-(-len(part[2]) // across) for part, across in zip(parts, columns, strict=True))
    with drawing(path, 3.1 * sum(columns), 3.3 * rows + 0.4) as page:
        sides: Sequence[FigureBase] = [page]
        if len(parts) > 1:
            sides = list(page.subfigures(1, 2, squeeze=False, width_ratios=columns)[0])
        for side, across, (title, draw, panels) in zip(sides, columns, parts, strict=True):
            for at, whose in enumerate(panels, 1):
                draw(axes := side.add_subplot(rows, across, at), whose, who)
                if c.by == "confidence":
                    axes.set(xlabel="Stated confidence", ylabel="Calls that came true")
            side.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
            side.suptitle(title)
    return page


def _reliability(axes: Axes, whose: Reliability, who: Label) -> None:
    said = [edge for step in whose.curve for edge in (step.low, step.high)]
    true = np.repeat([step.observed for step in whose.curve], 2)
    axes.plot(said, true, color=COLOURS[1], linewidth=1.6, label="Isotonic curve")
    filled = [(b.mean_forecast, b.observed, b.observed_low, b.observed_high) for b in whose.bins]
    mean, observed, low, high = np.array(filled, float).T
    axes.vlines(mean, low, high, color=COLOURS[0], linewidth=1, alpha=0.45)
    axes.plot(mean, observed, "o", color=COLOURS[0], markersize=4, label="Bins, 95% intervals")
    parts = whose.brier, whose.miscalibration, whose.discrimination, whose.uncertainty
    split = "Brier {} = MCB {} − DSC {} + UNC {}".format(*(figure(part, 3) for part in parts))
    size = caveat(whose) or f"{whose.questions:,} questions"
    _square(axes, who(whose.forecaster), f"{split}\n{size}")
    axes.set(xlabel="Forecast", ylabel="Came true")


def _levels(axes: Axes, shares: list[LevelShare], who: Label) -> None:
    level, under, at_or_under = np.array([(s.level, s.under, s.at_or_under) for s in shares]).T
    fewest, note = min(share.questions for share in shares), plural(_questions(shares), "question")
    # Levels that rest on different questions make no curve.
    style = "o-" if fewest == _questions(shares) else "o"
    axes.plot(level, at_or_under, style, color=COLOURS[0], markersize=3.5, label="At or under")
    axes.vlines(level, under, at_or_under, color=COLOURS[0], linewidth=1, alpha=0.45)
    axes.plot(level, under, "_", color=COLOURS[1], markersize=7, label="Under", zorder=1.5)
    if fewest < _questions(shares):
        note = f"{fewest:,} to {note}, by level"
    _square(axes, who(shares[0].forecaster), note)
    axes.set(xlabel="Level", ylabel="Outcomes under the quantile")


def _questions(shares: list[LevelShare]) -> int:
    """Every question has a median, so that level counts them all."""
    return max(share.questions for share in shares)


def _square(axes: Axes, name: str, note: str) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=0.8, linestyle="--", zorder=1)
    axes.set_title(name, fontweight="bold", fontsize=9, pad=24)
    axes.text(0.5, 1.02, note, transform=axes.transAxes, ha="center", fontsize=6.3)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(ticker.PercentFormatter(1))
