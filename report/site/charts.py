"""Where a chart's marks go. Templates draw them as SVG, and the style sheet colours them."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from markupsafe import Markup

from foreseal.report.site.words import day, percent
from foreseal.schemas.results.statistics import Span, Step, Traces, Uncertainty

# Paths are drawn on a square this many units wide, which is then stretched to fit.
SIDE = 1000
# The style sheet has this many pairs of a colour and a dash. More lines than this are all grey.
STYLES = 6
_TICKS = 5


class Line(NamedTuple):
    """One line of a chart."""

    label: str
    # A class in the style sheet.
    style: str
    path: str
    last: str


class Scale(NamedTuple):
    """Turns a figure into a percentage of a chart's width."""

    low: float
    high: float

    def __call__(self, value: float) -> str:
        """Where a figure lies."""
        return f"{100 * (value - self.low) / ((self.high - self.low) or 1):.1f}%"


def bar(share: float) -> Markup:
    """A bar in a table's cell, filled to a share of its width."""
    return Markup(
        '<svg class="bar" aria-hidden="true"><rect class="track" width="100%" height="100%"/>'
        f'<rect width="{round(100 * share, 1)}%" height="100%"/></svg>'
    )


def board_scale(estimates: Uncertainty) -> Scale:
    """The scale that holds every figure and interval of a board."""
    rows = filter(None, [*estimates.leaderboard, estimates.crowd])
    ends = [end for row in rows for end in (row.value, row.low, row.high) if end is not None]
    return Scale(min(ends, default=0), max(ends, default=0))


def ceiling(probability: float) -> float:
    """The top of a chart that must hold this probability. Its quarters are whole percents."""
    return next((top for top in (0.04, 0.08, 0.2, 0.4, 0.6) if top >= probability), 1)


def top_of(traces: Traces, options: Sequence[int]) -> float:
    """The top of a question's charts. One of many bins is never likely, so theirs is lower."""
    if not traces.quantity:
        return 1
    spans = [*traces.crowd, *(span for trace in traces.forecasters for span in trace.spans)]
    return ceiling(max(span.probabilities[option] for span in spans for option in options))


def forecaster_lines(traces: Traces, option: int, top: float) -> list[Line]:
    """One option's probability, from each forecaster and then from the crowd."""
    named = len(traces.forecasters) <= STYLES
    lines = [
        line(trace.forecaster, f"s{at}" if named else "many", trace.spans, option, traces.days, top)
        for at, trace in enumerate(traces.forecasters)
    ]
    if traces.crowd:
        lines.append(line("The crowd", "crowd", traces.crowd, option, traces.days, top))
    return lines


def option_lines(traces: Traces, options: Sequence[int], top: float) -> list[Line]:
    """The crowd's probability for each of some options."""
    return [
        line(traces.options[option], f"s{at}", traces.crowd, option, traces.days, top)
        for at, option in enumerate(options)
    ]


def line(
    label: str, style: str, spans: Sequence[Span], option: int, days: int, top: float = 1
) -> Line:
    """A step for each span, and a gap where none stood. A step too narrow to draw is left out."""
    path, reached = [], None
    for span in spans:
        start, stop = SIDE * span.start // days, SIDE * span.stop // days
        if start < stop:
            y = _down(span.probabilities[option] / top)
            path.append(f"V{y}H{stop}" if start == reached else f"M{start} {y}H{stop}")
            reached = stop
    last = spans[-1].probabilities[option] if spans[-1].stop == days else None
    return Line(label, style, "".join(path), percent(last))


def area(line: Line) -> str:
    """The shape under a line: each unbroken stretch of it, closed along the foot of the chart."""
    stretches = (stretch.split(" ", 1) for stretch in line.path.split("M")[1:])
    return "".join(f"M{x} {SIDE}V{rest}V{SIDE}Z" for x, rest in stretches)


def day_ticks(traces: Traces) -> list[tuple[str, str]]:
    """(place, date) at the middle of a few evenly spaced days, the first and last among them."""
    first, scale = date.fromisoformat(traces.first_day), Scale(0, traces.days)
    days = sorted({round(at * (traces.days - 1) / (_TICKS - 1)) for at in range(_TICKS)})
    return [
        (scale(at + 0.5), day(str(first + timedelta(at)), year=traces.days > 300)) for at in days
    ]


def calibration_path(curve: Iterable[Step]) -> str:
    """The SVG path of an isotonic curve."""
    corners = (
        f"{round(SIDE * x)} {_down(step.observed)}" for step in curve for x in (step.low, step.high)
    )
    return "M" + "L".join(dict.fromkeys(corners))


def _down(probability: float) -> int:
    return round(SIDE * (1 - probability))
