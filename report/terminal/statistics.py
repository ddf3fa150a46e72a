"""Calibration, intervals and comparisons in the terminal."""

from collections.abc import Sequence

from foreseal.report.terminal.boards import cell, head, rank_cell
from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words import wording
from foreseal.report.words.text import MISSING, ROWS, amount, figure
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.scores import CROWD, POOLED, Disclosure
from foreseal.schemas.results import statistics
from foreseal.scoring.frozen.figures import FIGURES
from foreseal.scoring.frozen.numbers import NUMBER_FIGURES

# The chart's axis runs from 0 to 1 in this many characters.
_AXIS = 40
_LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


def caveat(whose: statistics.Reliability) -> str | None:
    """The warning that goes with a curve from few questions."""
    if not whose.small_sample:
        return None
    return f"Only {plural(whose.questions, 'question')}: chance alone can bend this curve."


def basis(calibration: statistics.Calibration, noun: str = "forecasts") -> str:
    """What a calibration is of."""
    noun = "calls" if calibration.by == "confidence" else noun
    words = f"final {noun}" if calibration.weighting == "final" else f"{noun} by days standing"
    return words + ", by stated confidence" * (calibration.by == "confidence")


def calibration_view(calibration: statistics.Calibration, limit: int | None = ROWS) -> View:
    """A table of calibration, under a chart of the one forecaster, or else of the pool."""
    c = calibration
    label = wording.labeller(c.names, c.ids())
    footnotes = _footnotes(c.disclosure, label)
    if c.pooled is None and c.levels:
        return lines(_levels_view(c.levels, limit, label), *footnotes)
    if c.pooled is None:
        what = "forecast" if c.by == "option" else "call with a probability"
        return lines(f"No calibration yet: no {what} stood on a resolved question.", *footnotes)
    charted = c.forecasters[0] if len(c.forecasters) == 1 else c.pooled

    def cells(row: statistics.Reliability) -> list[str]:
        split = row.brier, row.miscalibration, row.discrimination, row.uncertainty
        word = row.confidence + " *" * row.small_sample
        return [label(row.forecaster), f"{row.questions:,}", *map(figure, split), word]

    rows = [*c.forecasters[:limit], *filter(None, [c.crowd, c.pooled])]
    axis = f"{'0%':<{_AXIS // 2 - 1}}50%{'100%':>{_AXIS // 2 - 1}}"
    counted = "Count" if c.weighting == "final" else "Days"
    heads = ["Forecaster", "Qs", "Brier\n0–1", "Miscali-\nbration", "Discrimi-\nnation"]
    return lines(
        line(f"Calibration of {label(charted.forecaster)}: {basis(c)}", "bold"),
        table(["Said", counted, "Mean", "True", axis], map(_bin_cells, charted.bins)),
        line("│ mean forecast   ● share that came true   ─ its 95% interval", "dim"),
        caveat(charted),
        "",
        table([*heads, "Uncer-\ntainty", "Over- or under-\nconfident?"], map(cells, rows)),
        left_out(len(c.forecasters), limit),
        "",
        "* A small sample: read it loosely." if any(r.small_sample for r in rows) else None,
        line("Brier = miscalibration − discrimination + uncertainty.", "dim"),
        line("A bin includes its lower edge; the last includes 100% too.", "dim"),
        lines("", _levels_view(c.levels, limit, label)) if c.levels else None,
        *footnotes,
    )


def uncertainty_view(uncertainty: statistics.Uncertainty, limit: int | None = ROWS) -> View:
    """The board with its intervals and rank ranges."""
    u = uncertainty
    label = wording.labeller(u.names, (row.forecaster for row in u.leaderboard))
    footnotes = _footnotes(u.disclosure, label, u.figure)
    if not u.leaderboard:
        return lines("No scores yet: no forecast stood on a resolved question.", *footnotes)

    def cells(row: statistics.Estimate) -> list[str]:
        ranks = MISSING if row.best_rank is None else f"{row.best_rank} to {row.worst_rank}"
        figures = (cell(u.figure, value) for value in (row.value, row.low, row.high))
        return [rank_cell(row.rank), label(row.forecaster), f"{row.questions:,}", *figures, ranks]

    rows = [*u.leaderboard[:limit], *filter(None, [u.crowd])]
    heads = ["#", "Forecaster", "Qs", head(u.figure), "95%\nfrom", "to", "Likely\nranks"]
    few = f"Fewer than {u.fewest_questions} questions are too few for an interval or a rank range."
    return lines(
        table(heads, map(cells, rows), words=[1]),
        left_out(len(u.leaderboard), limit),
        "",
        few if any(row.low is None for row in rows) else None,
        wording.apart(u.groups, u.figure, label),
        line(f"{_method(u)} To tell two forecasters apart, use `foreseal compare`.", "dim")
        if any(row.low is not None for row in rows)
        else None,
        *footnotes,
    )


def comparison_view(comparison: statistics.Comparison, limit: int | None = ROWS) -> View:
    """Two forecasters side by side, and whether they can be told apart."""
    c, shown = comparison, (FIGURES | NUMBER_FIGURES)[comparison.figure]
    label = wording.labeller(c.names, [c.first, c.second])
    first, second = label(c.first), label(c.second)
    if not c.questions:
        return lines(f"{first} and {second} share no scored question to be compared on.")

    def written(value: float | None, signed: bool) -> str:
        if c.figure in NUMBER_FIGURES:
            return amount(value, signed=signed)
        return figure(value, max(shown.decimals, 2), signed=signed)

    difference, low, high = (written(value, True) for value in (c.difference, c.low, c.high))
    rows = [
        [name, written(mean, shown.signed), f"{better:,}"]
        for name, mean, better in [
            (first, c.first_mean, c.first_better),
            (second, c.second_mean, c.second_better),
        ]
    ]
    if c.low is None:
        verdict = f"Too few questions for an interval: it takes {c.fewest_questions}."
    elif c.ahead:
        verdict = f"95% interval: {low} to {high}. {label(c.ahead)} is ahead by more than chance."
    else:
        verdict = f"95% interval: {low} to {high}. These questions do not tell them apart."
    return lines(
        line(f"{c.figure}, on the {plural(c.questions, 'question')} that both answered", "bold"),
        table(
            ["Forecaster", f"Mean per question\n{shown.better} is better", "Questions\nwon"], rows
        ),
        "",
        f"{first} minus {second}: {difference} per question.",
        verdict,
        None if c.low is None else line(_method(c), "dim"),
        *_footnotes(c.disclosure, label, c.figure),
    )


def _levels_view(
    shares: Sequence[statistics.LevelShare], limit: int | None, label: wording.Label
) -> View:
    """Every level of the one forecaster, or else of the pool; and a few levels of each."""
    by_name: dict[str, dict[float, statistics.LevelShare]] = {}
    for share in shares:
        by_name.setdefault(share.forecaster, {})[share.level] = share
    real = [name for name in by_name if name not in (CROWD, POOLED)]
    charted = real[0] if len(real) == 1 else POOLED
    each = (
        [f"{100 * s.level:g}%", f"{s.questions:,}", figure(s.under, 3), figure(s.at_or_under, 3)]
        for s in by_name[charted].values()
    )
    levels = sorted(by_name[POOLED])
    few = levels if len(levels) < 8 else [x for x in _LEVELS if x in levels]
    rows = (
        [
            label(name),
            *(
                figure(by_name[name][x].at_or_under, 2) if x in by_name[name] else MISSING
                for x in few
            ),
        ]
        for name in [*real[:limit], *(name for name in by_name if name not in real)]
    )
    return lines(
        line(f"How often outcomes fell under each quantile of {label(charted)}", "bold"),
        table(["Level", "Qs", "Under", "At or\nunder"], each),
        line(
            "Where quantiles can be read literally, each level lies between its two shares.", "dim"
        ),
        "",
        table(["At or under", *(f"{100 * level:g}%" for level in few)], rows),
        left_out(len(real), limit),
    )


def _bin_cells(bin: statistics.Bin) -> list[str]:
    marks = [" "] * (_AXIS + 1)
    values = bin.observed_low, bin.observed_high, bin.mean_forecast, bin.observed
    if bin.count:
        low, high, said, true = (round((value or 0) * _AXIS) for value in values)
        marks[low : high + 1] = "─" * (high + 1 - low)
        marks[said], marks[true] = "│", "●"
    said_range = f"{100 * bin.low:.3g}–{100 * bin.high:.3g}%"
    figures = figure(bin.mean_forecast, 3), figure(bin.observed, 3)
    # The cell is aligned right, and would lose plain spaces at its end.
    return [said_range, f"{bin.count:,}", *figures, "".join(marks).replace(" ", "·")]


def _method(result: statistics.Uncertainty | statistics.Comparison) -> str:
    return (
        f"From {result.resamples:,} resamples of the questions, with seed {result.seed}. It takes "
        "them to be independent: where they move together, as in one election, doubt is greater."
    )


def _footnotes(disclosure: Disclosure, label: wording.Label, name: str = "") -> list[View]:
    return [
        line(sentence, "dim")
        for sentence in wording.disclosures(disclosure, label, numbers=name in NUMBER_FIGURES)
    ]
