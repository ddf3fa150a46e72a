"""Makes a call from an answer's own words, in English or French. It never guesses."""

import re
from collections.abc import Iterator, Mapping, Sequence

from foreseal.intake.names import loose
from foreseal.intake.numbers import parse_probability
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.replies import Extent
from foreseal.schemas.frozen.stated import MARKUP

_POINT, _GAP = r"(?:[.,]|\{[.,]\})", rf"(?:\s|{MARKUP}){{0,6}}"
_STATED = re.compile(
    rf"(?<![\d.,])(?<![.,]\}})(?:(\d{{1,3}}(?:{_POINT}\d{{1,2}})?){_GAP}(?:%|p(?:er|our) ?cent\b)"
    rf"|(0{_POINT}\d{{1,9}})(?!\d|{_GAP}%))",
    re.I,
)
_RANGE = re.compile(r"(\d{1,3})\s?%?\s?(?:-|–|to|and|à|et)\s?(\d{1,3})\s?(?:%|p(?:er|our) ?cent)")


def stated_numbers(text: str) -> Iterator[tuple[int, Extent]]:
    """Each probability that is written as "72%", "72 %", "72 pour cent", "0.72" or "0,72".

    Markdown or LaTeX may stand inside it.
    """
    for found in _STATED.finditer(text):
        number = re.sub(_POINT, ".", found[1] or found[2])
        if float(number) <= 100:
            yield parse_probability(number, percent=bool(found[1])), found.span()


def locate(text: str, quote: str) -> Extent:
    """Where the words first are in the answer. Only the kind of white space may differ."""
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text)
    if not found or not found[0]:
        raise Refused(f"the words {quote[:80]!r} are not in the answer; quote it exactly")
    return found.span()


def locate_numbers(text: str, values: list[int]) -> Extent:
    """The passage with these probabilities, if the answer states each of them."""
    first = dict(reversed(list(stated_numbers(text))))
    if absent := [value for value in values if value not in first]:
        raise Refused(
            f"the answer does not state {100 * absent[0] / CERTAIN:g}% in figures; give the "
            "words that say it with --quote"
        )
    return min(first[value][0] for value in values), max(first[value][1] for value in values)


def named_beside(ppb: Sequence[int], options: Sequence[str], winner: int | None) -> int | None:
    """The position of a winner that is named beside probabilities, if they give it a chance."""
    if winner is not None and not ppb[winner]:
        raise Refused(
            f"{options[winner]!r} is named as the winner, and the probabilities leave it no "
            "chance; give it one, or give the winner alone",
            code="conflict",
        )
    return winner


def contradicts(
    text: str, quoted: Extent, given: Mapping[str, int], options: Sequence[str]
) -> bool:
    """Whether a quote states figures that do not give these probabilities.

    A range such as "60 to 70%" gives any figure within it. One probability may be the remainder.
    """
    # Figures are found in the whole answer, so that a quote cannot make 5% out of 75%.
    spans = [(p, p) for p, (a, b) in stated_numbers(text) if a < quoted[1] and quoted[0] < b]
    for found in _RANGE.finditer(text, *quoted):
        ends = [ppb for ppb, _ in stated_numbers(f"{found[1]}% {found[2]}%")]
        spans += [(min(ends), max(ends))] if ends else []
    values, words = list(given.values()), loose(text[slice(*quoted)])
    named = [o for o in options if re.search(rf"(?<!\w){re.escape(loose(o))}(?!\w)", words)]
    if len(named) == len(spans) == 1:
        # "Yes, 80%" is a figure for Yes.
        values = [given.get(named[0], -1)]
    stated = [any(low <= p <= high for low, high in spans) for p in values]
    unstated = sum(p > 0 and not found for p, found in zip(values, stated, strict=True))
    return bool(spans) and (not any(stated) or unstated > 1)
