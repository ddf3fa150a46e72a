"""The earlier and later values of a correction, in words, for the terminal and the site alike."""

from typing import Any

from foreseal.report.words.text import duration
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.judging import Call
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.events import Changed

NOTHING = "none"
_TIMES = ("opens", "closes", "known", "as_of")
_PROSE = ("title", "criteria", "source")


def differences(changed: Changed) -> list[tuple[str, str, str]]:
    """(what, from, to) for each value that changed. No text is cut."""
    return [
        (d.name.replace("_", " "), _value(d.name, d.before), _value(d.name, d.after))
        for d in changed.differences
    ]


def covered(changed: Changed) -> str:
    """The entries that an exclusion or a reinstatement covers: how many, whose and on what."""
    counts = " and ".join(plural(number, kind) for kind, number in changed.entries.items())
    return f"{counts} by {some(changed.forecasters, 3)} on {some(changed.questions, 3)}"


def call_words(call: Call) -> str:
    """What an answer was read as saying, and who read it."""
    shares = " ".join(f"{part / CERTAIN:g}" for part in call.ppb)
    said = shares or call.winner or ("refusal" if call.refusal else "no call")
    return f"{said}, read by {call.reader or 'the maintainer'}"


def _value(name: str, value: Any) -> str:
    if value is None:
        return NOTHING
    if name in _TIMES:
        return brief(value)
    if name in _PROSE:
        return f"“{value}”"
    if name == "grace" and isinstance(value, int):
        return duration(value) if value else NOTHING
    if name == "floor":
        return f"{value / CERTAIN:g}"
    if isinstance(value, Call):
        return call_words(value)
    return " | ".join(value) if isinstance(value, tuple) else str(value)
