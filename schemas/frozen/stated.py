"""Reads the call that an answer states in a fixed form, with no model. `verify` replays it.

The form is a last line such as "FORECAST: Yes = 70%; No = 30%", or a JSON object that ends the
answer. Whatever could mean two things is left unread.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from msgspec import structs

from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Answer, Call
from foreseal.schemas.frozen.quantities import MAX_DECIMALS, Quantity
from foreseal.schemas.frozen.replies import Extent, is_cut, objects_in, without_thoughts
from foreseal.schemas.state import Wording

Rest = Literal["catch-all", "even"] | None

# Half a percentage point for each option that is named.
_SLACK = CERTAIN // 200
_CATCH_ALLS = {"other", "others", "someone else", "none of these", "autre", "autres", "un autre"}
_YES_NO = (("yes", "no"), ("true", "false"), ("oui", "non"))
_NEGATIVE = re.compile(r"\b(?:no|not|false|unlikely|non|pas)\b|n['’]t\b")
_REASONS = re.compile("reason|raison|rationale|expl|justif|analys|evidence", re.I)
# What Markdown and LaTeX put around and inside a figure.
MARKUP = r"\\(?:boxed|text\w*|math\w+)(?=\{)|\\[()\[\],;:! ]|\\(?=[%$_*])|[*_`${}~]"
_LABEL = re.compile(r"[#>\- ]*(?:final )?(?:forecast|prévision) ?: ?")
_PROBABILITY = r"([0-9]{1,3}(?:[.,][0-9]{1,9})?) ?%|([01]?[.,][0-9]{1,20}|[01])"
_LEVEL = r"(?:quantile ?|q)?(?:[0-9.,]+ ?%|0?[.,][0-9]+)|[pq][0-9.]+|median"
# A comma before three digits could part thousands.
_VALUE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}|-?[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?"
_NEXT = r" ?(?:[;|] ?|, |\.?$)"
_CLOSING = "`$]\\ \t\r\n"
_LONGEST_LINE = 100_000


def form_of(wording: Wording) -> str:
    """The last line that a prompt asks for, or nothing where the question takes only words."""
    blanks = [f"{option} = ?%" for option in wording.options]
    if (quantity := wording.quantity) and quantity.levels:
        blank = "YYYY-MM-DD" if quantity.type == "date" else "?"
        blanks = [f"quantile {level} = {blank}" for level in levels_of(quantity)]
    return f"FORECAST: {'; '.join(blanks)}" if blanks else ""


def levels_of(quantity: Quantity) -> list[str]:
    """A question's levels as a prompt shows them."""
    return [f"{100 * level / CERTAIN:.9g}%" for level in quantity.levels]


def stated_call(answer: Answer, text: str, wording: Wording) -> tuple[Call, str] | None:
    """The call that an answer states, and the words to quote. One that was cut states none."""
    if answer.refused or (answer.asked and is_cut(answer.asked.finish)):
        return None
    said = without_thoughts(text).rstrip(_CLOSING)
    with suppress(Refused):
        call, (start, stop) = _in_json(said, wording) or _in_last_line(said, wording)
        return structs.replace(call, at=start, stated=True, yields=True), text[start:stop]
    return None


def completed(options: Sequence[str], cells: Mapping[int, int]) -> tuple[tuple[int, ...], Rest]:
    """A probability for each option, from those that were named, and where the rest went."""
    left, slack = CERTAIN - sum(cells.values()), _SLACK * len(cells)
    unnamed = [at for at in range(len(options)) if at not in cells]
    if left < -slack or (left > slack and not unnamed):
        raise Refused(f"the probabilities add up to {1 - left / CERTAIN:g}, not 1")
    other = catch_all([options[at] for at in unnamed])
    heirs = (unnamed if other is None else [unnamed[other]]) if left > 0 else []
    whole = {at: left // len(heirs) for at in heirs} | dict(cells)
    ppb = tuple(whole.get(at, 0) for at in range(len(options)))
    if not heirs or len(options) == 2:
        return ppb, None
    return ppb, "even" if other is None else "catch-all"


def catch_all(options: Sequence[str]) -> int | None:
    """The position of the first option that stands for everything else."""
    return next((at for at, name in enumerate(options) if _plain(name) in _CATCH_ALLS), None)


def _in_json(said: str, wording: Wording) -> tuple[Call, Extent] | None:
    ending = [found for found in objects_in(said) if found[1][1] == len(said)]
    if not ending:
        return None
    ((reply, extent),), quantity = ending, wording.quantity
    if quantity and quantity.levels:
        return _quantiles(quantity, _pairs(reply.get("quantiles"), levels_of(quantity))), extent
    if "probabilities" in reply:
        pairs = _pairs(reply["probabilities"], wording.options)
    else:
        pairs = [(_meant(reply, wording.options), reply.get("probability"))]
    return _probabilities(wording.options, pairs), extent


def _pairs(given: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
    """Figures by name, or a list of all of them in order."""
    if isinstance(given, dict):
        return list(given.items())
    _require(isinstance(given, list) and len(given) == len(names))
    return list(zip(names, given, strict=True))


def _meant(reply: dict[str, Any], options: Sequence[str]) -> str:
    """The option that a lone probability is for. Beside a "no", it could be for either."""
    names = set(map(_plain, options))
    said = [value for name, value in reply.items() if not _REASONS.search(name)]
    words = {_plain(str(value)) for value in said if isinstance(value, str | bool)}
    for yes, no in _YES_NO:
        if names == {yes, no}:
            _require(not any(map(_NEGATIVE.search, words)))
            return yes
    _require(len(named := names & words) == 1)
    return named.pop()


def _in_last_line(said: str, wording: Wording) -> tuple[Call, Extent]:
    start, quantity = said.rfind("\n") + 1, wording.quantity
    _require(len(said) - start <= _LONGEST_LINE)
    label = _LABEL.match(line := _plain(said[start:]))
    _require(label)
    assert label
    if quantity and quantity.levels:
        unit = f"(?: ?{re.escape(_plain(quantity.unit))})?" if quantity.unit else ""
        pairs = _listed(line[label.end() :], f"({_LEVEL}) ?[=:] ?({_VALUE}){unit}")
        call = _quantiles(quantity, pairs)
    else:
        names = "|".join(map(re.escape, sorted(map(_plain, wording.options), key=len)[::-1]))
        pairs = _listed(line[label.end() :], f"({names})(?: ?[=:] ?| )({_PROBABILITY})")
        call = _probabilities(wording.options, pairs)
    return call, (len(said) - len(said[start:].lstrip()), len(said))


def _listed(line: str, pair: str) -> list[tuple[str, Any]]:
    """The pairs of a name and a figure that make up all of a line."""
    found = list(re.finditer(pair + _NEXT, line))
    _require("".join(each[0] for each in found) == line)
    return [(each[1], each[2]) for each in found]


def _probabilities(options: Sequence[str], pairs: list[tuple[str, Any]]) -> Call:
    places = {_plain(option): at for at, option in enumerate(options)}
    cells = {places.get(_plain(name), -1): _ppb(figure) for name, figure in pairs}
    _require(len(places) == len(options) and 0 < len(cells) == len(pairs) and -1 not in cells)
    ppb, rest = completed(options, cells)
    _require(sum(ppb))
    return Call(ppb, rest=rest)


def _ppb(figure: Any) -> int:
    if isinstance(figure, str) and (found := re.fullmatch(_PROBABILITY, _plain(figure))):
        figure = float((found[1] or found[2]).replace(",", ".")) / (100 if found[1] else 1)
    _require(type(figure) in (int, float) and 0 <= figure <= 1)
    return round(round(float(figure) * CERTAIN, 3))


def _quantiles(quantity: Quantity, pairs: list[tuple[str, Any]]) -> Call:
    values = {_level(name): _value(figure) for name, figure in pairs}
    _require(len(values) == len(pairs) and tuple(sorted(values)) == quantity.levels)
    spelt = tuple(values[level] for level in quantity.levels)
    least, most = quantity.bounds
    _require(all(a <= b for a, b in pairwise([least, *map(quantity.number, spelt), most])))
    return Call(quantiles=spelt)


def _level(name: str) -> int:
    name = re.sub(r"^[pq]([1-9][0-9.]*)$", r"\1%", _plain(name).replace("median", "0.5"))
    return _ppb(re.sub("^(quantile ?|q)", "", name))


def _value(figure: Any) -> str:
    if isinstance(figure, str) and re.fullmatch(_VALUE, figure):
        if "-" in figure[1:]:
            return figure
        figure = float(figure.replace(",", "."))
    _require(type(figure) in (int, float) and abs(figure) < 1e16)
    return np.format_float_positional(round(float(figure), MAX_DECIMALS) + 0.0, trim="-")


def _plain(text: str) -> str:
    bare = re.sub(MARKUP, "", unicodedata.normalize("NFC", text)).replace("−", "-")
    return " ".join(bare.casefold().split())


def _require(holds: object) -> None:
    if not holds:
        raise Refused("the answer states no call in a fixed form")
