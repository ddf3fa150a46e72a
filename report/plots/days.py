"""Standing forecasts and the crowd over a question's days."""

from collections.abc import Callable, Sequence
from functools import partial
from textwrap import fill, shorten

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from msgspec import structs

from foreseal.ledger.read.boards import names_of
from foreseal.ledger.read.lookups import traces
from foreseal.ledger.replay import SourceArg, load
from foreseal.ledger.storage.source import PathArg
from foreseal.report.plots.drawing import COLOURS, Chart, Keys, drawing, label, people
from foreseal.report.plots.fans import draw_bins, draw_fan, median_of, steps
from foreseal.report.words.text import harmless
from foreseal.schemas.errors import Refused
from foreseal.schemas.results.statistics import Span, Trace, Traces

_OPTIONS, _LINES = 5, 100
# Four names of this length fit side by side.
_SHORT = 20
_CROWD = "The crowd"


def plot_forecasts(
    source: SourceArg,
    question: str,
    path: PathArg | None = None,
    *,
    forecasters: Sequence[str] = (),
    as_of: str | None = None,
) -> Chart:
    """Draws standing forecasts and the crowd over time: those named, or up to 100.

    For a number or date the lines are medians. Behind them is the whole forecast of the one
    forecaster, or else of the crowd.
    """
    history = load(source)
    found = next(
        traces(history, question, forecasters=forecasters, limit=_LINES, as_of=as_of), None
    )
    if found is None:
        raise Refused(f"There is nothing to plot: no forecast ever stood on {question!r}.")
    # From here on, a trace's forecaster is what the chart calls them.
    ids = (trace.forecaster for trace in found.forecasters)
    who = people(names_of(history, history.as_of(as_of).state), ids)
    named = tuple(Trace(who(trace.forecaster), trace.spans) for trace in found.forecasters)
    found = structs.replace(found, forecasters=named)
    options = [0] if found.quantity else sorted(found.leading(_OPTIONS))
    with drawing(path, 7.5, 5 if found.quantity else 2.2 + 1.6 * len(options)) as page:
        panels = page.subplots(len(options), sharex=True, squeeze=False)[:, 0]
        for axes, option in zip(panels, options, strict=True):
            keys = _quantity(axes, found) if found.quantity else _option(axes, found, option)
            _day_axis(axes, found)
        if keys:
            # Given outright, since matplotlib would drop a name that starts with an underscore.
            marks, names = zip(*keys, strict=True)
            across = 4 if max(map(len, names)) <= _SHORT else 2
            page.legend(marks, names, loc="outside lower center", ncols=min(len(keys), across))
        page.suptitle(fill(shorten(harmless(found.title or found.question), 160), 80))
    return page


def _option(axes: Axes, found: Traces, option: int) -> Keys:
    name = label(found.options[option]) + " (the outcome)" * (option == found.occurred)
    axes.set_title(name, loc="left", fontsize=9)
    axes.set(ylim=(-0.03, 1.03))
    axes.grid(axis="y", color="0.92")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    return _lines(axes, found, lambda span: span.probabilities[option])


def _quantity(axes: Axes, found: Traces) -> Keys:
    alone = len(found.forecasters) == 1
    whose = found.forecasters[0] if alone else Trace("the crowd", found.crowd)
    keys = _lines(axes, found, partial(median_of, found.quantity))
    return keys + (draw_bins if found.options else draw_fan)(axes, found, whose)


def _lines(axes: Axes, found: Traces, height: Callable[[Span], float]) -> Keys:
    def draw(name: str, spans: Sequence[Span], colour: str, width: float, layer: int = 3) -> Keys:
        days, heights = steps(found, spans, [[height(span)] for span in spans])
        return [(axes.plot(days, heights, color=colour, linewidth=width, zorder=layer)[0], name)]

    keys: Keys = []
    named = len(found.forecasters) <= len(COLOURS)
    for at, trace in enumerate(found.forecasters):
        if named:
            keys += draw(trace.forecaster, trace.spans, COLOURS[at], 1.3)
        else:
            many = f"{len(found.forecasters):,} of {found.total:,} forecasters"
            keys = draw(many, trace.spans, "#0072B240", 0.7)
    # Under a few lines, which it would hide where they agree with it, and over many.
    return keys + (
        draw(_CROWD, found.crowd, "black", 2.6, 2 if named else 4) if found.crowd else []
    )


def _day_axis(axes: Axes, found: Traces) -> None:
    first = float(np.datetime64(found.first_day).astype(np.int64))
    axes.set(xlim=(first, first + found.days))
    days = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(days if found.days > 7 else ticker.MultipleLocator(1))
    axes.xaxis.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))  # type: ignore[no-untyped-call]
