"""The earlier and later values of a correction, in words, for the terminal and the site alike."""

from typing import Any, TypeVar

from msgspec import Struct, structs

from foreseal.report.words.text import Label, duration
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Call
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.events import Changed

NOTHING = "none"
_Part = TypeVar("_Part", bound=Struct)
_TIMES = ("opens", "closes", "known", "as_of")
_PROSE = ("title", "criteria", "source")


def labelled(part: _Part, label: Label) -> _Part:
    """A change, to be put in words: each forecaster is what a reader calls them."""
    fields = (name for name in ("forecaster", "into") if getattr(part, name, None))
    return structs.replace(part, **{name: label(getattr(part, name)) for name in fields})


def differences(changed: Changed, label: Label) -> list[tuple[str, str, str]]:
    """(what, from, to) for each value that changed. No text is cut."""
    return [
        (d.name.replace("_", " "), _value(d.name, d.before, label), _value(d.name, d.after, label))
        for d in changed.differences
    ]


def covered(changed: Changed, label: Label) -> str:
    """The entries that an exclusion or a reinstatement covers: how many, whose and on what."""
    counts = " and ".join(plural(number, kind) for kind, number in changed.entries.items())
    people = list(map(label, changed.forecasters))
    return f"{counts} by {some(people, 3)} on {some(changed.questions, 3)}"


def shares(ppb: tuple[int, ...]) -> str:
    """Probabilities in option order, as "0.7 0.3"."""
    return " ".join(f"{part / CERTAIN:g}" for part in ppb)


def reading_words(call: Call) -> str:
    """What an answer was read as saying, and who read it."""
    figures = shares(call.ppb) or " ".join(call.quantiles)
    said = figures or call.winner or ("refusal" if call.refusal else "no call")
    said += "" if call.named is None else f", naming option {call.named + 1}"
    return f"{said}, read by {'code' if call.stated else call.reader or 'the organiser'}"


def _value(name: str, value: Any, label: Label) -> str:
    if value is None:
        return NOTHING
    if name == "scored_as":
        return label(value)
    if name in _TIMES:
        return brief(value)
    if name in _PROSE:
        return f"“{value}”"
    if name == "grace" and isinstance(value, int):
        return duration(value) if value else NOTHING
    if name == "floor":
        return f"{value / CERTAIN:g}"
    if isinstance(value, Call):
        return reading_words(value)
    return " | ".join(value) if isinstance(value, tuple) else str(value)
