"""Dates a commit by this machine's clock, unless the log gives reason to doubt that clock."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Folded
from foreseal.schemas.frozen.times import DAY, SECOND, brief, micros_column, stamp
from foreseal.schemas.state import State

# What a write does when the clock is behind the log.
Behind = Literal["refuse", "keep the log's time", "resume"]

MAX_BEHIND = 300 * SECOND
# A pause up to the first is never questioned, and one past the second always is.
USUAL_PAUSE, LONGEST_PAUSE = 45 * DAY, 400 * DAY


def commit_time(state: State, now: int, behind: Behind) -> int:
    """The instant of the next commit. Only one that resumes time may be before the last."""
    if now < state.recorded and behind == "resume":
        return now
    if now < state.recorded - MAX_BEHIND and behind == "refuse":
        raise Refused(
            f"{_times(state, now)}, which is later. One of the two is wrong. If it is the clock, "
            "set it right. If the clock is right now and ran ahead then, say so on the record: "
            "`foreseal correct clock LEDGER --reason TEXT`.",
            code="clock",
        )
    return max(now, state.recorded + 1)


def require_usual_pause(state: State, now: int, folded: Callable[[], Folded]) -> None:
    """Refuses a jump of over twice the ledger's longest pause, unless a question falls due then."""
    if (pause := now - state.recorded) <= USUAL_PAUSE:
        return
    wrong = [range(reset.first, reset.index) for reset in state.clock_resets]
    times = [e.recorded for at, e in folded() if not any(at in span for span in wrong)]
    longest = np.diff(micros_column(times)).max(initial=0)
    due = micros_column([t for q in state.questions.values() for t in (q.opens, q.closes) if t])
    expected = pause <= 2 * longest or (abs(due - now) <= USUAL_PAUSE).any()
    if pause > LONGEST_PAUSE or not expected:
        raise Refused(
            f"{_times(state, now)}. A pause of {pause // DAY:,} days is unusual for this ledger, "
            "and a wrong date stays on the record. If the clock is right, add --confirm-clock.",
            code="clock",
        )


def _times(state: State, now: int) -> str:
    last = brief(stamp(state.recorded))
    return f"This machine's clock says {brief(stamp(now))}, and the last event is dated {last}"
