"""Seals a ledger, and ties the seal to the outside: attestations and a git tag."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from msgspec import Struct

from foreseal.ledger.admission.hidden import reveal
from foreseal.ledger.evidence import timestamps
from foreseal.ledger.evidence.attestations import EvidenceChecker
from foreseal.ledger.history import History, lacking
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.read.boards import method_notices, scores_of
from foreseal.ledger.read.reasoning import unread_in
from foreseal.ledger.replay import replay
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.hosting import size_notices
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.write import git
from foreseal.ledger.write.publishing import check_destination, write_snapshot
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import ForesealError, Refused, plural, some
from foreseal.schemas.frozen.events import Attestation, Seal
from foreseal.schemas.results.events import Appended
from foreseal.schemas.results.verification import Cosignature, Timestamp
from foreseal.schemas.state import State
from foreseal.scoring.frozen.published import encode_scores


class Sealed(Struct, frozen=True):
    """A seal's snapshot, and what to publish of it."""

    name: str
    folder: Path
    # The SHA-256 of SHA256SUMS: the hash to publish.
    sha256: str
    key: str
    events: int
    # Questions that could still take a forecast when the seal was made.
    open_questions: int
    # False where the seal was already in the ledger, and only its folder was written.
    new: bool
    timestamp: Timestamp | None = None
    # Where adopting the latest scoring method would change a figure, or GitHub would refuse it.
    notices: tuple[str, ...] = ()
    # Forecasts that it hides until their close, and those on open questions that it shows.
    hidden: int = 0
    unhidden: int = 0
    # Answers whose call is not read, so that this seal vouches for no figure of theirs.
    unread: int = 0


def seal(
    ledger: LedgerArg,
    name: str,
    *,
    out: PathArg | None = None,
    embargo: bool | None = None,
    timestamp: str | None = None,
    timestamp_root: PathArg | None = None,
    git_tag: bool = False,
) -> Sealed:
    """Closes the past, scores it, and writes a snapshot to `out` (default snapshots/NAME).

    Repeating a name records no new seal, and writes that seal's folder again. `embargo=True` leaves
    out the events and texts, and only `embargo=False` reveals them later. `timestamp` is an
    RFC 3161 authority's URL. If it or git fails, the seal stands: repeat the call to finish.
    """
    if timestamp_root is not None and timestamp is None:
        raise Refused("--timestamp-root checks a new token, so it needs --timestamp URL.")
    if not re.fullmatch(r"\w([\w.-]{0,98}\w)?", name):
        raise Refused(
            f"{name!r} cannot name a seal, which also names a folder. Use up to 100 letters, "
            "digits, dots and hyphens, such as before-the-vote."
        )
    ledger = as_ledger(ledger)
    folder = Path("snapshots", name) if out is None else Path(out)
    with ledger.writing() as draft:
        history = replay(ledger.store)
        durable.keep_out_of_git(ledger.path, "-journal")
        new, notices = name not in draft.state.seals, tuple[str, ...]()
        if git_tag:
            git.check_taggable(folder, name, new=new)
        if new:
            check_destination(folder)
            _require_embargo_choice(draft.state, draft.recorded, embargo)
            reveal(history.state, draft.first, draft.recorded)
            _require_openings(history, history.state, draft.first)
            scores = scores_of(record := history.view())
            data = draft.scores[name] = encode_scores(scores)
            digest = hashlib.sha256(data).hexdigest()
            draft.add([Seal(draft.recorded, name, digest, scores.method, bool(embargo))])
            notices = method_notices(record, sealed=False)
        index, event = draft.state.seals[name]
        if not new and history.entries.hidden.any():
            _require_openings(history, history.refolded(index + 1)[0], index)
        if event.embargo and embargo is None and not (folder / "events").exists():
            raise Refused(
                f"The seal {name!r} was made under embargo. Add --embargo to keep it so, or "
                "--no-embargo to reveal every forecast.",
                code="embargoed",
            )

    notices += git.tracked_notices(ledger.path)
    state = (record := history.view(inputs=index, decisions=index)).state
    withheld = history.withheld(index)
    sha256 = write_snapshot(history, ledger.store, index, event, folder, embargo=embargo)
    notices += size_notices(folder)
    plain = ~np.isin((entries := history.entries.before(index)).index, withheld)
    is_open = np.array([state.status(id, event.recorded) == "open" for id in state.questions], bool)
    shown = int((plain & (entries.kind == EntryKind.forecast) & is_open[entries.question]).sum())
    stamped = None
    try:
        if timestamp is not None:
            stamped = timestamps.timestamp(folder, timestamp, timestamp_root=timestamp_root)
            attest(ledger, folder)
        if git_tag:
            git.commit_and_tag(folder, name, sha256)
    except ForesealError as error:
        raise ForesealError(
            f"{error}\nThe seal stands, and its snapshot is in {folder}, with sha256 {sha256}. "
            "Repeat the command to finish.",
            code="outside",
        ) from None
    return Sealed(
        name=name,
        folder=folder,
        sha256=sha256,
        key=state.keys[-1],
        events=index + 1,
        open_questions=int(is_open.sum()),
        new=new,
        timestamp=stamped,
        notices=notices,
        hidden=len(withheld),
        unhidden=shown,
        unread=len({each.answer for each in unread_in(record).answers}),
    )


def attest(ledger: LedgerArg, snapshot: PathArg, *, witnesses: Iterable[str] = ()) -> Appended:
    """Records a snapshot's timestamps and cosignatures, where the log lacks them.

    Given `witnesses`, it takes only their cosignatures, checked.
    """
    checker, folder = EvidenceChecker(witnesses), Snapshot.at(snapshot)
    checkpoint, found = folder.claimed(), []
    for piece in checker.beside(folder, folder.note()):
        line = checker.check(piece, checkpoint)
        if not (checker.witnesses and isinstance(line, Cosignature) and not line.checked):
            found.append((piece.kind, piece.data))
    if checker.problems:
        raise Refused.listing(checker.problems)

    ledger = as_ledger(ledger)
    with ledger.writing() as draft:
        names = {index + 1: name for name, (index, _) in draft.state.seals.items()}
        head = Checkpoint.claimed_by(ledger.store.note())
        if checkpoint.size not in names or not ledger.store.tree().extends(checkpoint, head):
            raise Refused(f"{folder.path} is not the snapshot of any seal of {ledger.path}.")
        name = names[checkpoint.size]
        known = {(a.kind, a.data) for a in draft.state.attestations if a.seal == name}
        new = [item for item in dict.fromkeys(found) if item not in known]
        draft.add([Attestation(draft.recorded, name, kind, data) for kind, data in new])
        return Appended(draft.first, len(new), duplicates=len(found) - len(new))


def _require_embargo_choice(state: State, now: str, embargo: bool | None) -> None:
    """After an embargo, a new seal shows no open forecast unless it is told to."""
    last = next(reversed(state.seals.values()), (0, None))[1]
    if embargo is not None or not (last and last.embargo):
        return
    if any(state.status(id, now) == "open" for id in state.questions):
        raise Refused(
            f"The last seal, {last.name!r}, was under embargo, and questions are still open. Add "
            "--embargo to keep their forecasts back, or --no-embargo to publish the log.",
            code="embargoed",
        )


def _require_openings(history: History, state: State, seal: int) -> None:
    if len(missing := lacking(state, history.entries.before(seal), seal).tolist()):
        raise Refused(
            f"{history.source.path} lacks the openings of {plural(len(missing), 'forecast')} on "
            f"closed questions (event {some(missing)}). Take them from a backup, with `foreseal "
            "restore --from`. If they are lost, exclude them with `foreseal correct exclude`.",
            code="not-found",
        )
