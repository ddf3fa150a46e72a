"""Tells the person who records what will count, by scoring's own rules."""

from collections.abc import Iterable

import numpy as np
from msgspec import structs

from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.storage.indexes import find_entries
from foreseal.schemas.arrays import Ints, offsets_of
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.state import Entries, Record
from foreseal.scoring.frozen.calls import count_forecasts
from foreseal.scoring.frozen.counting import assess
from foreseal.scoring.frozen.questions import question_columns, questions_of


def tally(draft: Draft, entries: Entries, effective: Ints) -> Tally:
    """Looks at the entries' own questions only, so one forecast costs the same in any ledger."""
    state = draft.state
    used = np.bincount(entries.question) > 0
    ids = list(state.questions)
    questions = question_columns(state, [ids[at] for at in np.flatnonzero(used)], state.size)
    renumbered = structs.replace(entries, question=(np.cumsum(used) - 1)[entries.question])
    return assess(state, questions, renumbered, effective).tally()


def tally_on(draft: Draft, questions: Iterable[str]) -> Tally:
    """Earlier commits' forecasts and read calls on these questions, under the draft's state."""
    state = draft.state
    numbers = [state.question_roll.numbers[question] for question in questions]
    found = find_entries(draft.store, numbers)
    # Counting needs no probabilities: only which entries have any.
    entries = Entries(
        index=found["index"],
        question=found["question"],
        forecaster=found["forecaster"],
        made=found["made"],
        recorded=found["effective"],
        offsets=offsets_of(found["print"] != 0),
        ppb=np.empty(0, np.int32),
    )
    tallies = [tally(draft, entries, found["effective"])]
    if state.judging.readings:
        record = Record(state, Entries.join([]), state.size)
        calls = count_forecasts(record, questions_of(record))
        tallies.append(calls.tally(np.isin(calls.entries.question, numbers)))
    return Tally(*map(sum, zip(*map(structs.astuple, tallies), strict=True)))
