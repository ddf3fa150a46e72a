"""Check 9, on timestamps and cosignatures, and the verdict: what is proved, by whom and when."""

from collections.abc import Iterator, Sequence
from itertools import product

from foreseal.ledger.admission.clock import recorded_times
from foreseal.ledger.evidence.attestations import EvidenceChecker, times_on_record
from foreseal.ledger.history import History
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.prepare.clock import MAX_BEHIND
from foreseal.schemas.errors import Refused, plural, some
from foreseal.schemas.frozen.times import brief, stamp
from foreseal.schemas.results.verification import Claims, Finding, SealEvidence


def quorum_of(checker: EvidenceChecker, quorum: int | None) -> int:
    """How many witnesses must have cosigned. One key under two names is one witness."""
    given = len({key.point for key in checker.witnesses})
    if quorum is not None and not 0 <= quorum <= given:
        raise Refused(
            f"--quorum must be from 0 to the {plural(given, 'different key')} of --witness."
        )
    return given if quorum is None else quorum


def check_evidence(
    seals: Sequence[SealEvidence], checker: EvidenceChecker, quorum: int, keys: Sequence[str]
) -> Finding | None:
    """Checks the evidence against what was asked for. None if there is neither."""
    found = Finding(notices=checker.notices, faults=[(p.cause, p.place) for p in checker.problems])
    stamps = [token for seal in seals for token in seal.timestamps]
    lines = [line for seal in seals for line in seal.cosignatures]
    if checker.roots and not any(token.checked for token in stamps):
        cause = "no timestamp chains to this root" if stamps else "there is no timestamp"
        found.fail(cause, "--timestamp-root")
    own = {PublicKey.parse(key).point for key in keys} if checker.witnesses else set()
    for key in (key for key in checker.witnesses if key.point in own):
        found.fail(f"the key of {key.name} is the log's own", "--witness")
    # Only the latest seal will do: a fork can keep the cosignatures from before it began.
    latest = seals[-1].cosignatures if seals else ()
    met = {PublicKey.parse(line.key).point for line in latest if line.key}
    if len(met) < quorum:
        for key in (key for key in checker.witnesses if key.point not in met):
            earlier = [s.name for s in seals for line in s.cosignatures if line.key == str(key)]
            cause = f"{key.name} has not cosigned the latest seal"
            if earlier:
                cause += f", only {earlier[-1]}. Ask them to, or settle for that with --quorum 0"
            found.fail(cause, "--witness")
    if not (stamps or lines or found.faults or checker.notices or checker.witnesses):
        return None
    checked = sum(token.checked for token in stamps), sum(line.checked for line in lines)
    found.made = any(checked)
    found.detail = (
        f"checked: {checked[0]} of {plural(len(stamps), 'timestamp')}, "
        f"{checked[1]} of {plural(len(lines), 'cosignature')}"
    )
    return found


def contradicted_resets(history: History, checker: EvidenceChecker) -> Iterator[tuple[str, str]]:
    """The cause and place of each reset to before a checked time that the log already held."""
    if resets := history.state.clock_resets:
        on_record = [
            (at, time) for at, time, checked in times_on_record(history, checker) if checked
        ]
        for reset, (index, time) in product(resets, on_record):
            if index < reset.index and reset.resumed < time - MAX_BEHIND:
                cause = (
                    f"it sets the time back to {brief(stamp(reset.resumed))}, but event {index} "
                    f"has outside evidence that {brief(stamp(time))} had passed"
                )
                yield cause, history.source.place(reset.index)


def vouched(seals: Sequence[SealEvidence]) -> Iterator[str]:
    """A sentence for each checked timestamp and cosignature."""
    for seal in seals:
        what = f"Seal {seal.name} ({plural(seal.events, 'event')}) existed by"
        for token in (token for token in seal.timestamps if token.checked):
            yield f"{what} {brief(token.time)}, says the authority {token.authority}."
        for line in (line for line in seal.cosignatures if line.checked):
            yield f"{what} {brief(line.time)}, says the witness {line.name}, who was shown no fork."


def unchecked(seals: Sequence[SealEvidence]) -> Iterator[str]:
    """Sentences on the evidence that could not be checked."""
    if number := sum(not token.checked for seal in seals for token in seal.timestamps):
        yield f"Unchecked, so not counted: {plural(number, 'timestamp')}. See --timestamp-root."
    if number := sum(not line.checked for seal in seals for line in seal.cosignatures):
        yield f"Unchecked, so not counted: {plural(number, 'cosignature')}. See --witness."


def proved(claims: Claims, seals: Sequence[SealEvidence], *, signed: str) -> Iterator[str]:
    """The sentences of the verdict that rest on nobody's word."""
    yield signed
    if seals:
        yield f"The scores of seal {seals[-1].name} follow from the events before it."
    yield from vouched(seals)
    if claims.scored and any(vouched(seals)):
        yield (
            f"{claims.vouched_before_known:,} of {plural(claims.scored, 'scored forecast')} were "
            "timestamped or witnessed by someone else, with the figure that is scored, before the "
            "time that the log gives for their outcome."
        )


def maintainers_word(
    history: History, claims: Claims, seals: Sequence[SealEvidence]
) -> Iterator[str]:
    """The sentences on what is not proved."""
    state = history.state
    if claims.scored:
        yield (
            "Sealed before the outcome was known, by the organiser's own clock: "
            f"{claims.sealed_before_known:,} of {plural(claims.scored, 'scored forecast')}."
        )
    if rest := claims.scored - claims.vouched_before_known:
        yield f"That {plural(rest, 'scored forecast')} came before the outcome."
    for reset in state.clock_resets:
        until = recorded_times(state.size, history.entries, history.folded)[reset.index - 1]
        yield (
            f"That a clock ran ahead. Event {reset.index} set the log's time back from "
            f"{brief(stamp(int(until)))} to {brief(stamp(reset.resumed))}. If the later time was "
            f"right, forecasts from event {reset.first} on are dated earlier than they were made."
        )
    if claims.only_by_grace:
        yield f"Counted only by grace: {plural(claims.only_by_grace, 'forecast')}."
    each = "each unsigned forecast" if state.enrolments else "each forecast"
    yield f"Each outcome, when it became known, who made {each}, and that none was left out."
    if state.judging.answers:
        yield "That each answer and rating is from the model named, and how calls were read."
        yield "That no model was also asked outside Foreseal, to choose among its answers."
    # A witness speaks only of what they were shown, up to the seal that they cosigned.
    if seals and any(line.checked for line in seals[-1].cosignatures):
        yield "That no other version of this log was shown to readers who ask for no witness."
    else:
        yield "That no other version of this log was signed."
    yield from unchecked(seals)
    late = {
        "correction": claims.corrections_after_outcome,
        "reading": claims.readings_after_outcome,
    }
    for noun, indexes in late.items():
        if indexes:
            yield f"{plural(len(indexes), noun)} came after an outcome (event {some(indexes)})."
