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
from foreseal.ledger.replay import CheckNumber, audit, source_at
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.ledger.verify import evidence as verdict
from foreseal.ledger.verify.evidence import check_evidence, quorum_of
from foreseal.ledger.verify.files import check_definitions, check_files, check_tables
from foreseal.ledger.verify.identity import Ties, check_identity, typed_hash
from foreseal.ledger.verify.scores import check_scores
from foreseal.ledger.verify.texts import check_texts
from foreseal.schemas.errors import Invalid, Problem, plural
from foreseal.schemas.results.verification import Check, Finding, Verification
from foreseal.scoring.analysis.claims import claims_of
from foreseal.scoring.frozen.board import disclosure
from foreseal.scoring.frozen.questions import questions_of
from foreseal.scoring.frozen.tournament import Tournament

# It is listed only where there is outside evidence, or some was asked for.
_EVIDENCE = 9
_NAMES: dict[int, str] = {
    CheckNumber.files: "Files match SHA256SUMS",
    CheckNumber.canonical: "Lines are canonical",
    CheckNumber.root: "Events match the checkpoint",
    CheckNumber.signature: "The signature is good",
    CheckNumber.admission: "Replay admits every event",
    CheckNumber.texts: "Texts match their hashes",
    CheckNumber.scores: "Scores recompute as sealed",
    CheckNumber.identity: "It is the log you meant",
    _EVIDENCE: "Outside evidence holds",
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
    found: dict[int, Finding] = {step: Finding(made=False) for step in CheckNumber}
    if isinstance(opened, Snapshot):
        opened.hashing = True
        if opened.embargoed:
            return _verify_embargoed(opened, found, ties, checker, quorum)
    if isinstance(opened, Store) and (changed := check_definitions(opened)):
        found[CheckNumber.files] = Finding(problems=changed)
        return Verification("failed", _checks(found, opened))
    try:
        history, failures = audit(opened)
    except Invalid as error:
        found[CheckNumber.files] = _unreadable(error)
        return Verification("failed", _checks(found, opened))

    for step in (
        CheckNumber.canonical,
        CheckNumber.root,
        CheckNumber.signature,
        CheckNumber.admission,
    ):
        problems = [problem for failed, problem in failures if failed == step]
        found[step] = Finding(problems=problems, made=history is not None)
    found[CheckNumber.files], seal_hash = (
        check_files(opened) if isinstance(opened, Snapshot) else (check_tables(opened), None)
    )
    if history is None or (isinstance(opened, Store) and found[CheckNumber.files].problems):
        return Verification("failed", _checks(found, opened))

    state, tournament = history.state, None
    try:
        Checkpoint.claimed_by(history.note)
    except Invalid:
        found[CheckNumber.root].made = False
    found[CheckNumber.canonical].detail = plural(state.size, "event")
    try:
        found[CheckNumber.texts] = check_texts(history)
    except Invalid as error:
        found[CheckNumber.texts] = _unreadable(error)
    if not (found[CheckNumber.canonical].problems or found[CheckNumber.admission].problems):
        found[CheckNumber.scores], tournament = check_scores(history)
    seals = () if failures else tuple(evidence_by_seal(history, checker))
    if not failures:
        found[CheckNumber.identity] = check_identity(
            signed_history(history), history, seal_hash, ties
        )
        if evidence := check_evidence(seals, checker, quorum, state.keys):
            found[_EVIDENCE] = evidence
    if _failed(found):
        return Verification("failed", _checks(found, opened), origin=state.genesis.origin)

    # Counting needs no days, so no calendar.
    tournament = tournament or Tournament(history.view(), questions_of(history.view()), ())
    claims, identity = claims_of(tournament, history.folded, seals), found[CheckNumber.identity]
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
        proved=tuple(verdict.proved(claims, seals, signed=signed)),
        maintainers_word=tuple(verdict.maintainers_word(claims, seals, one=witnessed)),
    )


def _verify_embargoed(
    folder: Snapshot, found: dict[int, Finding], ties: Ties, checker: EvidenceChecker, quorum: int
) -> Verification:
    """Never "verified": anyone can strip a snapshot of its events, and put in any scores."""
    for step in (
        CheckNumber.canonical,
        CheckNumber.root,
        CheckNumber.admission,
        CheckNumber.texts,
        CheckNumber.scores,
    ):
        found[step].detail = "under embargo"
    found[CheckNumber.files], seal_hash = check_files(folder)
    try:
        signed = signed_embargo(folder)
    except Invalid as error:
        found[CheckNumber.signature] = _unreadable(error)
        return Verification("failed", _checks(found, folder))
    head = signed.checkpoint
    found[CheckNumber.signature] = Finding()
    found[CheckNumber.identity] = check_identity(signed, None, seal_hash, ties)
    seals = (checker.check_all(checker.beside(folder, signed.note), head, signed.seal or "", None),)
    if evidence := check_evidence(seals, checker, quorum, signed.keys):
        found[_EVIDENCE] = evidence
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
            f"{found[CheckNumber.identity].detail}.",
            *verdict.vouched(seals),
        ),
        maintainers_word=(
            "All that the events say, every score, and that SHA256SUMS is of the same events.",
            *verdict.unchecked(seals),
        ),
    )


def _unreadable(error: Invalid) -> Finding:
    return Finding(problems=[Problem(error.summary)])


def _failed(found: dict[int, Finding]) -> bool:
    return any(finding.problems for finding in found.values())


def _notices(found: dict[int, Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(notice for f in found.values() for notice in f.notices))


def _checks(found: dict[int, Finding], source: Snapshot | Store) -> tuple[Check, ...]:
    def result(finding: Finding) -> Literal["passed", "failed", "not made"]:
        return "failed" if finding.problems else "passed" if finding.made else "not made"

    names = _NAMES | (
        {CheckNumber.files: "The file is laid out right"} if isinstance(source, Store) else {}
    )
    return tuple(
        Check(int(step), names[step], result(f), "" if f.problems else f.detail, tuple(f.problems))
        for step, f in found.items()
    )
