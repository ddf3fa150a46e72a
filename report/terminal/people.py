"""People in the terminal: the addresses behind a board, and one person's forecasts."""

from collections.abc import Callable
from typing import Any

from foreseal.ledger.read.held import Held, HeldForecast
from foreseal.ledger.read.people import PrivateBoard
from foreseal.report.terminal.boards import rank_cell
from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words.forecasts import in_levels, in_options
from foreseal.report.words.text import MISSING
from foreseal.report.words.wording import labeller
from foreseal.schemas.errors import some


def private_view(
    view: Callable[[Any, int | None], View], private: PrivateBoard, limit: int | None
) -> View:
    """A board in its own view, and under it each row's address, for which that has no room."""
    found = private.rows()
    names = {row["forecaster"]: row["name"] for row in found if row.get("name")}
    label = labeller(names, (row["forecaster"] for row in found))
    rows = [
        [rank_cell(row["rank"]), label(row["forecaster"]), row["address"] or MISSING]
        for row in found
    ]
    return lines(
        view(private.board, limit),
        "",
        line("PRIVATE: do not publish these addresses.", "bold yellow"),
        table(["#", "Forecaster", "Address"], rows[:limit], words=[1, 2]),
        left_out(len(rows), limit),
    )


def held_view(held: Held, limit: int | None) -> View:
    """One person's standing forecasts."""
    who = f"{held.name} ({held.forecaster})" if held.name else held.forecaster
    hidden = f"Hidden until the close: {some(held.hidden)}." if held.hidden else None
    if not held.forecasts:
        return lines(hidden or f"No forecast stands for {who}.")

    def cells(each: HeldForecast) -> list[str]:
        own = each.forecast
        said = in_options(each.options, own.probabilities)
        if each.quantity and own.quantiles:
            said = in_levels(each.quantity, own.quantiles)
        return [each.title or each.question, said, each.status, str(own.index)]

    heads = ["Question", "Forecast", "Status", "Event"]
    return lines(
        line(f"Standing for {who}", "bold"),
        table(heads, map(cells, held.forecasts[:limit]), words=[0, 1, 2]),
        left_out(len(held.forecasts), limit),
        hidden,
    )
