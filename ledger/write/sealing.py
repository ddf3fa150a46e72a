"""Seals a ledger, and writes the seal's snapshot."""

import hashlib
import re
from pathlib import Path

import numpy as np
from msgspec import Struct

from foreseal.ledger.evidence import timestamps
from foreseal.ledger.read.opening import tournament_of
from foreseal.ledger.replay import replay
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.write.attesting import attest
from foreseal.ledger.write.publishing import check_destination, write_snapshot
from foreseal.ledger.write.tagging import check_taggable, commit_and_tag
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import ForesealError, Refused
from foreseal.schemas.frozen.events import Seal
from foreseal.schemas.frozen.times import micros
from foreseal.schemas.results.verification import Timestamp
from foreseal.scoring.frozen.figures import METHOD
from foreseal.scoring.frozen.published import encode_scores, published_scores
from foreseal.scoring.frozen.questions import questions_of


class Sealed(Struct, frozen=True):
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
        new = name not in draft.state.seals
        if git_tag:
            check_taggable(folder, name, new=new)
        if new:
            check_destination(folder)
            scores = encode_scores(published_scores(tournament_of(history.view())))
            digest = hashlib.sha256(scores).hexdigest()
            draft.add([Seal(draft.recorded, name, digest, METHOD, bool(embargo))])
            draft.sealed = name, scores
        index, event = draft.state.seals[name]
        if event.embargo and embargo is None and not (folder / "events").exists():
            raise Refused(
                f"The seal {name!r} was made under embargo. Add --embargo to keep it so, or "
                "--no-embargo to reveal every forecast."
            )

    record = history.view(inputs=index, decisions=index)
    questions = questions_of(record)
    still_open = np.minimum(questions.closes, questions.known) > micros(event.recorded)
    key = history.key_at(index)
    sha256 = write_snapshot(history, ledger.store, index, event, folder, embargo=embargo)
    stamped = None
    try:
        if timestamp is not None:
            stamped = timestamps.timestamp(folder, timestamp, timestamp_root=timestamp_root)
            attest(ledger, folder)
        if git_tag:
            commit_and_tag(folder, name, sha256)
    except ForesealError as error:
        raise ForesealError(
            f"{error}\nThe seal stands, and its snapshot is in {folder}, with sha256 {sha256}. "
            "Repeat the command to finish."
        ) from None
    return Sealed(name, folder, sha256, key, index + 1, int(still_open.sum()), new, stamped)
