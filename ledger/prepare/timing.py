"""Tells whoever records what will count and from when, by scoring's own rules."""

from collections.abc import Iterable

import numpy as np
from msgspec import structs

from foreseal.intake.review import EXAMPLES, Review
from foreseal.intake.zones import ledger_days
from foreseal.ledger.prepare.draft import Draft
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries, stream_kinds
from foreseal.schemas.errors import Problem, Refused, plural
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.counting import (
    Status,
    count_forecasts,
    effective_times,
    statuses,
    tally_of,
)
from foreseal.scoring.frozen.questions import question_columns, questions_of


def timing(
    draft: Draft, entries: Entries, rows: Ints, review: Review, *, late: bool
) -> tuple[int, Tally]:
    """How many new entries are late, which only `late` allows, and how many count."""
    effective = effective_times(draft.state, entries)
    status = statuses_of(
        draft.state, entries.index, entries.question, entries.forecaster, effective
    )
    if draft.state.seals and not late:
        _refuse_sealed_out(draft, entries, rows, status, review)
    return _late(draft, rows, entries.made, effective, review, late), tally_of(entries.kind, status)


def _refuse_sealed_out(
    draft: Draft, entries: Entries, rows: Ints, status: Ints, review: Review
) -> None:
    """Refuses entries that were in time by the grace, and that a seal alone has made too late."""
    if not (status >= Status.after_known).any():
        return
    unsealed = effective_times(structs.replace(draft.state, seals={}), entries)
    otherwise = statuses_of(
        draft.state, entries.index, entries.question, entries.forecaster, unsealed
    )
    if len(lost := np.flatnonzero((status != Status.counted) & (otherwise == Status.counted))):
        problem = Problem("made in time, and recorded after the seal", "", "late")
        raise Refused(
            f"Nothing was recorded: {plural(len(lost), 'row')} would not count, because the seal "
            f"{next(reversed(draft.state.seals))!r} closed the past, after the question's "
            "close or outcome. Add --late to record them uncounted. Next time, import first.",
            review.located(dict.fromkeys(rows[lost[:EXAMPLES]].tolist(), problem)).values(),
            "late",
        )


def tally_on(draft: Draft, questions: Iterable[str]) -> Tally:
    """How many earlier forecasts and read calls on these questions count, under the draft."""
    state, ids = draft.state, list(questions)
    found = draft.stored.streams([state.question_ids.numbers[id] for id in ids])
    columns = (found[name] for name in ("index", "question", "forecaster", "effective"))
    kind, status = stream_kinds(found), statuses_of(state, *columns)
    wanted, every = set(ids), state.judging.readings
    if readings := {key: every[key] for key in every if key[1] in wanted}:
        state = structs.replace(state, judging=structs.replace(state.judging, readings=readings))
        record = Record(state, Entries.join([]), state.size)
        calls = count_forecasts(record, questions_of(record))
        kind, status = np.append(kind, calls.entries.kind), np.append(status, calls.status)
    return tally_of(kind, status)


def statuses_of(state: State, index: Ints, question: Ints, who: Ints, effective: Ints) -> Ints:
    """Looks at the entries' own questions only, so one forecast costs the same in any ledger."""
    used, ids = np.bincount(question) > 0, list(state.questions)
    questions = question_columns(state, [ids[at] for at in np.flatnonzero(used)], state.size)
    return statuses(state, questions, index, (np.cumsum(used) - 1)[question], who, effective)


def _late(draft: Draft, rows: Ints, made: Ints, effective: Ints, review: Review, late: bool) -> int:
    moved = np.flatnonzero(effective > made)
    if not len(moved):
        return 0
    days = ledger_days(draft.state.rules, int(made[moved].min()), int(effective.max()))
    claimed, actual = days.of(made[moved]), days.of(effective[moved])
    which = np.flatnonzero(actual > claimed)
    if late or not len(which):
        return len(which)
    examples = {
        int(rows[moved[at]]): Problem(
            f"made {days.date(claimed[at])}, in effect {days.date(actual[at])}", "", "late"
        )
        for at in which[:EXAMPLES]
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
        else "To allow a delay, give --grace to `init` or `correct rules`: 9d suits a weekly "
        "import. For past events, start the ledger with `init --archive`."
    )
    if times.max() > draft.now:
        cause = "the question had an outcome when the clock was corrected, and its time stays there"
        remedy = "To take forecasts on it again, define it anew under another id."
    raise Refused(
        f"Nothing was recorded: {plural(len(which), 'row')} would take effect on a later day than "
        f"claimed, because {cause}. Add --late to record them from that day; after a close or an "
        f"outcome they then do not count. {remedy}",
        review.located(examples).values(),
        "late",
    )
