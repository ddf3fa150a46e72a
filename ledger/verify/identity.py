"""Check 8: this is the log that was meant. A forger can re-sign all else with another key."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from foreseal.ledger.evidence.attestations import seal_hashes
from foreseal.ledger.evidence.embargo import SignedLog, signed_at
from foreseal.ledger.evidence.receipts import ReceiptArg, check_in_log, newer_words
from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import pasted
from foreseal.ledger.storage.keyring import Keyring
from foreseal.ledger.storage.snapshot import MAX_SUMS, SUMS, Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.ledger.verify.scores import check_seal
from foreseal.schemas.errors import Invalid, Refused, plural
from foreseal.schemas.results.verification import Finding


class Ties(Struct, frozen=True):
    """What the user brought from outside."""

    key: str | None
    sha256: str | None
    since: PathArg | None
    receipts: Sequence[ReceiptArg]


def typed_hash(text: str) -> str:
    """The hash that a user gave for --sha256."""
    if not re.fullmatch(
        "[0-9a-f]{64}", digest := re.sub(r"^sha-?256\W*", "", pasted(text).lower())
    ):
        raise Refused("--sha256 takes the seal's hash whole: 64 hexadecimal digits.")
    return digest


def check_identity(
    signed: SignedLog, history: History | None, seal_hash: str | None, given: Ties
) -> Finding:
    """Checks the log against all that the user brought. `history` is None under an embargo."""
    found, ties = Finding(), []
    if given.key is not None:
        ties.append("the key that you gave")
        if given.key not in signed.keys:
            cause = f"the log is signed by another key, {signed.keys[-1]}"
            found.fail(cause, "--key")
        elif given.key != signed.keys[-1]:
            found.notices.append(
                "The key that you gave has handed over to another. Whoever holds the old one could "
                f"sign a log without that rotation, so from now on use {signed.keys[-1]}"
            )
    if given.sha256 is not None:
        ties += _check_hash(found, history, seal_hash, given.sha256)
    if given.since is not None:
        ties.append(f"the earlier log {given.since}, all of whose events are here unchanged")
        _check_since(found, signed, history, Path(given.since))
    if given.receipts:
        if history is None:
            raise Refused(
                "A receipt cannot be checked against an embargoed snapshot's events.",
                code="embargoed",
            )
        ties.append(plural(len(given.receipts), "receipt"))
        for receipt in given.receipts:
            try:
                found.notices += newer_words(check_in_log(receipt, history))
            except Invalid as error:
                found.fail(error.summary, "--receipt")
    keyring = Keyring(signed.keys[0])
    if not ties and keyring.holds(signed.keys[-1]) and _is_own(found, signed, history, keyring):
        ties.append("your own key on this machine")
    found.made = bool(ties)
    found.detail = "tied to " + " and ".join(ties) if ties else "nothing from outside ties it"
    return found


def _check_hash(found: Finding, history: History | None, own: str | None, given: str) -> list[str]:
    """What the hash ties the log to. An earlier seal's covers the keys that sign the rest."""
    if given == own:
        # Without the events, nothing joins the hash to the checkpoint.
        return ["the hash that you gave"] if history else []
    for name, digest in seal_hashes(history).items() if history else ():
        if digest == given and history:
            if later := history.state.size - 1 - history.seal(name)[0]:
                found.notices.append(
                    f"The hash that you gave is that of the earlier seal {name}. It does not cover "
                    f"the {plural(later, 'event')} since, which only the log's key vouches for."
                )
            return [f"the seal {name}, whose hash you gave"]
    if history is None:
        cause = f"this snapshot's hash is {own}; under embargo, no earlier seal's can be checked"
    else:
        cause = "no seal of this log has that hash" + f"; the latest has {own}" * bool(own)
    found.fail(cause, "--sha256")
    return []


def _check_since(found: Finding, signed: SignedLog, history: History | None, since: Path) -> None:
    if since.exists() and since.samefile(signed.source.path):
        raise Refused(f"--since: {since} cannot vouch for itself. Name a copy that you had before.")
    earlier = signed_at(since)
    size, folder = earlier.checkpoint.size, earlier.source
    if not signed.extends(earlier.checkpoint) or earlier.keys[-1] not in signed.keys:
        cause = f"this log does not begin with the {size:,} events of {since}"
        cause += "; it is the shorter, so are the two swapped?" * (signed.checkpoint.size < size)
        found.fail(cause, "--since")
    elif history and isinstance(folder, Snapshot):
        name = next((n for n, (at, _) in history.state.seals.items() if at + 1 == size), None)
        if name is None or (folder.embargoed and _hash_of(folder) != seal_hashes(history)[name]):
            found.fail(f"the hash of {since} is no seal's here", "--since")
        else:
            found.add(check_seal(history, name, folder, f"{since}/scores.json")[0])


def _hash_of(folder: Snapshot) -> str | None:
    try:
        return hashlib.sha256(folder.read(SUMS, MAX_SUMS)).hexdigest()
    except Invalid:
        return None


def _is_own(found: Finding, signed: SignedLog, history: History | None, keyring: Keyring) -> bool:
    """An old snapshot is as good as ever. A ledger must have all that its key has signed."""
    saved, source = keyring.last_signed(), signed.source
    if saved is None or history is None:
        return True
    if saved.size <= signed.checkpoint.size:
        if not signed.extends(saved):
            cause = f"this is a fork of the {saved.size:,} events that your key last signed here"
            found.fail(cause, str(keyring.folder / "checkpoint"))
    # The note is read again, as a writer may have committed since the replay.
    elif isinstance(source, Store) and Checkpoint.claimed_by(source.note()).size < saved.size:
        found.notices.append(
            f"This copy is stale: it has {signed.checkpoint.size:,} events, and your key has "
            f"signed {saved.size:,}. `foreseal restore` catches it up."
        )
        return False
    return True
