"""Backs a ledger up and restores it, by copying a checked log and its keys. Nothing is signed."""

import os
import secrets
from pathlib import Path

import numpy as np
from msgspec import Struct, structs

from foreseal.intake.names import PSEUDONYM
from foreseal.ledger.custody.erasing import remove_erased
from foreseal.ledger.history import History
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.log.notes import own_note
from foreseal.ledger.replay import SourceArg, load, replay
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.database import REBUILD, locked
from foreseal.ledger.storage.indexes import rebuild
from foreseal.ledger.storage.keyring import Keyring
from foreseal.ledger.storage.source import PathArg, opening_lines
from foreseal.ledger.storage.store import Store
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.progress import advance

# In a folder of keys: a machine has taken them since they were last backed up.
_TAKEN = "taken-by"
# In a machine's own folder: the random name under which it takes keys.
_NAME = "machine"


class Copied(Struct, frozen=True):
    """What a ledger file gained, and what it still lacks."""

    created: bool
    # How many events it has now.
    events: int
    added_events: int
    added_texts: int
    added_aliases: int
    # Texts and aliases that it lacks, and that were not erased.
    missing_texts: int
    missing_aliases: int
    # Seals that are in its log, but whose scores and checkpoint it lacks.
    missing_seals: tuple[str, ...]
    # Openings that it gained, and the indexes of the hidden forecasts whose openings it lacks.
    added_openings: int
    missing_openings: tuple[int, ...]


class Restored(Copied, frozen=True):
    """What a restored ledger gained and lacks, and whether it can be written to here."""

    key: str
    key_held: bool
    # How many more events this machine knows to have been signed. It signs only if this is 0.
    behind: int
    # True where a machine that knew nothing of the ledger took its key, and so has no guard yet.
    unguarded: bool


def backup(ledger: LedgerArg, to: PathArg, *, keys: PathArg | None = None) -> Copied:
    """Writes a checked copy, with all that is private, or brings an earlier backup up to date.

    The copy is a ledger file, and holds no private key. `keys` is a folder to copy the signing key
    and its saved checkpoint to. The recovery key is never copied.
    """
    ledger, to = as_ledger(ledger), Path(to)
    if to.is_dir():
        raise Refused(f"{to} is a folder. Name the backup's file, such as {to / ledger.path.name}.")
    history = replay(ledger.store)
    if keys is not None and not ledger.keyring.holds(history.state.keys[-1]):
        raise Refused(
            f"The key of {ledger.path} is not in {ledger.keyring.folder}. Omit --keys.",
            code="no-key",
        )
    copied, newest = _copy_log(history, to)
    if keys is not None:
        _copy_keys(ledger.keyring, target := Keyring(ledger.genesis.key, under=Path(keys)), newest)
        # Only the machine that took the keys last can say that this backup has all that it wrote.
        if _mark(target, _TAKEN) == _mark(ledger.keyring, _NAME):
            (target.folder / _TAKEN).unlink(missing_ok=True)
    return copied


def restore(
    ledger: PathArg, *, source: SourceArg, keys: PathArg | None = None, newest: bool = False
) -> Restored:
    """Makes `ledger` from `source`, or adds the events, openings, texts and aliases it lacks.

    Nothing is signed, so no key is needed. Nothing erased comes back, and a fork is refused.
    `keys` is a folder that `backup` wrote the keys to, or another Foreseal home, to take them from.
    Once one machine has taken them, another must say that `source` is the `newest` copy.
    """
    history = load(source)
    keyring = Keyring(history.state.genesis.key)
    offered = None if keys is None else Keyring(history.state.genesis.key, under=Path(keys))
    if offered and not offered.private_keys():
        raise Refused(
            f"{keys} holds no key of this ledger. Name the folder that was given to "
            "`foreseal backup --keys`, or the old machine's Foreseal home.",
            code="no-key",
        )
    for guard in filter(None, (keyring, offered)):
        _refuse_fork(history, guard)
    unguarded = offered is not None and not keyring.private_keys()
    if offered and unguarded:
        _take(offered, keyring, newest=newest)
    copied, longest = _copy_log(history, Path(ledger))
    if offered:
        _copy_keys(offered, keyring, longest)
    # A new file may be made only to be read, so it leaves the saved checkpoint alone.
    if not copied.created and keyring.folder.is_dir():
        _catch_up_guard(longest, keyring)
    saved, key = keyring.last_signed(), longest.state.keys[-1]
    behind = max(saved.size - copied.events, 0) if saved else 0
    held = keyring.holds(key)
    return Restored(
        **structs.asdict(copied), key=key, key_held=held, behind=behind, unguarded=unguarded
    )


def _mark(keyring: Keyring, name: str) -> bytes | None:
    return (keyring.folder / name).read_bytes() if (keyring.folder / name).exists() else None


def _take(offered: Keyring, keyring: Keyring, *, newest: bool) -> None:
    """Marks keys as this machine's, since its guard knows nothing of what another has signed."""
    name = _mark(keyring, _NAME) or secrets.token_hex(8).encode()
    cause = "is read-only, so it cannot show whether another machine has taken these keys"
    if os.access(offered.folder, os.W_OK):
        with locked(offered.folder):
            if newest or _mark(offered, _TAKEN) in (None, name):
                keyring.create()
                durable.replace(keyring.folder / _NAME, name)
                durable.replace(offered.folder / _TAKEN, name)
                return
        cause = "has given its keys to another machine, which has not backed up to it since"
    if not newest:
        raise Refused(
            f"{offered.folder} {cause}. If that one has written, writing here would sign a fork. "
            "Run `foreseal backup --keys` there, and restore from that. If it is gone, check the "
            "source with `foreseal verify SOURCE --since LAST_SNAPSHOT`, and then add --newest.",
            code="stale",
        )


def _refuse_fork(history: History, keyring: Keyring) -> None:
    saved, offered = keyring.last_signed(), history.checkpoint
    if saved and saved.size <= offered.size and not history.tree.extends(saved, offered):
        raise Refused(
            f"{history.source.path} is a fork: it does not begin with the {saved.size:,} events "
            f"whose checkpoint is saved in {keyring.folder}. Nothing was changed. Keep it as "
            "evidence. If you did not sign it, your key has leaked: see `foreseal rotate --help`.",
            code="fork",
        )


def _catch_up_guard(history: History, keyring: Keyring) -> None:
    """So that no older copy on this machine signs what would contradict the events just taken."""
    with locked(keyring.folder):
        saved = keyring.last_signed()
        if saved is None or history.tree.extends(saved, history.checkpoint):
            keyring.remember(own_note(history.note, history.state.keys[-1]))


def _copy_log(source: History, path: Path) -> tuple[Copied, History]:
    """Makes the file, or adds what it lacks. Also returns the longer of the two logs."""
    if not path.exists():
        with Store.creating(path) as store, store.transaction():
            return _merge(store, None, source)
    if path.samefile(source.source.path):
        raise Refused(f"{path} cannot be copied onto itself. Name another file.")
    store = Store.open(path)
    with store.transaction():
        store.require_own_tables()
        try:
            own = replay(store)
        except Invalid as error:
            raise Invalid(f"{path} is damaged. {REBUILD}", error.problems) from None
        copied, newest = _merge(store, own, source)
    if newest.state.erased or newest.state.erased_forecasters:
        store.scrub()
    return copied, newest


def _copy_keys(source: Keyring, target: Keyring, history: History) -> None:
    """Copies the keys that the log has not retired, and the checkpoint if it is the later one."""
    retired, note = history.state.keys[:-1], source.last_note()
    target.create()
    with locked(target.folder):
        # The checkpoint goes first, so that the key is never there without its guard.
        saved = target.last_signed()
        if note and (saved is None or saved.size < Checkpoint.claimed_by(note).size):
            target.remember(note)
        for key in source.private_keys():
            if str(key.public) not in retired:
                target.save_key(key)
        target.forget(retired)


def _merge(store: Store, own: History | None, source: History) -> tuple[Copied, History]:
    had, newest = (0, source) if own is None else (own.state.size, _longer(own, source))
    state, gone = newest.state, newest.state.erased_forecasters
    logs = [source] if own is None else [own, source]
    opened = [
        np.setdiff1d(log.committed, log.entries.index[log.entries.hidden], True) for log in logs
    ]
    gained = len(np.setdiff1d(opened[-1], opened[0], True) if own else opened[0])
    if state.size > had:
        _add_events(store, source, had)
    if gained:
        store.add_openings(_merged_openings(logs, opened), replace=True)
        # The next write then indexes the forecasts again, with their values.
        store.set_head(own_note(newest.note, state.keys[-1]), None)
    for name in source.state.seals:
        if files := source.sealed_files(name):
            store.add_seal(name, *files)
    texts = store.add_texts(t for t in source.texts().values() if t.hash not in state.erased)
    present = state.forecasters.keys() - gone
    aliases = store.add_aliases(row for row in source.source.aliases() if row[1] in present)
    remove_erased(store, state, *filter(None, [own, source]))

    pseudonyms = set(filter(PSEUDONYM.fullmatch, present))
    copied = Copied(
        created=own is None,
        events=state.size,
        added_events=state.size - had,
        added_texts=texts,
        added_aliases=aliases,
        missing_texts=len(newest.text_hashes.keys() - state.erased - store.text_hashes()),
        missing_aliases=len(pseudonyms - {name for _, name in store.aliases()}),
        missing_seals=tuple(name for name in state.seals if not store.scores(name)),
        added_openings=gained,
        missing_openings=tuple(np.setdiff1d(newest.committed, np.concatenate(opened)).tolist()),
    )
    return copied, newest


def _merged_openings(logs: list[History], opened: list[Ints]) -> list[tuple[int, bytes]]:
    """Blocks of the openings that replay has checked in any of these logs."""
    lines: dict[int, bytes] = {}
    for log, checked in zip(logs, opened, strict=True):
        lines |= opening_lines(log.source, checked.tolist())
    indexes = sorted(lines)
    pages = (indexes[at : at + PAGE] for at in range(0, len(indexes), PAGE))
    return [(page[0], b"".join(map(lines.__getitem__, page))) for page in pages]


def _longer(own: History, source: History) -> History:
    both = f"{own.source.path} and {source.source.path}"
    if own.state.genesis != source.state.genesis:
        raise Refused(f"{both} are different ledgers. Name another file.", code="wrong-log")
    shorter, longer = (own, source) if own.state.size < source.state.size else (source, own)
    if not longer.tree.extends(shorter.checkpoint, longer.checkpoint):
        raise Refused(
            f"{both} are forks: both are signed, and they differ within their first "
            f"{shorter.state.size:,} events. Nothing was changed. Keep both as evidence, and go on "
            "with the one that was published.",
            code="fork",
        )
    return longer


def _add_events(store: Store, source: History, had: int) -> None:
    size = source.state.size
    for page in range(had // PAGE, -(-size // PAGE)):
        first = max(had, page * PAGE)
        lines = source.page(page)[first % PAGE :]
        store.add_chunk(first, len(lines), b"\n".join([*lines, b""]))
        advance("Copying events", first + len(lines), size)
    rebuild(store, source.state, source.entries, source.folded, source.pages)
    # With no mac, the first write checks the whole log before it trusts the indexes.
    store.set_head(own_note(source.note, source.state.keys[-1]), None)
