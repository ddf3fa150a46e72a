"""The rules of a tournament as people give them."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Literal, TypedDict

import msgspec
from msgspec import structs

from foreseal.intake.names import checked_id, tidy, without_address
from foreseal.intake.numbers import parse_probability
from foreseal.intake.zones import zone_name
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import TOURNAMENT, Rules
from foreseal.scoring.frozen.figures import figure_named

PRESETS = {
    "tournament": TOURNAMENT,
    "benchmark": structs.replace(TOURNAMENT, rank_by="final_half_brier", min_questions="all"),
}

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


class RuleChanges(TypedDict, total=False):
    """Rules to change, as docs/scoring.md has them. One that is absent or None stays as it is."""

    zone: str | None
    day_start: str | None
    grace: str | timedelta | None
    archive: bool | None
    window_ends: Literal["known", "close"] | None
    rank_by: str | None
    min_questions: int | str | None
    floor: float | str | None
    baseline: str | None
    reveal: Literal["close", "seal"] | None


def changed_rules(rules: Rules, changes: RuleChanges) -> Rules:
    """The rules with these changes, checked."""
    given: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
    if given.pop("archive", False):
        if "grace" in given:
            raise Refused("An archive has unlimited grace. Give --grace or --archive, not both.")
        given["grace"] = "unlimited"
    plain = structs.asdict(rules)
    for name, value in given.items():
        if name not in _READERS:
            raise Refused(f"There is no rule {name!r}. The rules are: {', '.join(_READERS)}.")
        plain[name] = _READERS[name](value)
    try:
        return msgspec.convert(plain, Rules)
    except msgspec.ValidationError as error:
        raise Refused(f"A rule is out of range: {error}.") from None


def parse_seconds(value: str | timedelta, what: str) -> int:
    """A duration such as 7d, in seconds."""
    if isinstance(value, timedelta):
        return round(value.total_seconds())
    text = str(value).strip().lower()
    if not (found := re.fullmatch(r"0|([0-9]{1,9}) ?(s|m|min|h|hours?|d|days?|w|weeks?)", text)):
        raise Refused(f"{what} {value!r} is not a duration. Write it as 30m, 12h, 7d or 2w.")
    return int(found[1]) * _UNITS[found[2][0]] if found[1] else 0


def _grace(value: str | timedelta) -> int | str:
    unlimited = str(value).strip().lower() == "unlimited"
    return "unlimited" if unlimited else parse_seconds(value, "The grace")


def _day_start(value: str) -> str:
    text = value.strip().zfill(5)
    if not re.fullmatch("([01][0-9]|2[0-3]):[0-5][0-9]", text):
        raise Refused(f"The start of the day, {value!r}, is not a time such as 06:00.")
    return text


def _figure(value: str) -> str:
    name = value.strip().lower().replace("-", "_")
    figure_named(name)
    return name


def _baseline(value: str) -> str | None:
    return without_address(checked_id(value, "baseline"), "baseline") if tidy(value) else None


def _min_questions(value: int | str) -> int | str:
    text = str(value).strip().lower()
    if not re.fullmatch("all|[1-9][0-9]{0,8}", text):
        raise Refused(f"min-questions is a whole number from 1, or 'all', not {value!r}.")
    return text if text == "all" else int(text)


_READERS: dict[str, Callable[[Any], object]] = {
    "zone": zone_name,
    "day_start": _day_start,
    "grace": _grace,
    "window_ends": str,
    "rank_by": _figure,
    "min_questions": _min_questions,
    "floor": parse_probability,
    "baseline": _baseline,
    "reveal": lambda when: None if when == "seal" else when,
}
