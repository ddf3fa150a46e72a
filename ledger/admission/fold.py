"""What the admission rules for single events share.

A fold checks one event against the state, and changes the state only once nothing can fail.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from foreseal.schemas.errors import Code, Refused
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, micros
from foreseal.schemas.state import State

# (state, the event's index, the event). A correction's fold gets the whole Correction.
Fold = Callable[[State, int, Any], None]

# A hub's thousands of questions share a few dates.
_micros = lru_cache(256)(micros)
BAD_TIME = "is not a time in the years 1900 to 2999, written as 2030-01-31T23:59:59.000000Z"


class Inadmissible(Refused):
    """Why the log may not hold an event."""

    code: Code = "inadmissible"


def require(holds: object, cause: str) -> None:
    """Refuses the event unless something holds."""
    if not holds:
        raise Inadmissible(cause)


def require_time(field: str, time: str) -> None:
    """Refuses a time that is not spelt as events spell it."""
    if _micros(time) == NOT_A_TIME:
        raise Inadmissible(f"{field} {BAD_TIME}")


def require_past(field: str, time: str, recorded: str) -> None:
    """Refuses a time that is later than its recording."""
    require_time(field, time)
    if time > recorded:
        raise Inadmissible(
            f"{field} ({brief(time)}) is later than the time of recording ({brief(recorded)})"
        )


def known_question(state: State, question: str) -> Question:
    """The question with an id, which must be defined."""
    if question not in state.questions:
        raise Inadmissible(f"there is no question {question!r}")
    return state.questions[question]


def require_forecaster(state: State, forecaster: str) -> None:
    """Refuses a forecaster who is not defined."""
    if forecaster not in state.forecasters:
        raise Inadmissible(f"there is no forecaster {forecaster!r}")


def require_option(question: Question, option: str) -> None:
    """Refuses an option that the question does not have."""
    if option not in question.options:
        raise Inadmissible(f"question {question.id!r} has no option {option!r}")
