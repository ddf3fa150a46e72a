"""Figures, dates and sentences as the site's pages show them."""

from datetime import date
from functools import lru_cache

from foreseal.report.terminal.boards import cell
from foreseal.report.words.text import MISSING, figure

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def figure_cell(name: str, value: float | None) -> str:
    """With a true minus sign, which is as wide as a plus."""
    return cell(name, value).replace("-", "−")


@lru_cache(maxsize=4096)
def percent(probability: float | None) -> str:
    """Whole percents, except that a forecast short of certainty never reads as certain."""
    if probability is None:
        return MISSING
    shown = figure(100 * probability, 0)
    if probability in (0, 1) or shown not in ("0", "100"):
        return f"{shown}%"
    return "<1%" if shown == "0" else ">99%"


def day(time: str, *, year: bool = True) -> str:
    """The date of an ISO date or time, in English whatever the locale."""
    when = date.fromisoformat(time[:10])
    return f"{when.day} {_MONTHS[when.month - 1]}" + f" {when.year}" * year


def moment(time: str) -> str:
    return f"{day(time)}, {time[11:16]} UTC"


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
