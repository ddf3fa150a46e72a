"""Check 9: timestamps and cosignatures are for this log, and any asked for are there."""

from collections.abc import Sequence

from foreseal.ledger.evidence.attestations import Examiner
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.verify.finding import Finding
from foreseal.schemas.errors import Problem, Refused, count
from foreseal.schemas.results.verification import SealEvidence


def quorum_of(examiner: Examiner, quorum: int | None) -> int:
    """Witnesses are counted by public key, so one key under two names is one witness."""
    given = len({key.point for key in examiner.witnesses})
    if quorum is not None and not 0 <= quorum <= given:
        raise Refused(
            f"--quorum must be from 0 to the {count(given, 'different key')} of --witness."
        )
    return given if quorum is None else quorum


def check_evidence(
    seals: Sequence[SealEvidence], examiner: Examiner, quorum: int, keys: Sequence[str]
) -> Finding | None:
    """None where there is no evidence, and none was asked for."""
    problems = list(examiner.problems)
    stamps = [stamp for seal in seals for stamp in seal.timestamps]
    lines = [line for seal in seals for line in seal.cosignatures]
    if examiner.roots and not any(stamp.checked for stamp in stamps):
        cause = "no timestamp chains to this root" if stamps else "there is no timestamp"
        problems.append(Problem(cause, "--timestamp-root"))
    own = {PublicKey.parse(key).point for key in keys} if examiner.witnesses else set()
    problems += [
        Problem(f"the key of {key.name} is the log's own", "--witness")
        for key in examiner.witnesses
        if key.point in own
    ]
    # Only the latest seal will do: a fork can keep the cosignatures from before it began.
    latest = seals[-1].cosignatures if seals else ()
    met = {PublicKey.parse(line.key).point for line in latest if line.key}
    if len(met) < quorum:
        for key in (key for key in examiner.witnesses if key.point not in met):
            earlier = [s.name for s in seals for line in s.cosignatures if line.key == str(key)]
            cause = f"{key.name} has not cosigned the latest seal"
            if earlier:
                cause += f", only {earlier[-1]}. Ask them to, or settle for that with --quorum 0"
            problems.append(Problem(cause, "--witness"))
    if not (stamps or lines or problems or examiner.notices or examiner.witnesses):
        return None
    checked = sum(stamp.checked for stamp in stamps), sum(line.checked for line in lines)
    detail = (
        f"checked: {checked[0]} of {count(len(stamps), 'timestamp')}, "
        f"{checked[1]} of {count(len(lines), 'cosignature')}"
    )
    return Finding(detail, problems, any(checked), examiner.notices)
