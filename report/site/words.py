"""Figures, dates and addresses as the site's pages show them."""

import hashlib
import re
import unicodedata
from datetime import date
from decimal import Decimal
from functools import lru_cache

from foreseal.report.terminal.boards import cell
from foreseal.report.words.text import MISSING, amount, figure, quantile
from foreseal.schemas.frozen.quantities import ABOVE, BELOW, Quantity
from foreseal.scoring.frozen.numbers import RELATIVE_WIS

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def figure_cell(name: str, value: float | None) -> str:
    """A figure with a true minus sign, which is as wide as a plus."""
    return ratio_cell(value) if name == RELATIVE_WIS else cell(name, value).replace("-", "−")


def ratio_cell(value: float | None) -> str:
    """A relative WIS, which has no upper limit."""
    return amount(value) if value and value >= 1e6 else figure(value, 3)


def quantile_cell(value: float | None, quantity: Quantity) -> str:
    """A value of a forecast, with a true minus sign."""
    text = MISSING if value is None else quantile(value, quantity)
    return f"−{text[1:]}" if text[0] == "-" else text


def between(low: float | None, high: float | None, quantity: Quantity) -> str:
    """An interval of a forecast."""
    if low is None:
        return MISSING
    return f"{quantile_cell(low, quantity)} to {quantile_cell(high, quantity)}"


def value_words(value: str, quantity: Quantity | None) -> str:
    """An outcome or a bound with every digit that the log has, and its unit. An option as it is."""
    if quantity is None:
        return value
    if value in (BELOW, ABOVE):
        return f"{value} {value_words(quantity.edges[0 if value == BELOW else -1], quantity)}"
    if quantity.type == "date":
        return value.replace("T", " ") + " UTC" * ("T" in value)
    number = f"{Decimal(value):,f}".replace("-", "−")
    return f"{number}{' ' * (quantity.unit != '%')}{quantity.unit}" if quantity.unit else number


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
    """A time to the minute."""
    return f"{day(time)}, {time[11:16]} UTC"


def clip(text: str, limit: int) -> str:
    """A text cut to a length."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def headings(texts: list[str], limit: int) -> list[str]:
    """Texts cut to a length, except any that would then read alike."""
    cut = [clip(text, limit) for text in texts]
    return [text if cut.count(c) > 1 else c for text, c in zip(texts, cut, strict=True)]


def abridged(text: str, limit: int) -> str:
    """A long text's start and end, since a conclusion comes last."""
    if len(text) <= limit:
        return text
    gap = f"[… {len(text) - limit // 2 * 2:,} characters left out …]"
    return f"{text[: limit // 2]}\n\n{gap}\n\n{text[-(limit // 2) :]}"


_WORD = re.compile(r"[a-z0-9]+")
# Windows keeps the device names, and a web server takes `index` for its folder.
_RESERVED = re.compile(r"index|con|prn|aux|nul|com[0-9]|lpt[0-9]")
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\<>\"][^\s\\<>\"]*", re.IGNORECASE | re.ASCII)
_READABLE, _DIGITS = 48, 20


def stem(id: str) -> str:
    """A name that depends on the id alone, and is distinct even where letter case is ignored.

    A plain id is its own name. Any other gets its hash after an underscore, which no plain id has.
    """
    letters = unicodedata.normalize("NFKD", id).encode("ascii", "ignore").decode().lower()
    words = "-".join(_WORD.findall(letters))[:_READABLE]
    if words == id and not _RESERVED.fullmatch(id):
        return id
    return f"{words or 'id'}_{hashlib.sha256(id.encode()).hexdigest()[:_DIGITS]}"


def question_page(id: str) -> str:
    """The address of a question's page."""
    return f"questions/{stem(id)}.html"


def forecaster_page(id: str) -> str:
    """The address of a forecaster's page."""
    return f"forecasters/{stem(id)}.html"


def category_page(name: str) -> str:
    """The address of a category's page."""
    return f"categories/{stem(name)}.html"


def is_web_address(text: str) -> bool:
    """Whether a text is safe to make a link of."""
    return text.isprintable() and bool(_WEB_ADDRESS.fullmatch(text))
