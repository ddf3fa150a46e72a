"""Stops entries that would take effect on a later day than they claim."""

import numpy as np

from foreseal.intake.review import Review
from foreseal.intake.zones import ledger_days
from foreseal.ledger.prepare.draft import Draft
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Refused, count
from foreseal.schemas.frozen.times import micros

_EXAMPLES = 5


def check_lateness(
    draft: Draft, rows: Ints, made: Ints, effective: Ints, review: Review, *, late: bool
) -> int:
    """How many of these rows are late, if `late` lets them be."""
    moved = np.flatnonzero(effective > made)
    if not len(moved):
        return 0
    days = ledger_days(draft.state.rules, int(made[moved].min()), draft.now)
    claimed, actual = days.of(made[moved]), days.of(effective[moved])
    which = np.flatnonzero(actual > claimed)
    if late or not len(which):
        return len(which)
    examples = {
        int(rows[moved[at]]): f"made {days.date(claimed[at])}, in effect {days.date(actual[at])}"
        for at in which[:_EXAMPLES]
    }
    times = effective[moved[which]]
    seals = [name for name, (_, s) in draft.state.seals.items() if micros(s.recorded) in times]
    cause = (
        f"the seal {seals[-1]!r} closed the past, which neither --grace nor --archive reopens"
        if seals
        else "a forecast counts from when it enters the log, less any grace"
    )
    remedy = (
        "Next time, import before you seal."
        if seals
        else "To allow a delay, give --grace 7d to `init` or `correct rules`; for past events, "
        "start the ledger with `init --archive`."
    )
    raise Refused(
        f"Nothing was recorded: {count(len(which), 'row')} would take effect on a later day than "
        f"claimed, because {cause}. Add --late to record them from that day; after a close or an "
        f"outcome they then do not count. {remedy}",
        review.located(examples).values(),
    )
