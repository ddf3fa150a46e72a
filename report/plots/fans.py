"""A whole forecast of a number or date over time: a fan of quantiles, or shaded bins."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from foreseal.report.plots.drawing import Keys, label
from foreseal.report.words.text import quantile
from foreseal.schemas.arrays import Floats
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.results.statistics import Span, Trace, Traces

# Greys, so that the lines over them keep their colours.
_SHADES = LinearSegmentedColormap.from_list("shades", ["white", "0.5"])
_OUTCOME = "#B2182B"
_INTERVALS = (0.5, 0.8, 0.9, 0.98)
# A median is off the chart beyond this many times the height of the fan and the outcome.
_REACH = 3
_TICKS = 12


def steps(
    found: Traces, spans: Sequence[Span], rows: Sequence[Sequence[float]]
) -> tuple[Floats, Floats]:
    """The corners of a row of heights for each span, with NaN where no forecast stood."""
    points: list[list[float]] = []
    for span, row in zip(spans, rows, strict=True):
        if points and points[-1][0] != span.start:
            points.append([np.nan] * (1 + len(row)))
        points += [[span.start, *row], [span.stop, *row]]
    corners = np.array(points, float)
    return corners[:, 0] + np.datetime64(found.first_day).astype(np.int64), corners[:, 1:]


def median_of(quantity: Quantity | None, span: Span) -> float:
    """A forecast's median: a value, or a place among bins that are each 1 high."""
    if quantity and quantity.levels:
        return span.quantiles[len(span.quantiles) // 2]
    below = np.cumsum([0, *span.probabilities])
    at = int(np.searchsorted(below, 0.5)) - 1
    return float(at + (0.5 - below[at]) / span.probabilities[at])


def draw_fan(axes: Axes, found: Traces, whose: Trace) -> Keys:
    """Shades central intervals, marks the outcome, and sets the axis of values."""
    quantity = found.quantity
    assert quantity
    keys: Keys = []
    widths = [1 - 2 * level / CERTAIN for level in quantity.levels[: len(quantity.levels) // 2]]
    pairs = list(range(len(widths)))
    if len(pairs) > len(_INTERVALS):
        pairs = sorted({int(np.abs(np.subtract(widths, usual)).argmin()) for usual in _INTERVALS})
    held = [median_of(quantity, span) for span in found.crowd]
    if whose.spans:
        days, q = steps(found, whose.spans, [span.quantiles for span in whose.spans])
        for depth, at in enumerate(pairs, 1):
            shade = _SHADES(0.08 + 0.5 * depth / max(len(pairs), 2))
            band = axes.fill_between(days, q[:, at], q[:, -1 - at], color=shade, linewidth=0)
            keys.append((band, f"{100 * widths[at]:.9g}% interval"))
        outer = pairs[0] if pairs else 0
        held += [np.nanmin(q[:, outer]), np.nanmax(q[:, -1 - outer])]
    if found.outcome:
        held.append(quantity.number(found.outcome))
        line = axes.axhline(held[-1], color=_OUTCOME, linewidth=1.3, linestyle="--", zorder=5)
        keys.append((line, f"Outcome: {label(found.outcome)}"))

    medians = [[median_of(quantity, span) for span in each.spans] for each in found.forecasters]
    low, high = _value_axis(axes, quantity, held, [m for own in medians for m in own])
    note = (
        f"Medians, over the intervals of {whose.forecaster}" if pairs and whose.spans else "Medians"
    )
    if off := sum(min(own) < low or max(own) > high for own in medians):
        note += f". Off the chart: {plural(off, 'forecaster')}"
    axes.set_title(note, loc="left", fontsize=9)
    return keys


def draw_bins(axes: Axes, found: Traces, whose: Trace) -> Keys:
    """Shades each bin by its probability, and marks the one that occurred."""
    quantity, bins, note = found.quantity, len(found.options), "Medians"
    assert quantity
    if whose.spans:
        cuts = np.unique([day for span in whose.spans for day in (span.start, span.stop)])
        p = np.full((bins, len(cuts) - 1), np.nan)
        for span in whose.spans:
            p[:, np.searchsorted(cuts, span.start)] = span.probabilities
        days = cuts + np.datetime64(found.first_day).astype(np.int64)
        mesh = axes.pcolormesh(days, range(bins + 1), p, cmap=_SHADES, vmin=0, rasterized=True)
        axes.figure.colorbar(mesh, ax=axes, format=ticker.PercentFormatter(1), aspect=30, pad=0.02)
        note += f", over each bin's probability for {whose.forecaster}"
    axes.set_title(note, loc="left", fontsize=9)
    axes.set(ylim=(0, bins), ylabel=label(quantity.unit or ""))
    if bins <= _TICKS:
        axes.set_yticks(np.arange(bins) + 0.5, [label(name, 44) for name in found.options])
    else:
        step = min(n for n in (1, 2, 5, 10, 20, 50, 100, bins) if n * _TICKS >= bins)
        edges = np.arange(0, len(quantity.edges), step)
        names = [quantile(quantity.number(quantity.edges[at]), quantity) for at in edges]
        axes.set_yticks(edges + quantity.open_ends[0], names)
    if found.occurred is None or found.outcome is None:
        return []
    box = axes.axhspan(found.occurred, found.occurred + 1, fill=False, zorder=5, clip_on=False)
    box.set(edgecolor=_OUTCOME, linewidth=1.3, linestyle="--")
    return [(box, f"Outcome: {label(found.outcome)}")]


def _value_axis(
    axes: Axes, quantity: Quantity, held: list[float], medians: list[float]
) -> tuple[float, float]:
    """Sets an axis with all that must be `held`, and the medians near it. Gives its ends."""
    scale, unscale = (np.log1p, np.expm1) if quantity.scale else (np.positive, np.positive)
    core, others = scale(np.array(held or medians)), scale(np.array(medians))
    reach = _REACH * np.ptp(core) if len(quantity.levels) > 1 and np.ptp(core) else np.inf
    near = (core.min() - reach <= others) & (others <= core.max() + reach)
    shown = np.append(core, others[near])
    margin = 0.06 * np.ptp(shown) or (1 if quantity.type == "date" else 0.06 * abs(shown[0]) or 1)
    low, high = unscale(np.array([shown.min() - margin, shown.max() + margin])).tolist()

    if quantity.type == "date":
        low, high = max(low, quantity.bounds[0]), min(high, quantity.bounds[1])
        days = dates.AutoDateLocator(minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
        axes.yaxis.set_major_locator(days if high - low > 7 else ticker.MultipleLocator(1))
    elif quantity.scale:
        axes.set_yscale("function", functions=(lambda x: np.log1p(np.maximum(x, -0.999)), np.expm1))
        if len(ticks := _round_numbers(low, high)) > 3:
            axes.set_yticks(ticks)
    axes.yaxis.set_major_formatter(lambda value, _: quantile(value, quantity))
    name = ", ".join(filter(None, [label(quantity.unit or ""), quantity.scale and "log scale"]))
    axes.set(ylim=(low, high), ylabel=name)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    return low, high


def _round_numbers(low: float, high: float) -> list[float]:
    """Ticks for a log scale that has 0: 1, 2, 5, 10, or where that is too many, powers of ten."""
    for multiples in (1, 2, 5), (1,):
        ticks = np.append(0, np.outer(10.0 ** np.arange(16), multiples))
        inside = list(compress(ticks.tolist(), (low <= ticks) & (ticks <= high)))
        if len(inside) <= _TICKS:
            break
    return inside
