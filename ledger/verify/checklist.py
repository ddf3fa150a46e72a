"""`verify`: the numbered checklist."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

from msgspec import structs

from foreseal.ledger.evidence.attestations import EvidenceChecker, evidence_by_seal
from foreseal.ledger.evidence.embargo import signed_embargo, signed_history
from foreseal.ledger.evidence.receipts import Receipt, ReceiptArg
from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import typed_key
from foreseal.ledger.read.boards import questions_among
from foreseal.ledger.replay import audit, source_at
from foreseal.ledger.storage.cache import afresh
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.ledger.verify import evidence
from foreseal.ledger.verify.files import check_definitions, check_files, check_tables
from foreseal.ledger.verify.hidden import lost_openings, unopened, with_hidden
from foreseal.ledger.verify.identity import Ties, check_identity, typed_hash
from foreseal.ledger.verify.scores import check_scores
from foreseal.ledger.verify.texts import check_texts
from foreseal.schemas.errors import Code, Invalid, plural
from foreseal.schemas.results.verification import Finding, SealEvidence, Verdict, Verification
from foreseal.scoring.analysis.claims import claims_of
from foreseal.scoring.frozen.board import disclosure
from foreseal.scoring.frozen.questions import questions_of
from foreseal.scoring.frozen.tournament import Tournament
from foreseal.scoring.methods import method_numbered

# The checklist in order, with the code of each check's problems. A replay makes checks 2 to 5.
_CHECKS: dict[str, tuple[str, Code]] = {
    "files": ("Files match SHA256SUMS", "wrong-files"),
    "canonical": ("Lines are canonical", "not-canonical"),
    "root": ("Events match the checkpoint", "wrong-root"),
    "signature": ("The signature is good", "bad-signature"),
    "admission": ("Replay admits every event", "inadmissible"),
    "texts": ("Texts match their hashes", "wrong-text"),
    "scores": ("Scores recompute as sealed", "wrong-scores"),
    "identity": ("It is the log you meant", "wrong-log"),
    "evidence": ("Outside evidence holds", "bad-evidence"),
    "entrants": ("Entrants signed their entries", "bad-signature"),
}
# These are listed only where they apply.
_OCCASIONAL = ("evidence", "entrants")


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
    fresh: bool = False,
) -> Verification:
    """Checks a snapshot or ledger, and recomputes its scores. A failure is reported, not raised.

    Give something from outside to tie it to: the organiser's `key`, the seal's published `sha256`,
    an earlier snapshot that it must extend, or `receipts`. Only then can the result be true.

    With `timestamp_root`, a certificate, some seal must have a token that chains to it. Of the
    `witnesses`, by key, `quorum` (default all) must have cosigned the latest seal.

    Every byte is hashed. Of bytes that this machine has checked before, the result is taken from
    its cache, unless `fresh` is given.
    """
    ties = Ties(
        None if key is None else str(typed_key(key, "--key")),
        None if sha256 is None else typed_hash(sha256),
        since,
        [receipts] if isinstance(receipts, str | bytes | PathLike | Receipt) else list(receipts),
    )
    checker = EvidenceChecker(witnesses, timestamp_root)
    quorum, found = evidence.quorum_of(checker, quorum), _Checklist(source_at(source))
    verify_it = _verify_embargoed if found.source.embargoed else _verify_whole
    with afresh(fresh):
        return verify_it(found, ties, checker, quorum)


class _Checklist(dict[str, Finding]):
    """What each check found."""

    def __init__(self, source: Snapshot | Store) -> None:
        super().__init__(
            {check: Finding(made=False) for check in _CHECKS if check not in _OCCASIONAL}
        )
        self.source = source

    @property
    def failed(self) -> bool:
        return any(finding.faults for finding in self.values())

    @contextmanager
    def reading_for(self, check: str) -> Iterator[None]:
        """Fails a check for a file that the block cannot read."""
        try:
            yield
        except Invalid as error:
            self[check] = Finding().fail(error.summary)

    def result(self, status: Verdict = "failed", **facts: Any) -> Verification:
        names = dict(_CHECKS)
        if isinstance(self.source, Store):
            names["files"] = "The file is laid out right", "wrong-files"
        checks = (found.as_check(at, *names[c]) for at, (c, found) in enumerate(self.items(), 1))
        notices = (n for finding in self.values() for n in finding.notices if status != "failed")
        return Verification(status, tuple(checks), notices=tuple(dict.fromkeys(notices)), **facts)


def _verify_whole(
    found: _Checklist, ties: Ties, checker: EvidenceChecker, quorum: int
) -> Verification:
    source, history, seal_hash = found.source, None, None
    if isinstance(source, Store) and (changed := check_definitions(source)).faults:
        found["files"] = changed
        return found.result()
    with found.reading_for("files"):
        history, failures = audit(source)
    if found.failed:
        return found.result()
    for check in ("canonical", "root", "signature", "admission"):
        own = [(p.cause, p.place) for p in failures if p.code == _CHECKS[check][1]]
        found[check] = Finding(made=history is not None, faults=own)
    if isinstance(source, Snapshot):
        found["files"], seal_hash = check_files(source)
    else:
        found["files"] = check_tables(source)
    if history is None or (isinstance(source, Store) and found["files"].faults):
        return found.result()

    state, tournament = history.state, None
    try:
        Checkpoint.claimed_by(history.note)
    except Invalid:
        found["root"].made = False
    found["canonical"].detail = plural(state.size, "event")
    if committed := len(history.committed):
        hidden = int(history.entries.hidden.sum())
        found["admission"].detail = f"{plural(committed - hidden, 'opening')} too"
        if isinstance(source, Store) and not failures:
            found["admission"].faults += lost_openings(history)
    with found.reading_for("texts"):
        found["texts"] = check_texts(history)
    if not (found["canonical"].faults or found["admission"].faults):
        found["scores"], tournament = check_scores(history)
    if not failures:
        seals = tuple(evidence_by_seal(history, checker))
        found["identity"] = check_identity(signed_history(history), history, seal_hash, ties)
        if outside := evidence.check_evidence(seals, checker, quorum, state.keys):
            found["evidence"] = outside
            outside.faults += evidence.contradicted_resets(history, checker)
        if state.enrolments:
            from foreseal.ledger.verify.signatures import check_signatures

            found["entrants"] = check_signatures(history)
    if found.failed:
        return found.result(origin=state.genesis.origin)
    return _verdict(found, history, tournament, seals, seal_hash)


def _verdict(
    found: _Checklist,
    history: History,
    tournament: Tournament | None,
    seals: tuple[SealEvidence, ...],
    seal_hash: str | None,
) -> Verification:
    """Says what is proved of a log that has passed every check, and what is not."""
    state, record, identity = history.state, history.view(), found["identity"]
    # Counting needs no days, and is the same by any method.
    tournament = tournament or Tournament(record, questions_of(record), (), method_numbered(None))
    claims = with_hidden(claims_of(tournament, history.folded, seals), history, tournament)
    whose = f"the log is {identity.detail}" if identity.made else "whose key it is, is not shown"
    signed = f"The log's key signed {plural(state.size, 'event')}; {whose}."
    if reused := history.reuse.events:
        found["admission"].notices.append(
            f"For {plural(reused, 'event')}, whose bytes this machine had checked before, it "
            "relied on that work. --fresh does it all again."
        )
    unproved = [sentence for finding in found.values() for sentence in finding.unproved]
    proved = list(evidence.proved(claims, seals, signed=signed))
    if state.enrolments:
        from foreseal.ledger.verify import signatures

        claims = structs.replace(claims, signing=(signing := signatures.signing_of(tournament)))
        proved.append(signatures.signing_proved(signing, claims.scored))
        unproved += signatures.signing_unproved(signing)
    return found.result(
        "verified" if identity.made else "consistent",
        origin=state.genesis.origin,
        key=state.keys[-1],
        events=state.size,
        seal=next(reversed(state.seals), None),
        sha256=seal_hash,
        claims=claims,
        disclosure=disclosure(tournament, questions_among(state)),
        seals=seals,
        reused=reused,
        proved=tuple(proved),
        maintainers_word=(
            *evidence.maintainers_word(history, claims, seals),
            *unopened(claims),
            *unproved,
        ),
    )


def _verify_embargoed(
    found: _Checklist, ties: Ties, checker: EvidenceChecker, quorum: int
) -> Verification:
    """Never "verified": anyone can strip a snapshot of its events, and put in any scores."""
    folder = Snapshot(found.source.path)
    for check in ("canonical", "root", "admission", "texts", "scores"):
        found[check].detail = "under embargo"
    found["files"], seal_hash = check_files(folder)
    with found.reading_for("signature"):
        signed, found["signature"] = signed_embargo(folder), Finding()
    if found["signature"].faults:
        return found.result()
    head, identity = signed.checkpoint, check_identity(signed, None, seal_hash, ties)
    found["identity"] = identity
    seals = (checker.check_all(checker.beside(folder, signed.note), head, signed.seal or "", None),)
    if outside := evidence.check_evidence(seals, checker, quorum, signed.keys):
        found["evidence"] = outside
    if found.failed:
        return found.result(origin=head.origin)
    committed = f"The log's key committed to {plural(head.size, 'event')}; {identity.detail}."
    unshown = "All that the events say, every score, and that SHA256SUMS is of the same events."
    return found.result(
        "embargoed",
        origin=head.origin,
        key=signed.keys[-1],
        events=head.size,
        seal=signed.seal,
        sha256=seal_hash,
        seals=seals,
        proved=(committed, *evidence.vouched(seals)),
        maintainers_word=(unshown, *evidence.unchecked(seals)),
    )
