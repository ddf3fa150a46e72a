"""One question's days in the terminal."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import wrap

from msgspec import structs

from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words import wording
from foreseal.report.words.text import MISSING, ROWS, amount, figure, quantile
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.scores import CROWD
from foreseal.schemas.results.events import Day, Explanation, Standing

# With more options than this, a row names its likeliest ones in place of a column for each.
_OPTION_COLUMNS = 5


def standing_view(standing: Standing, limit: int | None = ROWS) -> View:
    """The forecasts that stand on a day."""
    title = line(f"{standing.title or standing.question}: standing on {standing.day}", "bold")
    if not standing.forecasts:
        return lines(title, "No forecast stands on that day.")
    label = wording.labeller(standing.names, (row.forecaster for row in standing.forecasts))
    options, quantity = standing.options, standing.quantity
    wide, levels = len(options) > _OPTION_COLUMNS, _some_levels(quantity, _OPTION_COLUMNS)

    def cells(p: Sequence[float]) -> list[str]:
        if quantity and levels:
            return [quantile(p[at], quantity) for at in levels]
        if not wide:
            return [figure(value) for value in p]
        likeliest = sorted(zip(options, p, strict=True), key=lambda item: -item[1])[:3]
        return [", ".join(f"{option} {figure(value)}" for option, value in likeliest if value)]

    rows = [
        [
            label(row.forecaster) + ("" if row.in_crowd else " *"),
            str(row.index),
            *cells(row.probabilities or row.quantiles),
        ]
        for row in standing.forecasts[:limit]
    ]
    if standing.crowd:
        rows.append([CROWD, "", *cells(standing.crowd)])
    heads = (
        ["Likeliest options"]
        if wide
        else [_folded(option) for option in options or levels.values()]
    )
    return lines(
        title,
        table(["Forecaster", "Event", *heads], rows, words=[0, 2] if wide else [0]),
        left_out(len(standing.forecasts), limit),
        None if all(row.in_crowd for row in standing.forecasts) else "* Not part of the crowd.",
    )


def explanation_view(explanation: Explanation, limit: int | None = ROWS) -> View:
    """A score day by day. Past `limit` days, each run of identical ones is one row."""
    e = explanation
    title = line(f"{wording.labeller(e.names)(e.forecaster)} on {e.title or e.question}", "bold")
    if not (e.options or e.quantity):
        return lines(title, "The question is answered in words, so it has no daily scores.")
    shown = e.occurred or 0
    runs = [[day] for day in e.days]
    if limit is not None and len(runs) > limit:
        runs = [list(run) for _, run in groupby(e.days, lambda day: structs.astuple(day)[1:])]
    if e.quantity and e.quantity.levels:
        return lines(
            title, _quantile_days(e, e.quantity, runs), line(wording.counted(e.forecasts), "dim")
        )

    def cells(run: list[Day]) -> list[str]:
        day = run[0]
        return [
            day.date,
            f"{len(run):,}",
            figure(day.forecast[shown]) if day.forecast else MISSING,
            figure(day.crowd[shown]) if day.crowd else MISSING,
            figure(day.brier),
            figure(day.crowd_brier),
            figure(day.difference, signed=True),
        ]

    heads = ["From", "Days", "Own\nforecast", "Crowd's\nforecast"]
    heads += [f"{who}\nBrier 0–2\nlower\nbetter" for who in ("Own", "Crowd's")]
    called = e.winner_accuracy
    no_scores = "There are no scores without an outcome and a standing forecast."
    return lines(
        title,
        f"Forecasts are for {e.options[shown]!r}{', the outcome' if e.outcome else ''}.",
        table([*heads, "Crowd's\nless own\nhigher\nbetter"], map(cells, runs)),
        "",
        _totals(e) if e.mean_brier is not None else no_scores if called is None else None,
        None if called is None else f"Winner accuracy {figure(called, 2)}.",
        line(wording.counted(e.forecasts), "dim"),
    )


def _quantile_days(e: Explanation, quantity: Quantity, runs: list[list[Day]]) -> View:
    levels, ranged = _some_levels(quantity, 3), bool(quantity.range)

    def cells(run: list[Day]) -> list[str]:
        day = run[0]
        return [
            *(day.date, f"{len(run):,}"),
            *(quantile(day.forecast[at], quantity) if day.forecast else MISSING for at in levels),
            *(amount(day.wis), amount(day.crowd_wis)),
            *[figure(day.difference, signed=True)] * ranged,
        ]

    heads = ["From", "Days", *levels.values(), "Own\nWIS", "Crowd's\nWIS"]
    outcome = (
        f"The outcome is {e.outcome}. The numbers board takes the last day's WIS; lower is better."
    )
    return lines(
        table([*heads, *["Crowd's\nBrier\nless own"] * ranged], map(cells, runs)),
        "",
        outcome if e.outcome else "There are no scores without an outcome.",
        None if e.mean_brier is None else _totals(e),
    )


def _totals(e: Explanation) -> str:
    stood = sum(day.forecast is not None for day in e.days)
    return (
        f"Mean Brier {figure(e.mean_brier)} over {stood:,} of {len(e.days):,} days. Relative Brier "
        f"{figure(e.relative_brier, signed=True)}: the differences, summed and divided by all "
        f"{len(e.days):,}. Final half Brier {figure(e.final_half_brier)}."
    )


def _some_levels(quantity: Quantity | None, most: int) -> dict[int, str]:
    """Position → head, for all of a few levels, or those nearest the usual intervals."""
    levels = quantity.levels if quantity else ()
    usual = (0.05, 0.25, 0.5, 0.75, 0.95)[:: 1 if most > 3 else 2]
    shown = (
        range(len(levels))
        if len(levels) <= most
        else [
            min(range(len(levels)), key=lambda at: abs(levels[at] - level * CERTAIN))
            for level in usual
        ]
    )
    return {at: f"{100 * levels[at] / CERTAIN:g}%" for at in shown}


def _folded(option: str, width: int = 10) -> str:
    return "\n".join(wrap(option, width, max_lines=3, placeholder="…"))
