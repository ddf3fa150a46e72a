"""`verify`: the numbered checklist."""

from collections.abc import Iterable
from os import PathLike
from typing import Literal

from foreseal.ledger.evidence.attestations import EvidenceChecker, evidence_by_seal
from foreseal.ledger.evidence.embargo import signed_embargo, signed_history
from foreseal.ledger.evidence.receipts import Receipt, ReceiptArg
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import typed_key
from foreseal.ledger.read.boards import questions_among
from foreseal.ledger.replay import audit, source_at
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.ledger.verify.evidence import (
    check_evidence,
    maintainers_word,
    proved,
    quorum_of,
    unchecked,
    vouched,
)
from foreseal.ledger.verify.files import check_definitions, check_files, check_tables
from foreseal.ledger.verify.identity import Ties, check_identity, typed_hash
from foreseal.ledger.verify.scores import check_scores
from foreseal.ledger.verify.texts import check_texts
from foreseal.schemas.errors import Code, Invalid, Problem, plural
from foreseal.schemas.results.verification import Check, Finding, Verification
from foreseal.scoring.analysis.claims import claims_of
from foreseal.scoring.frozen.board import disclosure
from foreseal.scoring.frozen.questions import questions_of
from foreseal.scoring.frozen.tournament import Tournament
from foreseal.scoring.methods import method_numbered

# The checklist in order, by the code of each check's problems. A replay makes the second to fifth.
_CHECKS: dict[Code, str] = {
    "wrong-files": "Files match SHA256SUMS",
    "not-canonical": "Lines are canonical",
    "wrong-root": "Events match the checkpoint",
    "bad-signature": "The signature is good",
    "inadmissible": "Replay admits every event",
    "wrong-text": "Texts match their hashes",
    "wrong-scores": "Scores recompute as sealed",
    "wrong-log": "It is the log you meant",
    # It is listed only where there is outside evidence, or some was asked for.
    "bad-evidence": "Outside evidence holds",
}


def verify(
    source: PathArg,
    *,
    key: str | None = None,
    sha256: str | None = None,
    since: PathArg | None = None,
    receipts: Iterable[ReceiptArg] = (),
    timestamp_root: PathArg | None = None,
    witnesses: Iterable[str] = (),
    quorum: int | None = None,
) -> Verification:
    """Checks a snapshot or ledger, and recomputes its scores. A failure is reported, not raised.

    Give something from outside to tie it to: the maintainer's `key`, the seal's published `sha256`,
    an earlier snapshot that it must extend, or `receipts`. Only then can the result be true.

    With `timestamp_root`, a PEM file, some seal must have a token that chains to it. Of the
    `witnesses`, by key, `quorum` (default all) must have cosigned the latest seal.
    """
    ties = Ties(
        None if key is None else str(typed_key(key, "--key")),
        None if sha256 is None else typed_hash(sha256),
        since,
        [receipts] if isinstance(receipts, str | bytes | PathLike | Receipt) else list(receipts),
    )
    checker = EvidenceChecker(witnesses, timestamp_root)
    quorum, opened = quorum_of(checker, quorum), source_at(source)
    found: dict[Code, Finding] = {check: Finding(made=False) for check in list(_CHECKS)[:-1]}
    if isinstance(opened, Snapshot):
        opened.hashing = True
        if opened.embargoed:
            return _verify_embargoed(opened, found, ties, checker, quorum)
    if isinstance(opened, Store) and (changed := check_definitions(opened)):
        found["wrong-files"] = Finding(problems=changed)
        return Verification("failed", _checks(found, opened))
    try:
        history, failures = audit(opened)
    except Invalid as error:
        found["wrong-files"] = Finding(problems=[Problem(error.summary, "", "wrong-files")])
        return Verification("failed", _checks(found, opened))

    for check in list(_CHECKS)[1:5]:
        problems = [problem for problem in failures if problem.code == check]
        found[check] = Finding(problems=problems, made=history is not None)
    found["wrong-files"], seal_hash = (
        check_files(opened) if isinstance(opened, Snapshot) else (check_tables(opened), None)
    )
    if history is None or (isinstance(opened, Store) and found["wrong-files"].problems):
        return Verification("failed", _checks(found, opened))

    state, tournament = history.state, None
    try:
        Checkpoint.claimed_by(history.note)
    except Invalid:
        found["wrong-root"].made = False
    found["not-canonical"].detail = plural(state.size, "event")
    try:
        found["wrong-text"] = check_texts(history)
    except Invalid as error:
        found["wrong-text"] = Finding(problems=[Problem(error.summary, "", "wrong-text")])
    if not (found["not-canonical"].problems or found["inadmissible"].problems):
        found["wrong-scores"], tournament = check_scores(history)
    seals = () if failures else tuple(evidence_by_seal(history, checker))
    if not failures:
        found["wrong-log"] = check_identity(signed_history(history), history, seal_hash, ties)
        if evidence := check_evidence(seals, checker, quorum, state.keys):
            found["bad-evidence"] = evidence
    if _failed(found):
        return Verification("failed", _checks(found, opened), origin=state.genesis.origin)

    # Counting needs no days, and is the same by any method.
    record = history.view()
    tournament = tournament or Tournament(record, questions_of(record), (), method_numbered(None))
    claims, identity = claims_of(tournament, history.folded, seals), found["wrong-log"]
    whose = f"the log is {identity.detail}" if identity.made else "whose key it is, is not shown"
    signed = f"The log's key signed {plural(state.size, 'event')}; {whose}."
    witnessed = any(line.checked for seal in seals[-1:] for line in seal.cosignatures)
    return Verification(
        status="verified" if identity.made else "consistent",
        checks=_checks(found, opened),
        origin=state.genesis.origin,
        key=state.keys[-1],
        events=state.size,
        seal=next(reversed(state.seals), None),
        sha256=seal_hash,
        claims=claims,
        disclosure=disclosure(tournament, questions_among(state)),
        notices=_notices(found),
        seals=seals,
        proved=tuple(proved(claims, seals, signed=signed)),
        maintainers_word=tuple(maintainers_word(claims, seals, one=witnessed)),
    )


def _verify_embargoed(
    folder: Snapshot, found: dict[Code, Finding], ties: Ties, checker: EvidenceChecker, quorum: int
) -> Verification:
    """Never "verified": anyone can strip a snapshot of its events, and put in any scores."""
    for check in found.keys() - {"wrong-files", "bad-signature", "wrong-log"}:
        found[check].detail = "under embargo"
    found["wrong-files"], seal_hash = check_files(folder)
    try:
        signed = signed_embargo(folder)
    except Invalid as error:
        found["bad-signature"] = Finding(problems=[Problem(error.summary, "", "bad-signature")])
        return Verification("failed", _checks(found, folder))
    head = signed.checkpoint
    found["bad-signature"] = Finding()
    found["wrong-log"] = check_identity(signed, None, seal_hash, ties)
    seals = (checker.check_all(checker.beside(folder, signed.note), head, signed.seal or "", None),)
    if evidence := check_evidence(seals, checker, quorum, signed.keys):
        found["bad-evidence"] = evidence
    if _failed(found):
        return Verification("failed", _checks(found, folder), origin=head.origin)
    return Verification(
        status="embargoed",
        checks=_checks(found, folder),
        origin=head.origin,
        key=signed.keys[-1],
        events=head.size,
        seal=signed.seal,
        sha256=seal_hash,
        notices=_notices(found),
        seals=seals,
        proved=(
            f"The log's key committed to {plural(head.size, 'event')}; "
            f"{found['wrong-log'].detail}.",
            *vouched(seals),
        ),
        maintainers_word=(
            "All that the events say, every score, and that SHA256SUMS is of the same events.",
            *unchecked(seals),
        ),
    )


def _failed(found: dict[Code, Finding]) -> bool:
    return any(finding.problems for finding in found.values())


def _notices(found: dict[Code, Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(notice for f in found.values() for notice in f.notices))


def _checks(found: dict[Code, Finding], source: Snapshot | Store) -> tuple[Check, ...]:
    def result(finding: Finding) -> Literal["passed", "failed", "not made"]:
        return "failed" if finding.problems else "passed" if finding.made else "not made"

    names = _CHECKS.copy()
    if isinstance(source, Store):
        names["wrong-files"] = "The file is laid out right"
    return tuple(
        Check(number, names[check], result(f), "" if f.problems else f.detail, tuple(f.problems))
        for number, (check, f) in enumerate(found.items(), 1)
    )
