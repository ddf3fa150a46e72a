"""Judges and their marks, as people name and type them."""

import re

from foreseal.intake.names import loose, unknown
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.judging import Judge
from foreseal.schemas.state import State


def parse_mark(value: str | int, axis: str) -> int:
    whole = re.fullmatch(r"([0-9]{1,3})(?:[.,]0)?", str(value).strip())
    if not whole or int(whole[1]) > 100:
        raise Refused(f"{axis} ({str(value)[:40]!r}) must be a whole number from 0 to 100")
    return int(whole[1])


def judge_named(state: State, typed: str) -> Judge | None:
    """Letter case and spacing do not matter."""
    judges = state.judging.judges
    return judges.get(typed) or next((judges[n] for n in judges if loose(n) == loose(typed)), None)


def find_judge(state: State, typed: str) -> Judge:
    if judge := judge_named(state, typed):
        return judge
    raise unknown("judge", typed, state.judging.judges, "`foreseal judge` registers one")
