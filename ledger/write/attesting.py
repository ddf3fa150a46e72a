"""Records a snapshot's timestamps and cosignatures in the log, for later snapshots to carry."""

from collections.abc import Iterable

from foreseal.ledger.evidence.attestations import Examiner
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.evidence import Attestation
from foreseal.schemas.results.events import Appended
from foreseal.schemas.results.verification import Cosignature


def attest(ledger: LedgerArg, snapshot: PathArg, *, witnesses: Iterable[str] = ()) -> Appended:
    """Records what the log lacks. Given `witnesses`, it takes only their cosignatures, checked."""
    examiner, folder = Examiner(witnesses), Snapshot.at(snapshot)
    try:
        note = folder.note()
        checkpoint = Checkpoint.claimed_by(note)
    except Invalid as error:
        raise Invalid(f"{folder.path}, checkpoint: {error.summary}.") from None
    found = []
    for exhibit in examiner.beside(folder, note):
        reading = examiner.reading(exhibit, checkpoint)
        if not (examiner.witnesses and isinstance(reading, Cosignature) and not reading.checked):
            found.append((exhibit.kind, exhibit.data))
    if examiner.problems:
        raise Refused.listing(examiner.problems)

    ledger = as_ledger(ledger)
    with ledger.writing() as draft:
        names = {index + 1: name for name, (index, _) in draft.state.seals.items()}
        head = Checkpoint.claimed_by(draft.store.note())
        if checkpoint.size not in names or not draft.store.tree().extends(checkpoint, head):
            raise Refused(f"{folder.path} is not the snapshot of any seal of {ledger.path}.")
        name = names[checkpoint.size]
        known = {(a.kind, a.data) for a in draft.state.attestations if a.seal == name}
        new = [item for item in dict.fromkeys(found) if item not in known]
        if new:
            draft.add([Attestation(draft.recorded, name, kind, data) for kind, data in new])
        return Appended(draft.first, len(new), duplicates=len(found) - len(new))
