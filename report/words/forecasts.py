"""A forecast as its maker would say it: "Will it rain? Yes 90%, No 10%"."""

from collections.abc import Sequence

from foreseal.report.words.events import describe, quantiles_words
from foreseal.report.words.text import quantile
from foreseal.schemas.frozen.events import Entry, Event, Question, Withdrawal
from foreseal.schemas.frozen.fields import CERTAIN, type_of
from foreseal.schemas.frozen.quantities import Quantity

# Why an entry does not count, by its status.
UNCOUNTED = {
    "excluded": "a correction excludes it",
    "after_known": "it takes effect after the outcome was known",
    "after_close": "it takes effect after the close",
}


def percent(share: float) -> str:
    """A probability as a percentage, with as many digits as an event keeps."""
    return f"{100 * share:.7f}".rstrip("0").rstrip(".") + "%"


def in_options(options: Sequence[str], shares: Sequence[float]) -> str:
    """Each option with its percentage. One whose name is not at hand has its number."""
    names = [*options, *(f"option {at + 1}" for at in range(len(options), len(shares)))]
    return ", ".join(f"{name} {percent(p)}" for name, p in zip(names, shares, strict=False))


def in_levels(quantity: Quantity, values: Sequence[float]) -> str:
    """Each quantile with its level."""
    pairs = zip(quantity.levels, values, strict=True)
    return ", ".join(f"{quantile(v, quantity)} at {percent(level / CERTAIN)}" for level, v in pairs)


def said_words(entry: Entry, question: Question | None) -> str:
    """What an entry says. Without its question, options have only numbers."""
    if isinstance(entry, Withdrawal):
        return "Withdrawn"
    if entry.quantiles:
        return quantiles_words(entry, question.quantity if question else None)
    shares = [share / CERTAIN for share in entry.ppb]
    options = question.options if question else ()
    return in_options(options, shares) or "Hidden until the close"


def plain_words(event: Event, question: Question | None) -> str:
    """An event for the person whose it is."""
    if not isinstance(event, Entry):
        quantity = question.quantity if question else None
        return f"{type_of(event).capitalize()}: {describe(event, quantity)}"
    return after_question(
        (question and question.title) or event.question, said_words(event, question)
    )


def after_question(question: str, said: str) -> str:
    """A question's title or id, and then what was said of it."""
    asked = " ".join(question.split())
    return f"{asked}{'' if asked.endswith(('?', '.', ':')) else ':'} {said}"
