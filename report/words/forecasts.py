"""A forecast as its maker would say it: "Will it rain? Yes 90%, No 10%"."""

from collections.abc import Sequence

from foreseal.report.words.events import describe, quantiles_words
from foreseal.report.words.text import quantile
from foreseal.schemas.frozen.events import Event, Forecast, Question, Withdrawal
from foreseal.schemas.frozen.fields import CERTAIN, type_of
from foreseal.schemas.frozen.quantities import Quantity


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


def plain_words(event: Event, question: Question | None) -> str:
    """An event for the person whose it is. Without its question, options have only numbers."""
    quantity = question.quantity if question else None
    if not isinstance(event, Forecast | Withdrawal):
        return f"{type_of(event).capitalize()}: {describe(event, quantity)}"
    if isinstance(event, Withdrawal):
        said = "Withdrawn"
    elif not (event.ppb or event.quantiles):
        said = "Hidden until the close"
    elif event.quantiles:
        said = quantiles_words(event, quantity)
    else:
        said = in_options(question.options if question else (), [p / CERTAIN for p in event.ppb])
    asked = " ".join(((question and question.title) or event.question).split())
    return f"{asked}{'' if asked.endswith(('?', '.', ':')) else ':'} {said}"
