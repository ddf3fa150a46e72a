"""Check 9, on timestamps and cosignatures, and the verdict: what is proved, by whom and when."""

from collections.abc import Iterator, Sequence

from foreseal.ledger.evidence.attestations import EvidenceChecker
from foreseal.ledger.log.keys import PublicKey
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.frozen.times import brief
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
    stamps = [stamp for seal in seals for stamp in seal.timestamps]
    lines = [line for seal in seals for line in seal.cosignatures]
    if checker.roots and not any(stamp.checked for stamp in stamps):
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
    checked = sum(stamp.checked for stamp in stamps), sum(line.checked for line in lines)
    found.made = any(checked)
    found.detail = (
        f"checked: {checked[0]} of {plural(len(stamps), 'timestamp')}, "
        f"{checked[1]} of {plural(len(lines), 'cosignature')}"
    )
    return found


def vouched(seals: Sequence[SealEvidence]) -> Iterator[str]:
    """A sentence for each checked timestamp and cosignature."""
    for seal in seals:
        what = f"Seal {seal.name} ({plural(seal.events, 'event')}) existed by"
        for stamp in (stamp for stamp in seal.timestamps if stamp.checked):
            yield f"{what} {brief(stamp.time)}, says the authority {stamp.authority}."
        for line in (line for line in seal.cosignatures if line.checked):
            yield f"{what} {brief(line.time)}, says the witness {line.name}, who saw no fork."


def unchecked(seals: Sequence[SealEvidence]) -> Iterator[str]:
    """Sentences on the evidence that could not be checked."""
    if number := sum(not stamp.checked for seal in seals for stamp in seal.timestamps):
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
            "timestamped or witnessed by someone else before the time that the log gives for their "
            "outcome."
        )


def maintainers_word(claims: Claims, seals: Sequence[SealEvidence], *, one: bool) -> Iterator[str]:
    """The sentences on what is not proved. `one` says that the latest seal is cosigned."""
    if claims.scored:
        yield (
            "Sealed before the outcome was known, by the maintainer's own clock: "
            f"{claims.sealed_before_known:,} of {plural(claims.scored, 'scored forecast')}."
        )
    if rest := claims.scored - claims.vouched_before_known:
        yield f"No checked timestamp or witness dates {plural(rest, 'scored forecast')} in time."
    if claims.only_by_grace:
        yield f"Counted only by grace: {plural(claims.only_by_grace, 'forecast')}."
    yield "Each outcome, when it became known, who made each forecast, and that none was left out."
    if not one:
        yield "That no other version of this log was signed."
    yield from unchecked(seals)
