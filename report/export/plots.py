"""Charts for a paper, as SVG, PNG or PDF. Users' text stays text: none is read as mathematics."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import fill, shorten

import numpy as np
from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foreseal.ledger.read.lookups import traces
from foreseal.ledger.replay import SourceArg
from foreseal.ledger.storage.durable import replace
from foreseal.ledger.storage.source import PathArg
from foreseal.report.terminal.statistics import caveat
from foreseal.report.words.text import figure, harmless
from foreseal.schemas.errors import Refused
from foreseal.schemas.results.statistics import Calibration, Reliability, Span, Traces

# Each format, with what keeps the date out of its bytes.
_FORMATS: dict[str, dict[str, None]] = {
    "svg": {"Date": None},
    "png": {},
    "pdf": {"CreationDate": None},
}
# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_PANELS, _OPTIONS, _LINES = 12, 5, 100


def plot_calibration(calibration: Calibration, path: PathArg) -> None:
    """Draws up to ten forecasters, those with the most questions, then the crowd and the pool."""
    c = calibration
    panels = [*c.forecasters[: _PANELS - 2], *filter(None, [c.crowd, c.pooled])]
    if not panels:
        raise Refused("There is nothing to plot: no forecast stood on a resolved question.")
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = -(-len(panels) // columns)
    with _drawing(path, 3.1 * columns, 3.3 * rows + 0.4) as page:
        for at, whose in enumerate(panels, 1):
            _reliability(page.add_subplot(rows, columns, at), whose)
        page.legend(*page.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        title = "final forecasts" if c.weighting == "final" else "forecasts by days standing"
        if len(c.forecasters) > _PANELS - 2:
            title += f" ({_PANELS - 2} of {len(c.forecasters):,} forecasters)"
        page.suptitle(f"Calibration of {title}")


def plot_forecasts(
    source: SourceArg,
    question: str,
    path: PathArg,
    *,
    forecasters: Sequence[str] = (),
    as_of: str | None = None,
) -> None:
    """Draws standing forecasts and the crowd over time: those named, or up to 100."""
    found = next(traces(source, question, forecasters=forecasters, limit=_LINES, as_of=as_of), None)
    if found is None:
        raise Refused(f"There is nothing to plot: no forecast ever stood on {question!r}.")
    options = sorted(found.leading(_OPTIONS))
    with _drawing(path, 7.5, 2.2 + 1.6 * len(options)) as page:
        panels = page.subplots(len(options), sharex=True, squeeze=False)[:, 0]
        for axes, option in zip(panels, options, strict=True):
            labels = _over_time(axes, found, option)
        # Given outright, since matplotlib would drop a name that starts with an underscore.
        keyed = panels[-1].lines[-len(labels) :]
        page.legend(keyed, labels, loc="outside lower center", ncols=min(len(labels), 4))
        page.suptitle(fill(shorten(harmless(found.title or found.question), 160), 80))


@contextmanager
def _drawing(path: PathArg, width: float, height: float) -> Iterator[Figure]:
    file = Path(path)
    if (kind := file.suffix[1:].lower()) not in _FORMATS:
        raise Refused(f"Cannot plot to {file}: end the name with .svg, .png or .pdf.")
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent} to plot to. Make it.", code="not-found")
    with rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "svg.hashsalt": "foreseal",
            "timezone": "UTC",
        }
    ):
        page, drawn = Figure((width, height), layout="constrained"), io.BytesIO()
        yield page
        page.savefig(drawn, format=kind, dpi=200, metadata=_FORMATS[kind])
    replace(file, drawn.getvalue())


def _reliability(axes: Axes, whose: Reliability) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=0.8, linestyle="--")
    said = [edge for step in whose.curve for edge in (step.low, step.high)]
    true = np.repeat([step.observed for step in whose.curve], 2)
    axes.plot(said, true, color=_COLOURS[1], linewidth=1.6, label="Isotonic curve")
    filled = [(b.mean_forecast, b.observed, b.observed_low, b.observed_high) for b in whose.bins]
    mean, observed, low, high = np.array(filled, float).T
    axes.vlines(mean, low, high, color=_COLOURS[0], linewidth=1, alpha=0.45)
    axes.plot(mean, observed, "o", color=_COLOURS[0], markersize=4, label="Bins, 95% intervals")
    parts = whose.brier, whose.miscalibration, whose.discrimination, whose.uncertainty
    split = "Brier {} = MCB {} − DSC {} + UNC {}".format(*(figure(part, 3) for part in parts))
    size = caveat(whose) or f"{whose.questions:,} questions"
    axes.set_title(_name(whose.forecaster), fontweight="bold", fontsize=9, pad=24)
    axes.text(0.5, 1.02, f"{split}\n{size}", transform=axes.transAxes, ha="center", fontsize=6.3)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Forecast", ylabel="Came true")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(ticker.PercentFormatter(1))


def _over_time(axes: Axes, found: Traces, option: int) -> list[str]:
    """Gives the legend's labels, which are for the last lines drawn."""
    first = float(np.datetime64(found.first_day).astype(np.int64))

    def draw(spans: Sequence[Span], colour: str, width: float, layer: int = 3) -> None:
        points: list[tuple[float, float]] = []
        for span in spans:
            if points and points[-1][0] != first + span.start:
                points.append((np.nan, np.nan))
            points += [(first + day, span.probabilities[option]) for day in (span.start, span.stop)]
        axes.plot(*np.array(points).T, color=colour, linewidth=width, zorder=layer)

    named = len(found.forecasters) <= len(_COLOURS)
    for at, trace in enumerate(found.forecasters):
        draw(trace.spans, *((_COLOURS[at], 1.3) if named else ("#0072B240", 0.7)))
    labels = [_name(trace.forecaster) for trace in found.forecasters]
    labels = labels if named else [f"{len(labels):,} of {found.total:,} forecasters"]
    if found.crowd:
        # Under a few lines, which it would hide where they agree with it, and over many.
        draw(found.crowd, "black", 2.6, 2 if named else 4)
    name = found.options[option]
    axes.set_title(_name(name) + " (the outcome)" * (name == found.outcome), loc="left", fontsize=9)
    axes.set(xlim=(first, first + found.days), ylim=(-0.03, 1.03))
    axes.grid(axis="y", color="0.92")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    days = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(days if found.days > 7 else ticker.MultipleLocator(1))
    axes.xaxis.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))  # type: ignore[no-untyped-call]
    return [*labels, "The crowd"] if found.crowd else labels or ["No crowd"]


def _name(text: str, width: int = 32) -> str:
    shown = harmless(text)
    return shown if len(shown) <= width else f"{shown[: width - 1]}…"
