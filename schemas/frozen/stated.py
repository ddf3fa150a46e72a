"""Reads the call that an answer states in a fixed form, with no model. `verify` replays it.

The form is a last line such as "FORECAST: Yes = 70%; No = 30%", or a JSON object that ends the
answer. Whatever could mean two things is left unread.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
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
# The members of a JSON reply that name its outcome, and those that cannot change what it means.
_VERDICT = re.compile(
    "(final.?|predicted.?)?(answer|winner|outcome|prediction|forecast|option|choice|call"
    "|réponse|gagnant|vainqueur|prévision)",
    re.I,
)
_REMARK = re.compile(
    "reason|raison|rationale|expl|justif|analys|evidence|summary|comment|note|source|factor"
    "|thought|thinking|confidence|^(question|question.?id|id)$",
    re.I,
)
# These may only say what the probability is for.
_SUBJECTS = ("option", "outcome")
# Words that may expect No: the outcome itself, though not as in "no news", or a denial.
_DENIAL = re.compile(
    r"\b(?:no|non|false|faux)\b(?![ -]\w)|\b(?:expect|predict|say|answer|forecast)\w* (?:a )?no\b"
    r"|\b(?:no|non) (?:is|seems|looks|wins|because|as|since|given|with|at|and|but|for|on|in|to|here"
    r"|way|chance|est|car|avec|à|et|mais)\b"
    r"|\b(?:not|cannot|never|unlikely|improbable|doubt\w*|fails?|pas|jamais|peu probable|doute)\b"
    r"|n['’]t\b"
)
# How the text ends before an object that is only a part of a larger, broken one.
_INSIDE = re.compile(r'("\s*:|[\[,])\s*\Z')
# What Markdown and LaTeX put around and inside a figure.
MARKUP = r"\\(?:boxed|text\w*|math\w+)(?=\{)|\\[()\[\],;:! ]|\\(?=[%$_*])|[*_`${}~]"
# These look like markup, and are none: 1~5 is a range, 3*10 a product, and ~~this~~ is struck out.
_NO_MARKUP = re.compile(r"(?<=[0-9])[*_~](?=[0-9])|~~")
_LABEL_WORD = re.compile("forecast|vision", re.I)
_LABEL = re.compile(r"[#>\- ]*(?:final )?(?:forecast|prévision) ?: ?")
_PROBABILITY = r"([0-9]{1,3}(?:[.,][0-9]{1,9})?) ?%|([01]?[.,][0-9]{1,20}|[01])"
_LEVEL = r"(?:quantile ?|q)?(?:[0-9.,]+ ?%|0?[.,][0-9]+)|[pq][0-9.]+|median"
# A comma before three digits could part thousands.
_VALUE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}|-?[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?"
# So could a point, outside English.
_THOUSANDS = re.compile(r"[=:][^0-9;]*[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])")
_NEXT = r" ?(?:[;|] ?|, |\.?$)"
_CLOSING = "`$]\\ \t\r\n"
_LONGEST_LINE = 100_000
_LINES_TRIED = 50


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
    language = (answer.language or "en").lower().partition("-")[0]
    english = language in ("en", "english")
    found = [*_json_calls(said, wording), *_line_calls(said, wording, english)]
    understood = english or language in ("fr", "french")
    if all(_may_be_for_no(said, extent, wording.options, understood) for _, extent in found):
        return None
    # Of calls that differ, the last may be a second thought, or one scenario, or a part.
    if len({(call.ppb, call.quantiles) for call, _ in found}) == 1:
        for call, (start, stop) in found:
            if stop == len(said):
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


def _may_be_for_no(said: str, call: Extent, options: Sequence[str], understood: bool) -> bool:
    """Whether a call is a bare probability above a half, and words around it may expect No.

    In a language that is not understood, any words may.
    """
    reply, _ = next(objects_in(said[slice(*call)]), ({}, None))
    if not options or "probability" not in reply or "probabilities" in reply:
        return False
    if any(map(_VERDICT.fullmatch, reply)) or 2 * _ppb(reply["probability"]) <= CERTAIN:
        return False
    around = f"{said[: call[0]]}\n{said[call[1] :]}".replace("```json", "")
    lines = map(_plain, "\n".join([around, *map(str, reply.values())]).splitlines())
    return any(re.search(_DENIAL if understood else r"[^\W\d_]", line) for line in lines)


def _json_calls(said: str, wording: Wording) -> Iterator[tuple[Call, Extent]]:
    for reply, (start, stop) in objects_in(said):
        with suppress(Refused):
            _require(not _INSIDE.search(said[:start].rstrip()[-10:]))
            yield _with_winner(_in_json(reply, wording), reply, wording.options), (start, stop)


def _with_winner(call: Call, reply: dict[str, Any], options: Sequence[str]) -> Call:
    """Adds the winner that a reply names, if that is one option, and has a chance."""
    members = (n for n in reply if _VERDICT.fullmatch(n) and n.lower() not in _SUBJECTS)
    verdicts = {_plain(str(reply[name])) for name in members}
    named = [at for at, p in enumerate(call.ppb) if p and verdicts == {_plain(options[at])}]
    return structs.replace(call, named=named[0]) if named else call


def _in_json(reply: dict[str, Any], wording: Wording) -> Call:
    if (quantity := wording.quantity) and quantity.levels:
        _require_plain(reply, "quantiles")
        return _quantiles(quantity, _pairs(reply.get("quantiles"), levels_of(quantity)))
    if "probabilities" not in reply:
        _require_plain(reply, "probability")
        pairs = [(_meant(reply, wording.options), reply.get("probability"))]
        return _probabilities(wording.options, pairs)
    if isinstance(reply["probabilities"], list):
        _require_plain(reply, "probabilities")
    return _probabilities(wording.options, _pairs(reply["probabilities"], wording.options))


def _require_plain(reply: dict[str, Any], figures: str) -> None:
    """Any unknown member could give the figures another order, unit or subject."""
    _require(all(n == figures or _VERDICT.fullmatch(n) or _REMARK.search(n) for n in reply))


def _pairs(given: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
    """Figures by name, or a list of all of them in order."""
    if isinstance(given, dict):
        return list(given.items())
    _require(isinstance(given, list) and len(given) == len(names))
    return list(zip(names, given, strict=True))


def _meant(reply: dict[str, Any], options: Sequence[str]) -> str:
    """The option that a lone probability is for. Beside any outcome but Yes, it could be either."""
    names = set(map(_plain, options))
    words = {n: _plain(str(v)) if isinstance(v, str | bool) else "" for n, v in reply.items()}
    verdicts = {word for name, word in words.items() if _VERDICT.fullmatch(name)}
    for yes, no in _YES_NO:
        if names == {yes, no}:
            _require(verdicts <= {yes, "true"} and no not in words.values())
            return yes
    _require(len(verdicts) == 1)
    return verdicts.pop()


def _line_calls(said: str, wording: Wording, english: bool) -> Iterator[tuple[Call, Extent]]:
    lines = [found for found in re.finditer(r"\S[^\n]*", said) if _LABEL_WORD.search(found[0])]
    for found in lines[-_LINES_TRIED:]:
        if len(found[0]) <= _LONGEST_LINE and (label := _LABEL.match(line := _plain(found[0]))):
            with suppress(Refused):
                yield _in_line(line[label.end() :], wording, english), found.span()


def _in_line(line: str, wording: Wording, english: bool) -> Call:
    if (quantity := wording.quantity) and quantity.levels:
        _require(english or not _THOUSANDS.search(line))
        unit = f"(?: ?{re.escape(_plain(quantity.unit))})?" if quantity.unit else ""
        return _quantiles(quantity, _listed(line, f"({_LEVEL}) ?[=:] ?({_VALUE}){unit}"))
    names = "|".join(map(re.escape, sorted(map(_plain, wording.options), key=len)[::-1]))
    # With neither = nor %, a figure could be the end of a name.
    pairs = _listed(line, f"({names})(?: ?[=:] ?| (?=[0-9.,]+ ?%))({_PROBABILITY})")
    return _probabilities(wording.options, pairs)


def _listed(line: str, pair: str) -> list[tuple[str, Any]]:
    """The pairs of a name and a figure that make up all of a line."""
    found = list(re.finditer(pair + _NEXT, line))
    _require("".join(each[0] for each in found) == line)
    return [(each[1], each[2]) for each in found]


def _probabilities(options: Sequence[str], pairs: list[tuple[str, Any]]) -> Call:
    places = {_plain(option): at for at, option in enumerate(options)}
    cells = {places.get(_plain(name), -1): _ppb(figure) for name, figure in pairs}
    _require(len(places) == len(options) and 0 < len(cells) == len(pairs) and -1 not in cells)
    # Beside 20%, 0.5 may have lost its sign; and 0.6% with 0.4% may be fractions that gained one.
    _require(len({"%" in str(figure) for _, figure in pairs if _ppb(figure)}) <= 1)
    _require(len(cells) == 1 or sum(cells.values()) > CERTAIN // 50)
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
    text = _NO_MARKUP.sub("/", unicodedata.normalize("NFC", text))
    bare = re.sub(MARKUP, "", text).replace("−", "-")
    return " ".join(bare.casefold().split())


def _require(holds: object) -> None:
    if not holds:
        raise Refused("the answer states no call in a fixed form")
