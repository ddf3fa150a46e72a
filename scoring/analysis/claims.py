"""How much of a board rests on the organiser's word."""

from collections.abc import Iterable

import numpy as np

from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries, EntryKind
from foreseal.schemas.frozen.changes import AmendForecaster
from foreseal.schemas.frozen.events import Correction, Event, Folded, subject_of
from foreseal.schemas.frozen.judging import Reading, ReplaceReading
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.results.verification import Claims, SealEvidence
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import count_winners
from foreseal.scoring.frozen.questions import instants
from foreseal.scoring.frozen.tournament import Tournament


def claims_of(
    tournament: Tournament, folded: Folded, evidence: Iterable[SealEvidence] = ()
) -> Claims:
    """Counts the scored forecasts that were sealed, or vouched for, before their outcome."""
    state, questions = tournament.record.state, tournament.questions
    seals = [(index, micros(seal.recorded)) for index, seal in state.seals.values()]
    # A seal is no earlier than its own clock says, or a clock set ahead could put an outcome in the
    # stamped log, and call it known only after the stamp.
    outside = [
        (seal.events, max(micros(time), micros(seal.recorded or time)))
        for seal in evidence
        for time in [stamp.time for stamp in seal.timestamps if stamp.checked]
        + [line.time for line in seal.cosignatures if line.checked]
    ]
    known = instants([state.first_known.get(id) for id in questions.ids])
    deadline, counts = np.minimum(questions.closes, known), np.zeros(4, np.int64)
    for counting in tournament.counting, count_winners(tournament.record, questions):
        entries, given = counting.entries, _given_at(state, folded, counting.entries)
        on = entries.question.astype(np.intp)
        scored = counting.counts & questions.resolved.take(on)
        scored &= entries.kind == EntryKind.forecast.value
        late = entries.recorded >= deadline.take(on)
        in_time = [given < _reach(each, known).take(on) for each in (seals, outside)]
        kinds = [scored, *in_time, late & (counting.effective < entries.recorded)]
        counts += [np.count_nonzero(scored & kind) for kind in kinds]
    scored_number, sealed, vouched, by_grace = counts.tolist()
    after = _after_outcome(state, folded)
    return Claims(
        scored=scored_number,
        sealed_before_known=sealed,
        vouched_before_known=vouched,
        only_by_grace=by_grace if state.longest_grace else 0,
        corrections_after_outcome=tuple(at for at, event in after if isinstance(event, Correction)),
        readings_after_outcome=tuple(at for at, event in after if isinstance(event, Reading)),
        clock_resets=tuple(reset.index for reset in state.clock_resets),
    )


def _given_at(state: State, folded: Folded, entries: Entries) -> Ints:
    """The index of the event that gave each entry its figure. For a call: its last reading."""
    if not state.judging.readings:
        return entries.index
    numbers, given = state.question_ids.numbers, entries.index.copy()
    read = {
        (subject.answer, numbers[subject.question]): index
        for index, event in folded
        if isinstance(subject := subject_of(event), Reading | ReplaceReading)
    }
    for row in np.flatnonzero(np.isin(given, list(state.judging.answers))).tolist():
        given[row] = read[int(given[row]), int(entries.question[row])]
    return given


def _reach(vouchers: Iterable[tuple[int, int]], known: Ints) -> Ints:
    """For each question, how many events were vouched for before its outcome was known.

    A voucher (index, instant) says that the events before the index existed at the instant.
    """
    by_time = sorted(vouchers, key=lambda voucher: voucher[1])
    reach = np.maximum.accumulate([0, *(index for index, _ in by_time)])
    return np.asarray(reach[np.searchsorted([instant for _, instant in by_time], known)])


def is_rename(event: Event) -> bool:
    """Whether an event sets or clears a display name, and changes nothing else."""
    subject = subject_of(event)
    return isinstance(subject, AmendForecaster) and subject.only_name


def _after_outcome(state: State, folded: Folded) -> Folded:
    """A correction that names no question could bear on any, so the first outcome decides.

    A change of display name bears on none.
    """
    earliest = min(state.first_known.values(), default=None)
    late: Folded = []
    for index, event in folded:
        if type(event) in (Correction, Reading) and not is_rename(event):
            subject = subject_of(event)
            question = getattr(subject, "question", None)
            known = state.first_known.get(question) if question else earliest
            if known is not None and event.recorded >= known:
                late.append((index, event))
    return late
