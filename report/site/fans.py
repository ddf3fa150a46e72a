"""Where the marks of quantiles and bins go. Templates draw them, as they do those of `charts`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from math import ceil, expm1, floor, isnan, log1p, log10
from typing import NamedTuple

from foreseal.report.site.charts import SIDE, STYLES, Line, ceiling
from foreseal.report.site.words import day, quantile_cell
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.results.events import date_of
from foreseal.schemas.results.statistics import Span, Traces

_TICKS, _MARGIN = 5, 0.06


class Band(NamedTuple):
    """A central interval: its name, such as "80%", and the positions of its two levels."""

    name: str
    low: int
    high: int


@lru_cache(maxsize=256)
def bands(levels: tuple[int, ...]) -> tuple[Band, ...]:
    """The intervals worth showing: the one nearest 90%, and within it the one nearest 50%."""
    found, first = [], 0
    for wanted in (CERTAIN // 20, CERTAIN // 4):
        if gaps := [(abs(levels[at] - wanted), at) for at in range(first, len(levels) // 2)]:
            _, low = min(gaps)
            name = f"{100 * (CERTAIN - 2 * levels[low]) / CERTAIN:.9g}%"
            found.append(Band(name, low, len(levels) - 1 - low))
            first = low + 1
    return tuple(found)


def shown_levels(levels: tuple[int, ...]) -> list[int]:
    """The positions of the median, and then of each band's two ends."""
    return [len(levels) // 2, *(end for band in bands(levels) for end in (band.low, band.high))]


class Axis:
    """The values that a question's charts span, on its scale.

    It holds the crowd and the outcome. A forecast far beyond them is drawn at the edge, and `cut`
    says so.
    """

    def __init__(self, traces: Traces, *, crowd_only: bool = False) -> None:
        assert traces.quantity
        self.quantity = quantity = traces.quantity
        outcome, shown = quantity.number(traces.outcome), shown_levels(quantity.levels)[:3]
        self.outcome = None if isnan(outcome) else outcome

        def values(spans: Iterable[Span]) -> list[float]:
            return [self._scaled(span.quantiles[at]) for span in spans for at in shown]

        drawn = () if crowd_only else traces.forecasters
        others = values(span for trace in drawn for span in trace.spans)
        held = values(traces.crowd) or [*others]
        held += [] if self.outcome is None else [self._scaled(outcome)]
        low, high = min(held), max(held)
        # Plain guesses have no width to measure "far" by.
        reach = (high - low) if len(shown) > 1 else float("inf")
        near = [value for value in others if low - reach <= value <= high + reach]
        low, high = min([low, *near]), max([high, *near])
        margin = (high - low) * _MARGIN or (1 if quantity.type == "date" else abs(high) / 10 or 1)
        least, most = map(self._scaled, quantity.bounds)
        self._low = max(low - margin, 0 if low >= 0 else least)
        self._high = min(high + margin, most)
        self.cut = any(not self._low <= value <= self._high for value in others)

    def share(self, value: float) -> float:
        """How far along a value lies, from 0 to 1."""
        return min(max((self._scaled(value) - self._low) / ((self._high - self._low) or 1), 0), 1)

    def across(self, value: float) -> str:
        """Where a value lies from the left."""
        return f"{100 * self.share(value):.1f}%"

    def down(self, value: float) -> str:
        """Where a value lies from the top."""
        return f"{100 - 100 * self.share(value):.1f}%"

    def ticks(self) -> list[tuple[str, str]]:
        """(place from the top, label) at a few round values."""
        log, is_date = self.quantity.scale, self.quantity.type == "date"
        low, high = (expm1(end) if log else end for end in (self._low, self._high))
        if log and self._high - self._low > 2:
            powers = range(ceil(log10(high)) + 1)
            leads = (1, 2, 5) if self._high - self._low < 7 else (1,)
            values = [0, *(lead * 10.0**power for power in powers for lead in leads)]
        else:
            least = max((high - low) / _TICKS, 1 if is_date else abs(high) * 1e-11, 1e-70)
            power = 10.0 ** floor(log10(least))
            step = next(lead * power for lead in (1, 2, 5, 10) if lead * power >= least)
            values = [step * at for at in range(ceil(low / step), floor(high / step) + 1)]
        values = [value for value in values if low <= value <= high]
        return [
            (self.down(value), day(date_of(value)) if is_date else _round_number(value))
            for value in values[:: len(values) // (2 * _TICKS) + 1]
        ]

    def _scaled(self, value: float) -> float:
        return log1p(max(value, 0)) if self.quantity.scale else value


def quantile_marks(values: Sequence[float | None], bands: int, axis: Axis) -> str:
    """The SVG of one forecast in a table's cell: a median, and then the two ends of each band."""
    marks = []
    if places := [axis.across(value) for value in values[: 1 + 2 * bands] if value is not None]:
        for style, low, high in zip(
            ("", ' class="inner"'), places[1::2], places[2::2], strict=False
        ):
            marks.append(f'<line{style} x1="{low}" x2="{high}" y1="50%" y2="50%"/>')
        marks.append(f'<circle cx="{places[0]}" cy="50%" r="4.5"/>')
    if axis.outcome is not None:
        x = axis.across(axis.outcome)
        marks.append(f'<line class="mark" x1="{x}" x2="{x}" y2="100%"/>')
    return f'<svg class="interval quantiles" aria-hidden="true">{"".join(marks)}</svg>'


class Fan(NamedTuple):
    """One forecaster's median over time, and the shape of each band, the widest first."""

    median: Line
    shapes: list[str]


def crowd_fan(traces: Traces, axis: Axis) -> Fan:
    """The crowd's fan, with every band."""
    return _fan("The crowd", "crowd", traces.crowd, traces.days, axis, bands(axis.quantity.levels))


def forecaster_fans(traces: Traces, axis: Axis) -> list[Fan]:
    """Each forecaster's median, and where they are few enough to tell apart, their widest band."""
    named = len(traces.forecasters) <= STYLES
    widest = bands(axis.quantity.levels)[:named]
    return [
        _fan(
            trace.forecaster, f"s{at}" if named else "many", trace.spans, traces.days, axis, widest
        )
        for at, trace in enumerate(traces.forecasters)
    ]


def _fan(
    label: str, style: str, spans: Sequence[Span], days: int, axis: Axis, drawn: Iterable[Band]
) -> Fan:
    steps = [(SIDE * s.start // days, SIDE * s.stop // days, s.quantiles) for s in spans]
    runs: list[list[tuple[int, int, tuple[float, ...]]]] = []
    for step in (step for step in steps if step[0] < step[1]):
        if not runs or runs[-1][-1][1] != step[0]:
            runs.append([])
        runs[-1].append(step)

    def y(value: float) -> int:
        return round(SIDE * (1 - axis.share(value)))

    def outline(along: int, back: int | None = None) -> str:
        """The steps of one level, and to make a shape, back along those of another."""
        path = []
        for run in runs:
            path.append(f"M{run[0][0]} {y(run[0][2][along])}")
            path += [f"V{y(values[along])}H{stop}" for _, stop, values in run]
            if back is not None:
                path += [*(f"V{y(values[back])}H{start}" for start, _, values in run[::-1]), "Z"]
        return "".join(path)

    middle = len(axis.quantity.levels) // 2
    last = spans[-1].quantiles[middle] if spans[-1].stop == days else None
    median = Line(label, style, outline(middle), quantile_cell(last, axis.quantity))
    return Fan(median, [outline(band.high, band.low) for band in drawn])


def _round_number(value: float) -> str:
    return (f"{value:,.12g}" if abs(value) < 1e9 else f"{value:.6g}").replace("-", "−")


class Histogram(NamedTuple):
    """A forecast over bins. `top` is the probability at the top of the chart."""

    top: float
    # (start, width, height) of each bin, as percentages of the chart.
    bars: list[tuple[float, float, float]]
    # (place, label) at a few edges.
    ticks: list[tuple[str, str]]


def histogram(probabilities: Sequence[float], quantity: Quantity) -> Histogram:
    """Every bin is drawn equally wide, so that its height is its probability."""
    top = ceiling(max(probabilities))
    width, edges, (below, _) = 100 / len(probabilities), quantity.edges, quantity.open_ends
    spaced = (round(at * (len(edges) - 1) / (_TICKS - 1)) for at in range(_TICKS))
    return Histogram(
        top,
        [(at * width, width, 100 * p / top) for at, p in enumerate(probabilities)],
        [
            (f"{(at + below) * width:.1f}%", quantile_cell(quantity.number(edges[at]), quantity))
            for at, _ in groupby(spaced)
        ],
    )
