"""How much of a board rests on the maintainer's word."""

from collections.abc import Iterable

import numpy as np

from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.frozen.events import Correction, Folded, subject_of
from foreseal.schemas.frozen.judging import Reading
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.results.verification import Claims, SealEvidence
from foreseal.schemas.state import State
from foreseal.scoring.frozen.questions import instants
from foreseal.scoring.frozen.tournament import Tournament


def claims_of(
    tournament: Tournament, folded: Folded, evidence: Iterable[SealEvidence] = ()
) -> Claims:
    """Counts the scored forecasts that were sealed, or vouched for, before their outcome."""
    state, questions = tournament.record.state, tournament.questions
    entries, scored = tournament.counting.entries, _scored_forecasts(tournament)
    seals = [(index, micros(seal.recorded)) for index, seal in state.seals.values()]
    # A seal is no earlier than its own clock says, or a clock set ahead could put an outcome in the
    # stamped log, and call it known only after the stamp.
    outside = [
        (seal.events, max(micros(time), micros(seal.recorded or time)))
        for seal in evidence
        for time in [stamp.time for stamp in seal.timestamps if stamp.checked]
        + [line.time for line in seal.cosignatures if line.checked]
    ]
    deadline = np.minimum(questions.closes, _first_known(tournament))
    by_grace = (entries.recorded >= deadline[entries.question]) & (
        tournament.counting.effective < entries.recorded
    )
    late = _after_outcome(state, folded)
    return Claims(
        scored=int(np.count_nonzero(scored)),
        sealed_before_known=_vouched_before_known(tournament, scored, seals),
        vouched_before_known=_vouched_before_known(tournament, scored, outside) if outside else 0,
        only_by_grace=int(np.count_nonzero(scored & by_grace)),
        corrections_after_outcome=tuple(at for at, event in late if isinstance(event, Correction)),
        readings_after_outcome=tuple(at for at, event in late if isinstance(event, Reading)),
    )


def _scored_forecasts(tournament: Tournament) -> Mask:
    counting = tournament.counting
    on_scored = tournament.questions.scored[counting.entries.question]
    return np.asarray(counting.counts & on_scored & (counting.entries.kind == EntryKind.forecast))


def _first_known(tournament: Tournament) -> Ints:
    return instants([tournament.record.state.first_known.get(q) for q in tournament.questions.ids])


def _vouched_before_known(
    tournament: Tournament, scored: Mask, vouchers: Iterable[tuple[int, int]]
) -> int:
    """How many scored forecasts a voucher covers in time.

    A voucher (index, instant) says that the events before the index existed at the instant.
    """
    by_time = sorted(vouchers, key=lambda voucher: voucher[1])
    reach = np.maximum.accumulate([0, *(index for index, _ in by_time)])
    covered = reach[np.searchsorted([instant for _, instant in by_time], _first_known(tournament))]
    entries = tournament.counting.entries
    return int(np.count_nonzero(scored & (entries.index < covered[entries.question])))


def _after_outcome(state: State, folded: Folded) -> Folded:
    """A correction that names no question could bear on any, so the first outcome decides."""
    earliest = min(state.first_known.values(), default=None)
    late: Folded = []
    for index, event in folded:
        if isinstance(event, Correction | Reading):
            subject = subject_of(event)
            question = getattr(subject, "question", None)
            known = state.first_known.get(question) if question else earliest
            if known is not None and event.recorded >= known:
                late.append((index, event))
    return late
