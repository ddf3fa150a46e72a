"""Admits the log's times, which go back only where a correction says that a clock ran ahead."""

from collections.abc import Iterator

import numpy as np

from foreseal.ledger.admission.fold import BAD_TIME, Fold, require, require_time
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries
from foreseal.schemas.frozen.changes import ResetClock
from foreseal.schemas.frozen.events import Correction, Folded, Resolution
from foreseal.schemas.frozen.times import EARLIEST, NEVER, NOT_A_TIME, micros, micros_column
from foreseal.schemas.state import ClockReset, State


def order_faults(state: State, first: int, recorded: Ints) -> Iterator[tuple[int, str]]:
    """The index and cause of each bad time in a run of events that has just been folded."""
    for row in np.flatnonzero(recorded == NOT_A_TIME).tolist():
        yield first + row, f"recorded {BAD_TIME}"
    resets = [reset.index - first for reset in state.clock_resets if reset.index >= first]
    for start, part in zip([0, *resets], np.split(recorded, resets), strict=True):
        latest = np.maximum.accumulate(np.append(state.recorded, part))
        for row in np.flatnonzero(part < latest[:-1]).tolist():
            yield first + start + row, "recorded is earlier than that of an event before it"
        state.recorded = int(latest[-1]) if start + len(part) == len(recorded) else EARLIEST


def recorded_times(size: int, entries: Entries, folded: Folded) -> Ints:
    """When each event of a log says that it was recorded."""
    times = np.zeros(size, np.int64)
    times[entries.index] = entries.recorded
    times[[at for at, _ in folded]] = micros_column([event.recorded for _, event in folded])
    return times


def first_dated_after(times: Ints, resets: list[ClockReset], instant: int) -> int:
    """The first index whose time, as these resets leave it, is after an instant; or the size."""
    times = times.copy()
    for reset in resets:
        np.minimum(times[: reset.index], reset.resumed, out=times[: reset.index])
    return int(np.searchsorted(times, instant, "right"))


def reset_faults(state: State, entries: Entries, folded: Folded) -> Iterator[tuple[int, str]]:
    """The resets that name other events than those dated after them. It takes the whole log."""
    if state.clock_resets:
        times = recorded_times(state.size, entries, folded)
        for done, reset in enumerate(state.clock_resets):
            earlier = state.clock_resets[:done]
            if first_dated_after(times[: reset.index], earlier, reset.resumed) != reset.first:
                yield reset.index, f"event {reset.first} is not the first that is dated after this"


def _reset(state: State, index: int, correction: Correction) -> None:
    assert isinstance(correction.change, ResetClock)
    require(correction.change.first < index, "a clock correction names earlier events")
    require_time("recorded", correction.recorded)
    past = [*state.superseded, *state.resolutions.values()]
    outcomes = np.full(len(state.questions), NOT_A_TIME)
    deadlines = np.array(
        [micros(q.closes) if q.closes else NEVER for q in state.questions.values()]
    )
    for resolution in (fact for fact in past if isinstance(fact, Resolution)):
        number, known = state.question_ids.numbers[resolution.question], micros(resolution.known)
        deadlines[number] = min(deadlines[number], known)
        outcomes[number] = max(outcomes[number], known)
    first, resumed = correction.change.first, micros(correction.recorded)
    state.clock_resets.append(ClockReset(index, first, resumed, deadlines.astype(int), outcomes))
    # Whatever their dates say, these outcomes were known by now.
    state.first_known = {q: min(t, correction.recorded) for q, t in state.first_known.items()}


FOLDS: dict[type, Fold] = {ResetClock: _reset}
