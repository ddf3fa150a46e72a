"""The end of `verify`, in plain words: what is proved, by whom and when, and what is not."""

from collections.abc import Iterator, Sequence

from foreseal.schemas.errors import count
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.verification import Claims, SealEvidence


def vouched(seals: Sequence[SealEvidence]) -> Iterator[str]:
    for seal in seals:
        what = f"Seal {seal.name} ({count(seal.events, 'event')}) existed by"
        for stamp in (stamp for stamp in seal.timestamps if stamp.checked):
            yield f"{what} {brief(stamp.time)}, says the authority {stamp.authority}."
        for line in (line for line in seal.cosignatures if line.checked):
            yield f"{what} {brief(line.time)}, says the witness {line.name}, who saw no fork."


def unchecked(seals: Sequence[SealEvidence]) -> Iterator[str]:
    if number := sum(not stamp.checked for seal in seals for stamp in seal.timestamps):
        yield f"Unchecked, so not counted: {count(number, 'timestamp')}. See --timestamp-root."
    if number := sum(not line.checked for seal in seals for line in seal.cosignatures):
        yield f"Unchecked, so not counted: {count(number, 'cosignature')}. See --witness."


def proved(claims: Claims, seals: Sequence[SealEvidence], *, signed: str) -> Iterator[str]:
    yield signed
    if seals:
        yield f"The scores of seal {seals[-1].name} follow from the events before it."
    yield from vouched(seals)
    if claims.scored and any(vouched(seals)):
        yield (
            f"{claims.vouched_before_known:,} of {count(claims.scored, 'scored forecast')} were "
            "timestamped or witnessed by someone else before the time that the log gives for their "
            "outcome."
        )


def maintainers_word(claims: Claims, seals: Sequence[SealEvidence], *, one: bool) -> Iterator[str]:
    """`one` says that a witness has cosigned the latest seal."""
    if claims.scored:
        yield (
            "Sealed before the outcome was known, by the maintainer's own clock: "
            f"{claims.sealed_before_known:,} of {count(claims.scored, 'scored forecast')}."
        )
    if rest := claims.scored - claims.vouched_before_known:
        yield f"No checked timestamp or witness dates {count(rest, 'scored forecast')} in time."
    if claims.only_by_grace:
        yield f"Counted only by grace: {count(claims.only_by_grace, 'forecast')}."
    yield "Each outcome, when it became known, who made each forecast, and that none was left out."
    if not one:
        yield "That no other version of this log was signed."
    yield from unchecked(seals)
