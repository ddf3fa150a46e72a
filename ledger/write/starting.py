"""Starts a ledger."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal, Unpack

from foreseal.intake.rules import PRESETS, RuleChanges, changed_rules
from foreseal.intake.times import Clock, host_clock
from foreseal.ledger.admission.admit import blank_state
from foreseal.ledger.admission.custody import endorsement_message, recovery_hash
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import PrivateKey, is_key_name, to_base64
from foreseal.ledger.log.notes import own_note
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.replay import SourceArg, load
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.database import locked
from foreseal.ledger.storage.durable import PRIVATE, PRIVATE_FOLDER
from foreseal.ledger.storage.keyring import Keyring, home, read_key, write_key
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.ledger.writer import Head, Ledger, append
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.frozen.codec import decode_line, encode_lines
from foreseal.schemas.frozen.events import Genesis
from foreseal.schemas.frozen.fields import FORMAT, MAX_ID, Rules
from foreseal.schemas.frozen.times import from_datetime, micros, stamp


class _Start:
    """Lets an `init` that was cut short be finished or cleared away by the next one.

    A ledger, its key and its recovery key go to three places, and no rename covers them all. So a
    marker with the genesis is saved first, and removed last. The caller locks `folder`.
    """

    def __init__(self, ledger: Path) -> None:
        self.folder = home() / "starting"
        self._marker = self.folder / hashlib.sha256(os.fsencode(ledger.resolve())).hexdigest()
        durable.make_folder(self.folder, mode=PRIVATE_FOLDER)

    def begin(self, genesis: Genesis) -> None:
        durable.sweep(self.folder)
        durable.replace(self._marker, encode_lines([genesis]), mode=PRIVATE)

    def unfinished(self) -> Genesis | None:
        event = decode_line(self._marker.read_bytes()[:-1])[0] if self._marker.exists() else None
        return event if isinstance(event, Genesis) else None

    def end(self) -> None:
        self._marker.unlink()

    def abandon(self, recovery_file: Path | None) -> None:
        """Deletes the keys of a ledger that never appeared."""
        if (genesis := self.unfinished()) is None:
            return
        keyring = Keyring(genesis.key)
        # A checkpoint is saved only once the ledger is in place. It must have been moved since.
        if keyring.last_note() is None:
            if recovery_file and _is_recovery_key(recovery_file, genesis):
                recovery_file.unlink()
            for folder in filter(Path.exists, [keyring.folder, keyring.recovery_file.parent]):
                shutil.rmtree(folder)
        self.end()


def init(
    path: PathArg,
    *,
    origin: str | None = None,
    preset: Literal["tournament", "benchmark"] | None = None,
    recovery_key: PathArg | None = None,
    succeeds: SourceArg | None = None,
    clock: Clock = host_clock,
    **rules: Unpack[RuleChanges],
) -> Ledger:
    """Makes a ledger and its keys. `origin` names the log for ever, such as example.org/cup.

    The signing key goes in the Foreseal home. The recovery key goes to the file `recovery_key`, or
    else to the home too, and should then be moved offline.

    A live tournament hides each forecast until its question closes, unless `reveal="seal"`.

    A ledger that `succeeds` another names that one's last signed checkpoint. It starts empty, and
    by default has the old rules and the old origin with /part-2 added.
    """
    if preset is not None and preset not in PRESETS:
        raise Refused(f"There is no preset {preset!r}. Use one of: {', '.join(PRESETS)}.")
    base, note = PRESETS["tournament"], None
    if succeeds is not None:
        origin, base, note = _succession(succeeds, origin)
    if origin is None or not is_key_name(origin) or len(origin) > MAX_ID:
        raise Refused(
            f"The origin {origin!r} cannot name a log: it must have 1 to {MAX_ID} characters, and "
            "no space or +. Use a name of yours, such as example.org/forecast-cup."
        )
    ruled = changed_rules(PRESETS[preset] if preset else base, rules)
    if not (ruled.archive or succeeds or preset == "benchmark" or rules.get("reveal")):
        ruled = changed_rules(ruled, {"reveal": "close"})
    key, recovery = PrivateKey.generate(origin), PrivateKey.generate(origin)
    digest = recovery_hash(str(recovery.public))
    genesis = Genesis(
        recorded=stamp(from_datetime(clock())),
        format=FORMAT,
        origin=origin,
        key=str(key.public),
        recovery=digest,
        endorsement=to_base64(key.sign(endorsement_message(origin, digest))),
        rules=ruled,
        succeeds=note,
    )
    path, recovery_file = Path(path), None if recovery_key is None else Path(recovery_key)
    start = _Start(path)
    with locked(start.folder):
        if not _made_already(path, start.unfinished(), genesis, recovery_file):
            _make(path, start, genesis, key, recovery, recovery_file)
        ledger = Ledger(path, clock=clock)
        with locked(ledger.keyring.folder):
            if ledger.keyring.last_note() is None:
                durable.sync_folder(path.parent)
                ledger.keyring.remember(ledger.store.note())
        start.end()
    return ledger


def _made_already(
    path: Path, earlier: Genesis | None, wanted: Genesis, recovery_file: Path | None
) -> bool:
    """Whether this same command put the ledger in place, and was stopped before it could say so."""
    return (
        earlier is not None
        and path.exists()
        and all(getattr(earlier, n) == getattr(wanted, n) for n in ("origin", "rules", "succeeds"))
        and _is_recovery_key(recovery_file or Keyring(earlier.key).recovery_file, earlier)
        and Ledger(path).genesis == earlier
    )


def _make(
    path: Path,
    start: _Start,
    genesis: Genesis,
    key: PrivateKey,
    recovery: PrivateKey,
    recovery_file: Path | None,
) -> None:
    """The keys are durable before the ledger appears, so there is never one without its key."""
    keyring = Keyring(genesis.key)
    try:
        with Store.creating(path) as store, store.transaction():
            start.abandon(recovery_file)
            if recovery_file and (
                recovery_file.exists() or recovery_file.resolve() == path.resolve()
            ):
                raise Refused(
                    f"{recovery_file} already exists. Name a new file for the recovery key.",
                    code="exists",
                )
            start.begin(genesis)
            keyring.save_key(key)
            if recovery_file is None:
                durable.make_folder(keyring.recovery_file.parent, mode=PRIVATE_FOLDER)
            write_key(recovery_file or keyring.recovery_file, recovery)
            head = Head(b"", key, blank_state(genesis))
            draft = Draft(head.state, key, micros(genesis.recorded), store)
            draft.add([genesis])
            append(store, head, draft)
    except BaseException:
        with suppress(OSError):
            if not path.exists():
                start.abandon(recovery_file)
        raise


def _succession(old: SourceArg, origin: str | None) -> tuple[str, Rules, str]:
    """A successor's origin and rules, and the last checkpoint signed, so no lost tail is hidden."""
    history = load(old)
    genesis, keyring = history.state.genesis, Keyring(history.state.genesis.key)
    if origin == genesis.origin:
        raise Refused(
            f"A successor cannot also be called {origin}: two histories under one name are a "
            "fork. Give another --origin, or none."
        )
    note = keyring.last_note()
    if note is None or history.tree.extends(Checkpoint.claimed_by(note), history.checkpoint):
        note = own_note(history.note, history.state.keys[-1])
    if origin is None:
        counted = genesis.succeeds and re.fullmatch("(.*)/part-([0-9]+)", genesis.origin)
        stem, number = (counted[1], int(counted[2])) if counted else (genesis.origin, 1)
        origin = f"{stem}/part-{number + 1}"
    return origin, history.state.rules, note.decode()


def _is_recovery_key(path: Path, genesis: Genesis) -> bool:
    try:
        return path.is_file() and recovery_hash(str(read_key(path).public)) == genesis.recovery
    except Invalid:
        return False
