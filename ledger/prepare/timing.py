"""Tells whoever records what will count and from when, by scoring's own rules."""

from collections.abc import Iterable

import numpy as np
from msgspec import structs

from foreseal.intake.review import Review
from foreseal.intake.zones import ledger_days
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.storage.indexes import find_entries
from foreseal.schemas.arrays import Ints, offsets_of
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.state import Entries, Record
from foreseal.scoring.frozen.calls import count_forecasts
from foreseal.scoring.frozen.counting import count_entries
from foreseal.scoring.frozen.questions import question_columns, questions_of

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
        f"Nothing was recorded: {plural(len(which), 'row')} would take effect on a later day than "
        f"claimed, because {cause}. Add --late to record them from that day; after a close or an "
        f"outcome they then do not count. {remedy}",
        review.located(examples).values(),
    )


def tally(draft: Draft, entries: Entries, effective: Ints) -> Tally:
    """Looks at the entries' own questions only, so one forecast costs the same in any ledger."""
    state = draft.state
    used = np.bincount(entries.question) > 0
    ids = list(state.questions)
    questions = question_columns(state, [ids[at] for at in np.flatnonzero(used)], state.size)
    renumbered = structs.replace(entries, question=(np.cumsum(used) - 1)[entries.question])
    return count_entries(state, questions, renumbered, effective).tally()


def tally_on(draft: Draft, questions: Iterable[str]) -> Tally:
    """Earlier commits' forecasts and read calls on these questions, under the draft's state."""
    state = draft.state
    numbers = [state.question_ids.numbers[question] for question in questions]
    found = find_entries(draft.store, numbers)
    # Counting needs no probabilities: only which entries have any.
    entries = Entries(
        index=found["index"],
        question=found["question"],
        forecaster=found["forecaster"],
        made=found["made"],
        recorded=found["effective"],
        offsets=offsets_of(found["fingerprint"] != 0),
        ppb=np.empty(0, np.int32),
    )
    tallies = [tally(draft, entries, found["effective"])]
    if state.judging.readings:
        record = Record(state, Entries.join([]), state.size)
        calls = count_forecasts(record, questions_of(record))
        tallies.append(calls.tally(np.isin(calls.entries.question, numbers)))
    return Tally(*map(sum, zip(*map(structs.astuple, tallies), strict=True)))
