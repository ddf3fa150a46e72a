"""Gathers the timestamps and cosignatures of a seal, and checks them with what the user trusts."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import structs

from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.cosignatures import claimed_seconds, is_cosigned
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.log.keys import WITNESS_KEY, PublicKey, from_base64, to_base64, typed_key
from foreseal.ledger.log.notes import Note, Signature
from foreseal.ledger.replay import SourceArg, load
from foreseal.ledger.storage.snapshot import (
    CHECKPOINT,
    FILE_EVENTS,
    MAX_TOKEN,
    TOKENS,
    Snapshot,
    sums_file,
)
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Invalid, Problem
from foreseal.schemas.frozen.events import Attestation
from foreseal.schemas.frozen.times import SECOND, micros, stamp
from foreseal.schemas.progress import advance
from foreseal.schemas.results.verification import Cosignature, SealEvidence, Seals, Timestamp

if TYPE_CHECKING:
    from foreseal.ledger.evidence.tokens import Roots


class Evidence(NamedTuple):
    """Evidence as an attestation holds it, and where it was found."""

    kind: Literal["timestamp", "cosignature"]
    data: str
    place: str


def evidence_in_log(history: History) -> dict[str, list[Evidence]]:
    """The evidence that the log records, by the name of its seal."""
    found = defaultdict(list)
    for index, event in history.folded if history.state.attestations else ():
        if isinstance(event, Attestation):
            found[event.seal].append(Evidence(event.kind, event.data, history.source.place(index)))
    return found


class EvidenceChecker:
    """Checks evidence against whom the user trusts, and keeps the faults that it finds."""

    def __init__(self, witnesses: Iterable[str] = (), roots: PathArg | None = None) -> None:
        typed = [witnesses] if isinstance(witnesses, str) else witnesses
        self.witnesses = [typed_key(key, "--witness", WITNESS_KEY) for key in typed]
        self.roots: Roots = ()
        if roots is not None:
            from foreseal.ledger.evidence.tokens import read_roots

            self.roots = read_roots(roots)
        self.problems: list[Problem] = []
        self.notices: list[str] = []

    def beside(self, snapshot: Snapshot, note: bytes) -> Iterator[Evidence]:
        """What lies in a snapshot's folder, for its own checkpoint."""
        for name in filter(snapshot.has, TOKENS):
            try:
                yield Evidence("timestamp", to_base64(snapshot.read(name, MAX_TOKEN)), name)
            except Invalid as error:
                self.problems.append(Problem(error.summary, name, "bad-evidence"))
        for signature in Note.parse(note).signatures:
            if claimed_seconds(signature) is not None or self._named_by(signature):
                yield Evidence("cosignature", str(signature), CHECKPOINT)

    def check_all(
        self, evidence: Iterable[Evidence], checkpoint: Checkpoint, name: str, recorded: str | None
    ) -> SealEvidence:
        """Checks one seal's evidence, and lists what is sound in order of time."""
        found = [self.check(piece, checkpoint) for piece in evidence]
        distinct = sorted(filter(None, dict.fromkeys(found)), key=lambda item: item.time)
        return SealEvidence(
            name,
            checkpoint.size,
            recorded,
            tuple(item for item in distinct if isinstance(item, Timestamp)),
            tuple(item for item in distinct if isinstance(item, Cosignature)),
        )

    def check(self, piece: Evidence, checkpoint: Checkpoint) -> Timestamp | Cosignature | None:
        """Reads one piece of evidence. If it is not for this checkpoint, notes the fault."""
        try:
            if piece.kind == "cosignature":
                return self._cosignature(Signature.parse(piece.data), checkpoint)
            from foreseal.ledger.evidence.tokens import Token

            data = from_base64(piece.data, "the token")
            return Token.open(data, checkpoint.text.encode()).read(self.roots)
        except Invalid as error:
            problem = Problem(error.summary, piece.place, "bad-evidence")
            # An organiser who lacks a witness's key may be handed a false line, and record it for
            # ever in good faith. A token's text, though, is always checked before it is recorded.
            if piece.kind == "cosignature" and piece.place != CHECKPOINT:
                self.notices.append(f"{problem}. It was not counted.")
            else:
                self.problems.append(problem)
            return None

    def _cosignature(self, signature: Signature, checkpoint: Checkpoint) -> Cosignature:
        seconds, key = claimed_seconds(signature), self._named_by(signature)
        if seconds is None or (key and not is_cosigned(checkpoint.text, signature, key)):
            raise Invalid(f"the line of {signature.name} is no cosignature of this checkpoint")
        return Cosignature(
            signature.name, stamp(seconds * SECOND), bool(key), str(key) if key else None
        )

    def _named_by(self, signature: Signature) -> PublicKey | None:
        return next(filter(signature.names, self.witnesses), None)


def evidence_by_seal(history: History, checker: EvidenceChecker) -> Sequence[SealEvidence]:
    """Checks each seal's evidence against the log's root just after that seal."""
    state, source, evidence = history.state, history.source, evidence_in_log(history)
    seals = []
    for name, (index, seal) in state.seals.items():
        found = evidence.get(name, [])
        if isinstance(source, Snapshot) and index == state.size - 1:
            found += checker.beside(source, history.note)
        if found:
            checkpoint = history.tree.checkpoint(state.genesis.origin, index + 1)
            seals.append(checker.check_all(found, checkpoint, name, seal.recorded))
        else:
            seals.append(SealEvidence(name, index + 1, seal.recorded, (), ()))
    return seals


def times_on_record(history: History, checker: EvidenceChecker) -> Iterator[tuple[int, int, bool]]:
    """For each attestation: its index, the instant that it gives, and whether that was checked."""
    state = history.state
    for index, event in history.folded:
        if isinstance(event, Attestation):
            sealed = history.tree.checkpoint(state.genesis.origin, state.seals[event.seal][0] + 1)
            if found := checker.check(Evidence(event.kind, event.data, ""), sealed):
                yield index, micros(found.time), found.checked


def seals(
    source: SourceArg, *, witnesses: Iterable[str] = (), timestamp_root: PathArg | None = None
) -> Seals:
    """The seals in log order. Evidence is `checked` only against the keys and root given here."""
    checker, history = EvidenceChecker(witnesses, timestamp_root), load(source)
    found, hashes = evidence_by_seal(history, checker), seal_hashes(history)
    if checker.problems:
        raise Invalid(f"{history.source.path} holds false evidence.", checker.problems)
    return Seals(tuple(structs.replace(seal, sha256=hashes[seal.name]) for seal in found))


def seal_hashes(history: History) -> dict[str, str]:
    """Name → the SHA-256 of that seal's SHA256SUMS, from at most one pass over the log."""
    hashes: dict[str, str] = {}
    # The hashes of the event files that are full. A snapshot's were taken as it was replayed.
    full = history.source.full_files() if isinstance(history.source, Snapshot) else []
    digest, done = hashlib.sha256(), 0
    page: list[bytes] = []
    for name, (index, seal) in history.state.seals.items():
        last = index // FILE_EVENTS
        done = max(done, min(last, len(full)) * FILE_EVENTS)
        while done <= index:
            if done % PAGE == 0:
                page = history.page(done // PAGE)
            if done % FILE_EVENTS == 0:
                digest = hashlib.sha256()
            lines = page[done % PAGE :][: index + 1 - done]
            digest.update(b"\n".join([*lines, b""]))
            done += len(lines)
            if done == (len(full) + 1) * FILE_EVENTS:
                full.append(digest.hexdigest())
            advance("Hashing seals", done, history.state.size)
        sums = sums_file([*full[:last], digest.hexdigest()], seal.scores)
        hashes[name] = hashlib.sha256(sums).hexdigest()
    return hashes
