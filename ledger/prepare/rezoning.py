"""Lets a cumulative export be recognised after the ledger's zone or start of day was corrected.

The same rows then read as other instants, and would look new.
"""

import numpy as np

from foreseal.intake.zones import from_local, starts_of_dates, to_local
from foreseal.ledger.storage.indexes import Streams
from foreseal.schemas.arrays import Ints
from foreseal.schemas.frozen.rules import Rules
from foreseal.schemas.frozen.times import DAY
from foreseal.schemas.state import State


def with_rereadings(state: State, known: Streams) -> Streams:
    """The entries, and a copy of each at the time that its row would now be read as."""
    now, parts = state.rules, [known]
    ends = [index for index, _ in state.past_rules[1:]]
    for (first, then), stop in zip(state.past_rules, ends, strict=False):
        if (then.zone, then.day_start) != (now.zone, now.day_start):
            old = known[(known["index"] > first) & (known["index"] < stop) & ~known["untimed"]]
            for times in _rereadings(then, now, old["made"]):
                moved = old.copy()
                moved["made"] = times
                parts.append(moved[times != old["made"]])
    if len(parts) == 1:
        return known
    joined = np.concatenate(parts)
    return joined[joined["index"].argsort(stable=True)]


def _rereadings(then: Rules, now: Rules, made: Ints) -> tuple[Ints, Ints]:
    """As a time with no offset, and, where it could have been one, as a bare date."""
    local = to_local(then.zone, made)
    bare = starts_of_dates(then, local // DAY) == made
    return from_local(now.zone, local)[0], np.where(bare, starts_of_dates(now, local // DAY), made)
