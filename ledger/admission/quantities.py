"""Admits what a number or date question asks for, and its outcome."""

from functools import lru_cache
from itertools import pairwise
from math import isnan

from foreseal.ledger.admission.entries import outside
from foreseal.ledger.admission.fold import require
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.quantities import ABOVE, BELOW, Quantity


# A hub's thousands of questions ask for the same few quantities.
@lru_cache(maxsize=64)
def check_quantity(quantity: Quantity, options: int, ordered: bool) -> None:
    """Refuses levels, edges or a range that cannot be, or that do not fit the options."""
    levels, bounds = quantity.levels, quantity.range or (None, None)
    require(bool(levels) != bool(quantity.edges), "a question has levels or edges, and not both")
    require(
        not quantity.scale or (levels and quantity.type == "number"),
        "only a number that is asked as quantiles can have a log scale",
    )
    edges = [_checked(quantity, "an edge", edge) for edge in quantity.edges]
    low, high = (None if b is None else _checked(quantity, "the range", b) for b in bounds)
    require(quantity.range != (None, None), "a range needs a bound")
    if levels:
        require(not options, "a question with levels has no options")
        require(
            levels[0] > 0 and all(a < b for a, b in pairwise(levels)),
            "the levels must rise, from above 0 to below 1",
        )
        require(
            len(levels) % 2 and levels == tuple(CERTAIN - level for level in reversed(levels)),
            "the levels must include 0.5 and be symmetric about it, as 0.1, 0.5 and 0.9 are",
        )
        if quantity.range:
            _check_range(low, high, log=bool(quantity.scale))
        return
    require(
        len(edges) > 1 and all(a < b for a, b in pairwise(edges)),
        "there must be two or more edges, each above the one before",
    )
    require(
        (low is None or low <= edges[0]) and (high is None or high >= edges[-1]),
        "the edges must lie inside the range",
    )
    require(
        ordered and options == len(edges) - 1 + sum(quantity.open_ends),
        "a question with edges is ordered, and has an option for each bin",
    )


def check_outcome(quantity: Quantity, outcome: str) -> None:
    """Refuses an outcome that is no value, or that no bin holds."""
    if not (quantity.edges and outcome in (BELOW, ABOVE)):
        _checked(quantity, "the outcome", outcome)
    if quantity.edges:
        ends = f"{quantity.edges[0]} to {quantity.edges[-1]}"
        require(
            quantity.bin_of(outcome) is not None,
            f"the outcome is past a closed end of {ends}; if it is right, void the question",
        )


def _check_range(low: float | None, high: float | None, *, log: bool) -> None:
    rises = low is not None and high is not None and low < high
    require(rises, "the range must have a low bound and then a higher one")
    # Scores are divided by its width, which must be far more than a logarithm's rounding error.
    require(
        not log or (1 + (high or 0)) / (1 + (low or 0)) >= 1.001,
        "the range is too narrow for a log scale; use a linear one",
    )


def _checked(quantity: Quantity, what: str, value: str) -> float:
    number, (least, most) = quantity.number(value), quantity.bounds
    require(not isnan(number), f"{what} is not spelt as a {quantity.type} is in the log")
    require(least <= number <= most, outside(what, least, most))
    return number
