"""Dates a commit by this machine's clock, unless the log gives reason to doubt that clock."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries
from foreseal.schemas.errors import Refused, plural, some
from foreseal.schemas.frozen.events import Folded
from foreseal.schemas.frozen.times import DAY, SECOND, brief, micros_column, stamp
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import effective_times
from foreseal.scoring.frozen.questions import question_columns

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


def require_plausible_reset(times: Ints, first: int, now: int, vouched: int) -> None:
    """Refuses to set time back where it is more likely this clock that is behind.

    A clock that ran ahead ran no faster, so its events span no more than has passed since the last
    good one. `vouched` is the latest time that a witness or an authority has given the log.
    """
    if now < vouched - MAX_BEHIND:
        doubt = f"the log has outside evidence from {brief(stamp(vouched))}, which is later"
    elif first == 0:
        doubt = "every event of the log is dated later"
    elif times[-1] - times[first] > now - times[first - 1] + MAX_BEHIND:
        doubt = f"the {plural(len(times) - first, 'event')} dated later span too long a time"
    else:
        return
    raise Refused(
        f"This machine's clock says {brief(stamp(now))}, but {doubt}. So it may be this clock "
        "that is wrong, and the correction cannot be undone. If it is right, add --confirm-clock.",
        code="clock",
    )


def reset_notices(state: State, entries: Entries, first: int, now: int) -> Iterator[str]:
    """What a reset of the clock says, and what it leaves for the organiser to mend."""
    yield f"Dated too late: events {first} to {state.size - 1}."
    named, stamped = entries.take(entries.index >= first), stamp(now)
    questions = question_columns(state, list(state.questions), state.size)
    deadline = np.minimum(questions.closes, questions.known)[named.question]
    if late := named.index[effective_times(state, named) >= deadline].tolist():
        yield (
            f"By their dates these came too late, and still do not count: event {some(late)}. "
            "Exclude them, and record them again."
        )
    defined = dict(zip(state.questions, state.question_ids.defined, strict=True))
    if opens := [
        id for id, q in state.questions.items() if defined[id] >= first and q.opens > stamped
    ]:
        yield f"These open in the future: {some(opens)}. See `foreseal correct question --opens`."
    if known := [id for id, r in state.resolutions.items() if r.known > stamped]:
        yield f"Known in the future: {some(known)}. See `foreseal correct resolution --known`."
